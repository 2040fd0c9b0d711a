import numpy as np
import pytest
import torch

from uw_detector import Detector
from uw_detector.cli import main
from uw_detector.datasets import load_dataset
from uw_detector.evaluation.metrics import score
from uw_detector.imaging.files import read_image
from uw_detector.training import learner
from uw_detector.training.batches import Batches
from uw_detector.training.frame_bank import FrameBank
from uw_detector.training.recipes import Recipe
from uw_detector.training.sets import load_sets

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def test_a_gpu_paints_the_batch_that_a_cpu_does(shapes, tmp_path):
    def made(device):
        bank = FrameBank(load_sets([shapes]), 128, device, tmp_path)
        return Batches(bank, ("starfish", "urchin"), device).make([0], 32, 96, Recipe.augmentation)

    gpu, cpu = made(torch.device("cuda")), made(torch.device("cpu"))
    np.testing.assert_array_equal(gpu.targets.boxes.cpu(), cpu.targets.boxes)
    assert (gpu.images.cpu() - cpu.images).abs().mean() < 0.02  # each has its own noise


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_run_learns_in_mixed_precision(dtype, shapes, tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "mixed_precision", lambda _: dtype)
    monkeypatch.setattr("uw_detector.training.run.VALIDATIONS", 2)
    options = "--model swift-lite --crop 64 --input-size 128 --batch 8 --epochs 50 --device cuda"
    assert main(["train", "--data", str(shapes), "--out", str(tmp_path), *options.split()]) == 0
    detector = Detector(tmp_path / "model.onnx", device="cpu", input_size=128, score_threshold=0.01)
    val = load_dataset(shapes, "val")
    found = [detector(read_image(it.path)) for it in val.samples]
    assert score([it.labels for it in val.samples], found, val.class_names).ap50 > 0.8

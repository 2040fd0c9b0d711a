"""Puts a run's weights into models/, with their exports: ship.py WEIGHTS SET [SET ...]

The sets' train splits calibrate int8, and their val splits set its threshold. Afterwards, run
benchmarks/scores.py.
"""

from __future__ import annotations

import sys
from dataclasses import replace
from pathlib import Path

import onnx

from uw_detector import Detector, cli
from uw_detector.backends import weights
from uw_detector.datasets import load_dataset
from uw_detector.imaging.files import read_image
from uw_detector.model import catalog
from uw_detector.model.info import ModelInfo

# So that models/ stays under 40 MB. Rounding hardly shows in a large layer's long sums.
LARGE_NETWORK, LARGE_LAYER = 10**6, 2**15


def int8_threshold(name: str, sets: list[str]) -> float:
    """int8 can shift every score. At this threshold, it reports as many boxes as float does."""
    samples = [it for path in sets for it in load_dataset(Path(path), "val").samples[::4]]
    frames = [read_image(it.path) for it in samples]
    exact, rounded = Detector(name, precision="fp32"), Detector(name, precision="int8")
    rounded = rounded.tuned(score_threshold=exact.score_threshold / 2)
    scores = sorted(score for frame in frames for score in rounded(frame).scores.tolist())
    return round(scores[-sum(len(exact(frame)) for frame in frames)], 2)


def restate(path: Path, info: ModelInfo, threshold: float) -> None:
    model, info = onnx.load(path), replace(info, precision="int8", score_threshold=threshold)
    onnx.helper.set_model_props(model, info.to_metadata())
    onnx.save(model, path)


def main() -> None:
    source, *sets = sys.argv[1:]
    network, info = weights.load_weights(Path(source))
    state, name = network.state_dict(), info.architecture
    if sum(it.numel() for it in state.values()) > LARGE_NETWORK:
        for key, tensor in list(state.items()):
            if tensor.numel() >= LARGE_LAYER:
                step = tensor.abs().amax((1, 2, 3), keepdim=True) / 127 + 1e-20
                state[key], state[key + weights.STEP] = (tensor / step).round().char(), step
    stem = catalog.SHIPPED_FOLDER / name
    weights.save_weights(Path(f"{stem}{catalog.SAFETENSORS}"), state, info)
    int8 = ["--precision=int8", *(f"--data={it}" for it in sets)]
    for kind, options in ((catalog.ONNX, []), (catalog.ONNX_INT8, int8)):
        if cli.main(["export", name, f"--out={stem}{kind}", "--overwrite", *options]):
            raise SystemExit(1)
    restate(Path(f"{stem}{catalog.ONNX_INT8}"), info, int8_threshold(name, sets))


if __name__ == "__main__":
    main()

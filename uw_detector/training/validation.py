"""Scores a network through the same Detector that will run it."""

from __future__ import annotations

from dataclasses import replace

from uw_detector.backends.pytorch import TorchBackend
from uw_detector.datasets import Dataset
from uw_detector.detector import Detector
from uw_detector.evaluation.metrics import Scores, score
from uw_detector.imaging.files import read_image
from uw_detector.model_info import ModelInfo
from uw_detector.nets.network import Network
from uw_detector.options import SCORING_THRESHOLD

# A barely trained model's best F1 can lie at a threshold that would be of no use.
THRESHOLD_RANGE = (0.05, 0.9)


def validate(network: Network, info: ModelInfo, data: Dataset, input_size: int) -> Scores:
    backend = TorchBackend(network, info, next(network.parameters()).device, "fp32")
    detector = Detector.from_backend(backend, info.architecture).tuned(
        input_size=input_size, score_threshold=SCORING_THRESHOLD
    )
    found = [detector(read_image(sample.path)) for sample in data.samples]
    return score([sample.labels for sample in data.samples], found, data.class_names)


def choose_defaults(network: Network, info: ModelInfo, data: Dataset, input_size: int) -> ModelInfo:
    """`info` with the head that scores best on `data`, and that head's best threshold."""
    scores = {
        head: validate(network, replace(info, head=head), data, input_size)
        for head in network.head_names
    }
    head = max(scores, key=lambda name: scores[name].ap)
    low, high = THRESHOLD_RANGE
    val = {name: {"ap": round(s.ap, 4), "ap50": round(s.ap50, 4)} for name, s in scores.items()}
    return replace(
        info,
        head=head,
        score_threshold=round(min(max(scores[head].best_threshold, low), high), 2),
        training={**info.training, "val": val},
    )

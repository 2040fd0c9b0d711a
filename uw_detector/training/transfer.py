"""Starts a network from another model's layers."""

from __future__ import annotations

import re
from collections.abc import Sequence

from uw_detector.class_names import class_matches
from uw_detector.nets.network import Network


def copy_layers(
    source: Network, source_classes: Sequence[str], target: Network, classes: Sequence[str]
) -> float:
    """Copies each layer whose name and shapes agree, and returns their share of the parameters.

    A class keeps its trained output if the source has it, by name; a new one starts afresh.
    """
    learned, copied = source.state_dict(), 0
    for path, layer in target.named_modules():
        if not (own := dict(layer.named_parameters(recurse=False))):
            continue
        own |= dict(layer.named_buffers(recurse=False))
        pairs = [(tensor.data, learned.get(f"{path}.{name}")) for name, tensor in own.items()]
        is_classifier = re.fullmatch(r"heads\.\d\.classes\.\d\.\d", path)
        skip = 1 if is_classifier else 0
        if any(old is None or old.shape[skip:] != new.shape[skip:] for new, old in pairs):
            continue
        for new, old in pairs:
            assert old is not None
            if not is_classifier:
                new.copy_(old)
                continue
            for row, old_row in enumerate(class_matches(classes, source_classes)):
                if old_row >= 0:
                    new[row] = old[old_row]
        copied += sum(parameter.numel() for parameter in layer.parameters(recurse=False))
    return copied / sum(parameter.numel() for parameter in target.parameters())

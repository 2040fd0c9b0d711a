"""Puts a run's weights into models/, with their exports: ship.py WEIGHTS SET [SET ...]

The sets' train splits calibrate int8. Afterwards, run benchmarks/scores.py.
"""

from __future__ import annotations

import sys
from pathlib import Path

from uw_detector import cli
from uw_detector.backends import weights
from uw_detector.model import catalog

# So that models/ stays under 40 MB. Rounding hardly shows in a large layer's long sums.
LARGE_NETWORK, LARGE_LAYER = 4 * 10**6, 2**15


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


if __name__ == "__main__":
    main()

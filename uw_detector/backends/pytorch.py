"""PyTorch: the CPU, or CUDA in half precision with the whole network replayed as one graph."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from functools import lru_cache, partial
from pathlib import Path

import torch

from uw_detector.backends.devices import torch_device
from uw_detector.backends.weights import load_weights
from uw_detector.model.info import ModelInfo, Signature
from uw_detector.nets.layers import channels_last
from uw_detector.nets.network import Deployed, Network
from uw_detector.support.arrays import Array

GRAPHS_KEPT = 8
ONE_CAPTURE = threading.Lock()  # PyTorch allows one at a time in a process


class CapturedNetwork:
    """The kernels for one input shape, launched together: one by one they take far longer."""

    def __init__(self, network: Deployed, device: torch.device, shape: tuple[int, ...]) -> None:
        self._input = torch.zeros(shape, dtype=torch.uint8, device=device)
        self._graph = torch.cuda.CUDAGraph()
        stream = torch.cuda.Stream(device)  # type: ignore[no-untyped-call]
        stream.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.stream(stream):
            network(self._input)  # libraries set themselves up outside the capture
        # Thread-local, because one model may load while another serves.
        capture = torch.cuda.graph(self._graph, stream=stream, capture_error_mode="thread_local")
        with ONE_CAPTURE, capture:
            self._outputs = [output.float().contiguous() for output in network(self._input)]
        self._results = [torch.empty(output.shape, pin_memory=True) for output in self._outputs]

    def __call__(self, image: torch.Tensor) -> list[torch.Tensor]:
        self._input.copy_(image, non_blocking=True)
        self._graph.replay()
        for result, output in zip(self._results, self._outputs, strict=True):
            result.copy_(output, non_blocking=True)
        torch.cuda.current_stream().synchronize()
        return self._results


class TorchBackend:
    name = "torch"

    def __init__(
        self, network: Network, info: ModelInfo, device: torch.device, precision: str
    ) -> None:
        self.device = str(device)
        self.precision = precision
        self.signature = Signature(info.to_metadata())
        dtype = torch.float16 if precision == "fp16" else torch.float32
        self._network = channels_last(Deployed(network, info.head).to(device, dtype))
        self._captured = lru_cache(GRAPHS_KEPT)(partial(CapturedNetwork, self._network, device))

    @torch.inference_mode()
    def __call__(self, tensor: Array) -> Sequence[Array]:
        image = torch.from_numpy(tensor)
        if self.device == "cpu":
            return [output.numpy() for output in self._network(image)]
        with torch.cuda.device(self.device):
            return [output.numpy() for output in self._captured(tensor.shape)(image)]


def open_torch(path: Path, device: str, precision: str, threads: int) -> TorchBackend:
    target = torch_device(device)
    torch.set_num_threads(threads)
    return TorchBackend(*load_weights(path), target, precision)

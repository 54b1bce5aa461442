"""Replaying a function as CUDA graphs, which removes the host's cost of launching its kernels."""

from collections import Counter
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

_WARMUP_CALLS = 2  # eager calls create the optimizer's state, the constants and the libraries' workspaces
_MAX_GRAPHS = 16


class _CapturedCall(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


class GraphRunner:
    """Runs functions of host tensors on `device`. On CUDA, it captures each call that repeats, and then replays it.

    `eager_reason` says why it captures nothing on a CUDA device.
    """

    def __init__(self, device: torch.device, eager_reason: str | None = None) -> None:
        self._device, self._is_cuda = device, device.type == "cuda"
        self.eager_reason = eager_reason if self._is_cuda else None
        self._calls: dict[Hashable, _CapturedCall] = {}
        self._call_counts: Counter[Hashable] = Counter()
        self.replay_count = 0
        if self._is_cuda:  # the graphs never run concurrently, so they share their memory
            self._stream, self._pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()

    def run(self, function: Callable[[Any], Tensor], key: Hashable, inputs: Any) -> Tensor:
        """Return `function(inputs)`. Calls with the same `key` and tensor shapes must run the same operations."""
        if not self._is_cuda:
            return function(self._upload(inputs))
        key = (key, *(tensor.shape for tensor in tree_leaves(inputs)))
        self._call_counts[key] += 1
        with torch.cuda.device(self._device):
            if self._call_counts[key] == _WARMUP_CALLS + 1 and len(self._calls) < _MAX_GRAPHS and not self.eager_reason:
                self._capture(function, key, self._upload(inputs))
            if call := self._calls.get(key):
                for static, tensor in zip(call.inputs, tree_leaves(inputs), strict=True):
                    static.copy_(tensor.pin_memory(), non_blocking=True)
                call.graph.replay()
                self.replay_count += 1
                return call.output.clone()
            # Warm-up must run on the stream of the capture.
            self._stream.wait_stream(torch.cuda.current_stream())
            try:
                with torch.cuda.stream(self._stream):
                    return function(self._upload(inputs))
            finally:
                torch.cuda.current_stream().wait_stream(self._stream)

    def _upload(self, inputs: Any) -> Any:
        return tree_map(lambda tensor: tensor.to(self._device, non_blocking=self._is_cuda), inputs)

    def _capture(self, function: Callable[[Any], Tensor], key: Hashable, inputs: Any) -> None:
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        try:
            with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                output = function(inputs)
        except RuntimeError as error:  # capturing executes nothing, so the call can be repeated eagerly
            torch.cuda.set_stream(stream)
            self.eager_reason = f"{error.__context__ or error}".partition("\n")[0][:200]
            self._calls.clear()
        else:
            self._calls[key] = _CapturedCall(graph, tree_leaves(inputs), output)

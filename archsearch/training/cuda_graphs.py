"""Replaying a function as CUDA graphs, which removes the host's cost of launching its kernels."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map

WARMUP_CALLS = 2  # eager calls create the optimizer's state, the constants and the libraries' workspaces
_MAX_GRAPHS = 16
# Relative. Atomic additions have no fixed order, and the optimizers normalize the smallest gradients too.
_OUTPUT_TOLERANCE, _UPDATE_TOLERANCE = 0.02, 0.5
StateGetter = Callable[[], tuple[Sequence[Tensor], Sequence[Tensor]]]


class _CapturedCall(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    output: Tensor


def _copy_tensors(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)


def _compute_distance(first: Sequence[Tensor], second: Sequence[Tensor]) -> float:
    return math.sqrt(sum((a.float() - b.float()).square().sum() for a, b in zip(first, second, strict=True)))


class GraphRunner:
    """Runs functions of host tensors on `device`. On CUDA, it captures each call that repeats, and then replays it.

    `get_state` returns the tensors that a call changes in place: those to compare with an eager call's, and the others.
    `eager_reason` says why it captures nothing on a CUDA device.
    """

    def __init__(self, device: torch.device, get_state: StateGetter, eager_reason: str | None = None) -> None:
        self._device, self._is_cuda, self._get_state = device, device.type == "cuda", get_state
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
            if self._call_counts[key] == WARMUP_CALLS + 1 and len(self._calls) < _MAX_GRAPHS and not self.eager_reason:
                return self._capture_and_check(function, key, inputs)
            if call := self._calls.get(key):
                return self._replay(call, inputs)
            return self._run_eagerly(function, inputs)

    def release_graphs(self) -> None:
        """Return the graphs' memory, which no other tensor can use, to the device. Later calls are captured again."""
        if self._is_cuda:
            self._calls.clear()
            self._call_counts.clear()
            self._pool = torch.cuda.graph_pool_handle()
            torch.cuda.empty_cache()

    def _upload(self, inputs: Any) -> Any:
        return tree_map(lambda tensor: tensor.to(self._device, non_blocking=self._is_cuda), inputs)

    def _run_eagerly(self, function: Callable[[Any], Tensor], inputs: Any) -> Tensor:
        """Warm-up must run on the stream of the capture."""
        self._stream.wait_stream(torch.cuda.current_stream())
        try:
            with torch.cuda.stream(self._stream):
                return function(self._upload(inputs))
        finally:
            torch.cuda.current_stream().wait_stream(self._stream)

    def _replay(self, call: _CapturedCall, inputs: Any) -> Tensor:
        for static, tensor in zip(call.inputs, tree_leaves(inputs), strict=True):
            static.copy_(tensor.pin_memory(), non_blocking=True)
        call.graph.replay()
        self.replay_count += 1
        return call.output.clone()

    def _capture_and_check(self, function: Callable[[Any], Tensor], key: Hashable, inputs: Any) -> Tensor:
        """Make the call eagerly, and keep its graph only if a replay from the same state has the same effect."""
        compared, others = self._get_state()
        state = [*compared, *others]
        before = [tensor.clone() for tensor in state]
        expected = self._run_eagerly(function, inputs)
        after = [tensor.clone() for tensor in state]
        # It is captured on zeros, so a value that the capture took for a constant makes the replay differ.
        if call := self._capture(function, tree_map(torch.zeros_like, self._upload(inputs))):
            _copy_tensors(state, before)
            is_equal = torch.allclose(self._replay(call, inputs), expected, _OUTPUT_TOLERANCE, 1e-3, equal_nan=True)
            update_norm = _compute_distance(before[: len(compared)], after[: len(compared)])
            if is_equal and _compute_distance(compared, after[: len(compared)]) <= _UPDATE_TOLERANCE * update_norm:
                self._calls[key] = call
            else:
                self.eager_reason = "a replayed step differed from an eager step"
            _copy_tensors(state, after)
        if self.eager_reason:
            del call
            self.release_graphs()
        return expected

    def _capture(self, function: Callable[[Any], Tensor], inputs: Any) -> _CapturedCall | None:
        """Capturing executes nothing."""
        graph, stream = torch.cuda.CUDAGraph(), torch.cuda.current_stream()
        try:
            with torch.cuda.graph(graph, self._pool, self._stream, capture_error_mode="thread_local"):
                output = function(inputs)
        except RuntimeError as error:
            torch.cuda.set_stream(stream)
            self.eager_reason = f"{error.__context__ or error}".partition("\n")[0][:200]
            return None
        return _CapturedCall(graph, tree_leaves(inputs), output)

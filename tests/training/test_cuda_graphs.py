"""The control flow of `GraphRunner`, on a stand-in for CUDA. test_cuda.py runs it on a GPU."""

from contextlib import contextmanager, nullcontext
from types import SimpleNamespace
from unittest.mock import Mock

import pytest
import torch

from archsearch.training.cuda_graphs import GraphRunner
from archsearch.training.state import TrainingState


@pytest.fixture
def cuda(monkeypatch):
    """Like a CUDA graph, the stand-in replays on the tensors that it was captured with."""
    state = SimpleNamespace(graph=None, eager_count=0, capture_error=None, total=torch.zeros(1), is_constant=False)

    @contextmanager
    def capture_graph(graph, pool, stream, capture_error_mode):
        state.graph = graph
        try:
            yield
        finally:
            state.graph = None

    def double_values(inputs):
        if state.graph is None:
            state.eager_count += 1
            state.total += inputs[0].sum()
            return 2 * inputs[0]
        if state.capture_error:
            raise RuntimeError(state.capture_error)
        output = torch.full_like(inputs[0], torch.nan)
        addend = inputs[0].clone() if state.is_constant else inputs[0]
        state.graph.replay = lambda: (output.copy_(2 * inputs[0]), state.total.add_(addend.sum()))
        return output

    for name in ("Stream", "graph_pool_handle", "current_stream", "set_stream", "empty_cache"):
        monkeypatch.setattr(torch.cuda, name, Mock())
    for name in ("device", "stream"):
        monkeypatch.setattr(torch.cuda, name, lambda argument: nullcontext())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", SimpleNamespace)
    monkeypatch.setattr(torch.cuda, "graph", capture_graph)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: tensor)
    monkeypatch.setattr(torch.Tensor, "to", lambda tensor, *arguments, **options: tensor.clone())
    state.runner = GraphRunner(torch.device("cuda"), lambda: ([state.total], []))
    state.run = lambda values, key="step": state.runner.run(double_values, key, (torch.tensor(values),))
    return state


def test_a_repeated_call_is_replayed_on_each_new_input(cuda):
    outputs = [cuda.run([float(value)]) for value in range(6)]
    assert torch.cat(outputs).tolist() == [0, 2, 4, 6, 8, 10]
    assert (cuda.eager_count, cuda.runner.replay_count, cuda.runner.eager_reason) == (3, 4, None)
    assert cuda.total.item() == sum(range(6))


def test_another_shape_or_key_is_not_replayed_from_the_first_graph(cuda):
    for _ in range(3):
        cuda.run([1.0])
    assert cuda.run([1.0, 2.0]).tolist() == [2, 4] and cuda.run([3.0], "other").tolist() == [6]
    assert (cuda.eager_count, cuda.runner.replay_count) == (5, 1)


def test_a_failed_capture_falls_back_to_eager_calls_and_is_reported(cuda):
    cuda.capture_error = "operation not permitted when stream is capturing\nSearch for cudaErrorStreamCapture"
    assert [cuda.run([float(value)]).item() for value in range(5)] == [0, 2, 4, 6, 8]
    state = TrainingState(seconds=1, pictures=8, eager_reason=cuda.runner.eager_reason)
    assert str(state).endswith("without a CUDA graph (operation not permitted when stream is capturing)")


def test_a_graph_that_changes_the_weights_differently_is_replaced_by_eager_calls(cuda):
    cuda.is_constant = True
    assert [cuda.run([float(value)]).item() for value in range(6)] == [0, 2, 4, 6, 8, 10]
    assert cuda.total.item() == sum(range(6)) and "differed from an eager step" in cuda.runner.eager_reason


def test_released_graphs_free_their_memory_and_are_captured_again(cuda):
    for step in range(8):
        cuda.run([1.0])
        if step == 3:
            cuda.runner.release_graphs()
    assert (cuda.eager_count, cuda.total.item(), torch.cuda.empty_cache.call_count) == (6, 8, 1)

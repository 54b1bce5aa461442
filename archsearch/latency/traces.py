"""Traces of architectures, cached per block, and of timm and torchvision classifiers."""

from functools import lru_cache
from typing import Any

import timm
import torchvision
from torch import nn

from archsearch.errors import InputError
from archsearch.latency.kernels import Shape, Trace, trace_module
from archsearch.models.builder import build_graph
from archsearch.models.graph import BlockSpec, get_meta_module
from archsearch.space.architecture import Architecture
from archsearch.space.network import INPUT_LAYER

LIBRARY_PREFIXES = ("timm:", "torchvision:")


@lru_cache(maxsize=65536)
def _trace_block(block: BlockSpec, input_shapes: tuple[Shape, ...]) -> Trace:
    return trace_module(get_meta_module(block), input_shapes)


def trace_architecture(architecture: Architecture, class_count: int) -> dict[str, Trace]:
    """Return the trace of each layer of the exported graph, including APM and box decoding, at batch size 1."""
    shapes: dict[str, tuple[Shape, ...]] = {INPUT_LAYER: ((1, 3, *architecture.size),)}
    traces = {}
    for layer in build_graph(architecture, class_count).layers:
        traces[layer.name] = _trace_block(layer.block, tuple(shape for name in layer.inputs for shape in shapes[name]))
        shapes[layer.name] = traces[layer.name].outputs
    return traces


def create_library_network(name: str, class_count: int | None = None) -> nn.Module:
    """Create the classifier `timm:NAME` or `torchvision:NAME` on the meta device."""
    library, _, model_name = name.partition(":")
    options: dict[str, Any] = {} if class_count is None else {"num_classes": class_count}
    if library == "timm" and timm.is_model(model_name) and ":" not in model_name:
        return timm.create_model(model_name.partition(".")[0], **options).to("meta")
    if library == "torchvision" and model_name in torchvision.models.list_models(torchvision.models):
        return torchvision.models.get_model(model_name, **options).to("meta")
    raise InputError(f'{name}: {library} has no classifier "{model_name}"; choose a name from its `list_models()`')


def trace_classifier(name: str, class_count: int | None, size: tuple[int, int]) -> Trace:
    network = create_library_network(name, class_count)
    try:
        return trace_module(network, [(1, 3, *size)])
    except (AssertionError, RuntimeError) as error:
        raise InputError(
            f"{name}: cannot be traced at {size[0]}x{size[1]} ({error!s:.200}); set --size to its native input size"
        ) from None

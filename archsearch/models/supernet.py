"""The weight-sharing supernet of one backbone family. A subnet runs the ordinary blocks on slices of its weights."""

import copy
import zlib
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from math import nextafter
from typing import NamedTuple

import torch
from torch import Tensor

from archsearch.models.blocks.conv import ConvUnit
from archsearch.models.builder import build_graph
from archsearch.models.detector import Detector, run_layers
from archsearch.models.graph import BlockSpec, Layer, get_meta_module
from archsearch.space.architecture import Architecture, Backbone


class _TensorSpec(NamedTuple):
    name: str  # in the block's state dict
    shape: torch.Size
    group_sizes: tuple[tuple[int, ...], ...]  # `ChannelSpec.group_sizes` of the output and input dimensions
    is_parameter: bool


@lru_cache(maxsize=8192)
def _get_tensor_specs(block: BlockSpec) -> tuple[_TensorSpec, ...]:
    module = get_meta_module(block)
    group_sizes = {
        f"{prefix}.{name}".lstrip("."): (unit.out_spec.group_sizes, unit.in_spec.group_sizes)
        for prefix, unit in module.named_modules()
        if isinstance(unit, ConvUnit)
        for name in unit.state_dict()
    }
    return tuple(
        _TensorSpec(name, tensor.shape, group_sizes.get(name, ()), isinstance(tensor, torch.nn.Parameter))
        for name, tensor in module.state_dict(keep_vars=True).items()
    )


@lru_cache(maxsize=8192)
def _get_channel_indices(sizes: tuple[int, ...], full_sizes: tuple[int, ...], device: torch.device) -> Tensor:
    """Return the indices of the first `sizes[i]` channels of each group `i`, which has `full_sizes[i]` channels."""
    with torch.inference_mode(False):  # the cached tensor is also used in training
        groups = torch.arange(sum(full_sizes), device=device).split(list(full_sizes))
        return torch.cat([group[:size] for group, size in zip(groups, sizes, strict=True)])


def _get_kernel_margin(spec: _TensorSpec, full_spec: _TensorSpec) -> int:
    """A smaller kernel is the center of the full one."""
    return (full_spec.shape[2] - spec.shape[2]) // 2 if len(spec.shape) == 4 else 0


def _slice_tensor(tensor: Tensor, spec: _TensorSpec, full_spec: _TensorSpec) -> Tensor:
    for dim, (sizes, full_sizes, length) in enumerate(
        zip(spec.group_sizes, full_spec.group_sizes, spec.shape, strict=False)
    ):
        if tensor.shape[dim] != length:
            tensor = tensor.index_select(dim, _get_channel_indices(sizes, full_sizes, tensor.device))
    if margin := _get_kernel_margin(spec, full_spec):
        tensor = tensor[:, :, margin:-margin, margin:-margin].contiguous()
    return tensor


def _insert_tensor(full_tensor: Tensor, tensor: Tensor, spec: _TensorSpec, full_spec: _TensorSpec) -> None:
    """The inverse of `_slice_tensor`. The output channels of `tensor` get zero weights for all other input channels."""

    def get_indices(dim: int) -> Tensor:
        return _get_channel_indices(spec.group_sizes[dim], full_spec.group_sizes[dim], tensor.device)

    if margin := _get_kernel_margin(spec, full_spec):
        tensor = torch.nn.functional.pad(tensor, [margin] * 4)
    if tensor.shape[1:] != full_tensor.shape[1:]:
        tensor = tensor.new_zeros(len(tensor), *full_tensor.shape[1:]).index_copy_(1, get_indices(1), tensor)
    if tensor.shape == full_tensor.shape:
        full_tensor.copy_(tensor)
    else:
        full_tensor.index_copy_(0, get_indices(0), tensor)


def copy_weights(source: Mapping[str, Tensor], destination: dict[str, Tensor], device: torch.device) -> None:
    """Overwrite the tensors of `destination` in place, and add those that it lacks on `device`."""
    for name, tensor in source.items():
        if name in destination:
            destination[name].detach().copy_(tensor)
        else:
            destination[name] = tensor.detach().to(device, copy=True)


class Supernet:
    """Stores each layer at its maximum width, and creates it when a subnet first uses it.

    `architectures` determine only the maximum neck and head widths. Backbone stages have their family's full width.
    """

    def __init__(
        self, architectures: Sequence[Architecture], class_count: int, device: torch.device, seed: int = 0
    ) -> None:
        self.class_count, self.device, self.seed = class_count, device, seed
        self.weights: dict[str, Tensor] = {}
        widths = [(a.neck.width, a.head.width or a.neck.width) for a in architectures if a.neck and a.head] or [(0, 0)]
        self.widths = (max(neck for neck, _ in widths), max(head for _, head in widths))

    def load_weights(self, weights: Mapping[str, Tensor]) -> None:
        copy_weights(weights, self.weights, self.device)

    def compute_feature_maps(
        self, architecture: Architecture, images: Tensor, frozen_layers: frozenset[str], *, training: bool
    ) -> dict[str, Tensor]:
        """Run the subnet on `images` (B, 3, H, W), and return every layer's output by name.

        `frozen_layers` run in eval mode, and their weights receive no gradients.
        """

        def is_trainable(layer_name: str) -> bool:
            return training and layer_name not in frozen_layers

        def call_layer(layer: Layer, inputs: tuple[Tensor, ...]) -> Tensor:
            module = get_meta_module(layer.block).train(is_trainable(layer.name))
            return torch.func.functional_call(module, weights[layer.name], inputs, tie_weights=False)

        weights = self._slice_weights(architecture, is_trainable)
        return run_layers(build_graph(architecture, self.class_count).layers, images, call_layer)

    def extract_subnet(self, architecture: Architecture) -> Detector:
        """Return a copy of the subnet in eval mode. Its BatchNorm statistics require recalibration."""
        weights = {
            f"{layer_name}.{name}": tensor.clone()
            for layer_name, tensors in self._slice_weights(architecture, lambda layer_name: False).items()
            for name, tensor in tensors.items()
        }
        with torch.device("meta"):
            detector = Detector(architecture, self.class_count)
        detector.load_state_dict(weights, assign=True)
        return detector.eval()

    def insert_subnet(self, detector: Detector) -> None:
        """Overwrite the weights of the subnet `detector`. A wider subnet then starts with the same outputs."""
        architecture, weights = detector.architecture, detector.state_dict()
        self._slice_weights(architecture, lambda layer_name: False)  # creates the missing layers
        full_graph = build_graph(self._widen_architecture(architecture), self.class_count)
        for layer, full_layer in zip(detector.graph.layers, full_graph.layers, strict=True):
            specs = zip(_get_tensor_specs(layer.block), _get_tensor_specs(full_layer.block), strict=True)
            for spec, full_spec in specs:
                name = f"{layer.name}.{spec.name}"
                _insert_tensor(self.weights[name], weights[name].to(self.device), spec, full_spec)

    def copy_to(self, device: torch.device) -> "Supernet":
        supernet = copy.copy(self)
        supernet.device, supernet.weights = device, {}
        supernet.load_weights(self.weights)
        return supernet

    def _widen_architecture(self, architecture: Architecture) -> Architecture:
        if not (architecture.neck and architecture.head):  # the layers of a pretrained detector have one width
            return architecture
        full_stages = Backbone(family=architecture.family).all_stages
        stages = tuple(
            full_stage.model_copy(update={"depth": stage.depth})
            for full_stage, stage in zip(full_stages, architecture.stages, strict=False)
        )
        taper = 1 if architecture.neck.taper == 1 else nextafter(1, 0)  # keeps the taper layer, at full width
        return architecture.model_copy(
            update={
                "backbone": Backbone.model_construct(family=architecture.family, stages=stages),
                "neck": architecture.neck.model_copy(update={"width": self.widths[0], "taper": taper}),
                "head": architecture.head.model_copy(update={"width": self.widths[1]}),
            }
        )

    def _slice_weights(
        self, architecture: Architecture, is_trainable: Callable[[str], bool]
    ) -> dict[str, dict[str, Tensor]]:
        """Return the subnet's tensors by layer name and tensor name, initializing the layers that are missing."""
        weights = {}
        full_graph = build_graph(self._widen_architecture(architecture), self.class_count)
        for layer, full_layer in zip(
            build_graph(architecture, self.class_count).layers, full_graph.layers, strict=True
        ):
            full_specs, trainable = _get_tensor_specs(full_layer.block), is_trainable(layer.name)
            if any(f"{layer.name}.{spec.name}" not in self.weights for spec in full_specs):
                # Seeded by layer name, so that initial weights do not depend on the order of the subnets.
                with torch.random.fork_rng(devices=[]):
                    torch.default_generator.manual_seed(zlib.crc32(f"{self.seed} {layer.name}".encode()))
                    self.load_weights(full_layer.block.build().state_dict(prefix=f"{layer.name}."))
            weights[layer.name] = {
                spec.name: _slice_tensor(
                    self.weights[f"{layer.name}.{spec.name}"].requires_grad_(trainable and spec.is_parameter),
                    spec,
                    full_spec,
                )
                for spec, full_spec in zip(_get_tensor_specs(layer.block), full_specs, strict=True)
            }
        return weights

"""The `nn.Module` of an architecture, and recalibrating its BatchNorm statistics."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Self

import torch
from torch import Tensor, nn

from archsearch.models.blocks.conv import ConvUnit
from archsearch.models.builder import build_graph
from archsearch.models.graph import OUTPUT_LAYER, Layer
from archsearch.space.architecture import Architecture
from archsearch.space.network import INPUT_LAYER


def run_layers(
    layers: Iterable[Layer], images: Tensor, call_layer: Callable[[Layer, tuple[Tensor, ...]], Tensor]
) -> dict[str, Tensor]:
    """Return every layer's output by name. A timm backbone outputs a tuple, which is unpacked for its consumers."""
    outputs = {INPUT_LAYER: images}
    for layer in layers:
        inputs = [outputs[name] for name in layer.inputs]
        outputs[layer.name] = call_layer(layer, inputs[0] if isinstance(inputs[0], tuple) else tuple(inputs))
    return outputs


class Detector(nn.Module):
    def __init__(self, architecture: Architecture, class_count: int) -> None:
        super().__init__()
        self.architecture, self.class_count = architecture, class_count
        self.graph = build_graph(architecture, class_count)
        for layer in self.graph.layers:
            self.add_module(layer.name, layer.block.build())

    def forward(self, *inputs: Tensor) -> Tensor:
        """Map the images (B, 3, H, W), RGB in [0, 1], to (B, 4 + class_count, N); see `DetectionHead`."""
        return self.compute_feature_maps(*inputs)[OUTPUT_LAYER]

    def compute_feature_maps(self, images: Tensor) -> dict[str, Tensor]:
        return run_layers(self.graph.layers, images, lambda layer, inputs: getattr(self, layer.name)(*inputs))

    def select_features(self, outputs: Mapping[str, Tensor]) -> dict[int, Tensor]:
        """Return the feature maps that a student imitates, by stride. `outputs` are of `compute_feature_maps`."""
        return {stride: outputs[feature.layer] for stride, feature in self.graph.features.items() if stride >= 4}

    def start_training(self, frozen_layers: frozenset[str]) -> Self:
        """Put `frozen_layers` in eval mode without gradients, and all other layers in training mode."""
        for name, layer in self.named_children():
            layer.train(name not in frozen_layers).requires_grad_(name not in frozen_layers)
        return self

    def to_device(self, device: torch.device) -> "Detector":
        return self.to(device)

    @torch.no_grad()
    def transfer_weights(self, source: "Detector", class_map: Mapping[int, int]) -> None:
        """Copy the weights of `source`, which has the same layers but may have other classes.

        `class_map` maps class indices of this detector to those of `source`. Other classes keep their weights.
        """
        source_weights = source.state_dict()
        for name, tensor in self.state_dict().items():
            if ".classes." in name:
                rows = source_weights[name].reshape(source.class_count, -1)[list(class_map.values())]
                tensor.view(self.class_count, -1)[list(class_map)] = rows.to(tensor.device)
            else:
                tensor.copy_(source_weights[name])

    def copy_matching_layers(self, source: "Detector") -> None:
        """Copy the weights of every layer that has the same name and block in `source`."""
        source_blocks = {layer.name: layer.block for layer in source.graph.layers}
        for layer in self.graph.layers:
            if source_blocks.get(layer.name) == layer.block:
                self.get_submodule(layer.name).load_state_dict(source.get_submodule(layer.name).state_dict())


@torch.no_grad()
def recalibrate_batch_norm(
    detector: Detector, batches: Iterable[Sequence[Tensor]], frozen_layers: frozenset[str]
) -> None:
    """Replace the running statistics outside `frozen_layers` with their mean over `batches` of inputs."""
    blocks = [block.train() for name, block in detector.eval().named_children() if name not in frozen_layers]
    momenta = {norm: norm.momentum for block in blocks for norm in block.modules() if isinstance(norm, nn.BatchNorm2d)}
    for norm in momenta:
        norm.reset_running_stats()  # a non-finite training step can leave NaN in them
    try:
        for batch_count, inputs in enumerate(batches, start=1):
            for norm in momenta:
                norm.momentum = 1 / batch_count
            detector(*inputs)
    finally:
        for norm, momentum in momenta.items():
            norm.momentum = momentum
    detector.eval()


@torch.no_grad()
def restore_batch_norm(detector: Detector, images: Tensor) -> None:
    """Set the running statistics to those of `images`, and the scales and shifts so that no output changes.

    A file has BatchNorm folded into its convolutions. Afterwards, training mode computes the same function too.
    """

    def restore_statistics(unit: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        assert isinstance(unit, ConvUnit)
        unit.restore_statistics(*inputs)

    units = [module for module in detector.eval().modules() if isinstance(module, ConvUnit)]
    hooks = [unit.register_forward_pre_hook(restore_statistics) for unit in units]
    detector(images)
    for hook in hooks:
        hook.remove()

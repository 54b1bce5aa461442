"""The modules of an imported detector's layers."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from archsearch.models.blocks.anchor_free_head import INITIAL_CLASS_LOGIT
from archsearch.models.blocks.conv import ACTIVATIONS, ChannelSpec, ConvUnit
from archsearch.space.network import NetworkLayer


def _crop_to_smallest(inputs: Sequence[Tensor]) -> Sequence[Tensor]:
    """If the input size is not a multiple of a stride, an upsampled map is larger than the one that it joins."""
    sizes = [(int(x.shape[2]), int(x.shape[3])) for x in inputs]
    height, width = map(min, zip(*sizes, strict=True))
    if len(set(sizes) - {(1, 1)}) < 2:
        return inputs
    return [x[:, :, :height, :width] for x in inputs]


def _attend(query: Tensor, key: Tensor, value: Tensor, head_count: int, scale: float) -> Tensor:
    shape = tuple(map(int, value.shape))
    query, key, value = (x.reshape(shape[0], head_count, -1, shape[2] * shape[3]) for x in (query, key, value))
    weights = ((query * scale).transpose(2, 3) @ key).softmax(3)
    return (value @ weights.transpose(2, 3)).reshape(shape)


class WeightlessLayer(nn.Module):
    def __init__(self, layer: NetworkLayer) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, *inputs: Tensor) -> Tensor:
        layer, x = self.layer, inputs[0]
        match layer.operator:
            case "concat":
                parts = [
                    part if end - start == int(part.shape[1]) else part[:, start:end]
                    for part, (start, end) in zip(_crop_to_smallest(inputs), layer.ranges, strict=True)
                ]
                return torch.cat(parts, 1) if len(parts) > 1 else parts[0]
            case "add":
                return torch.add(*_crop_to_smallest(inputs))
            case "multiply":
                return torch.mul(*_crop_to_smallest(inputs))
            case "max_pool":
                return F.max_pool2d(x, layer.kernel, layer.stride, layer.padding)
            case "average_pool":
                return F.avg_pool2d(x, layer.kernel, layer.stride, layer.padding)
            case "global_pool":
                return F.adaptive_avg_pool2d(x, 1)
            case "nearest" | "bilinear":
                return F.interpolate(x, scale_factor=layer.stride, mode=layer.operator)
            case "attention":
                return _attend(x, inputs[1], inputs[2], layer.groups, layer.scale)
        # Some activations work in place, and `x` has other consumers.
        return ACTIVATIONS[layer.activation](x.clone())


def _create_convolution(in_channels: int, out_channels: int, **options: object) -> ConvUnit:
    return ConvUnit(ChannelSpec(in_channels, group_count=1), ChannelSpec(out_channels, group_count=1), **options)  # type: ignore[arg-type]


def build_layer(layer: NetworkLayer, in_channels: int) -> nn.Module:
    if layer.operator != "conv":
        return WeightlessLayer(layer)
    return _create_convolution(
        in_channels,
        layer.channels,
        kernel_size=layer.kernel,
        stride=layer.stride,
        activation=layer.activation,
        depthwise=layer.is_depthwise and in_channels == layer.channels and layer.kernel == 2 * layer.padding + 1,
        norm=layer.norm,
        bias=not layer.norm,
        padding=layer.padding,
        groups=layer.groups,
    )


class ImportedPrediction(nn.Module):
    """Maps the inputs of a `NetworkLevel`, which have `in_channels`, to one level of an `ImportedHead`."""

    def __init__(self, in_channels: tuple[int, ...], box_channels: int, class_count: int) -> None:
        super().__init__()
        layouts = zip(("boxes", "classes", "quality"), in_channels, (box_channels, class_count, 1), strict=False)
        for name, *channels in layouts:
            self.add_module(name, _create_convolution(*channels, norm=False, bias=True))
        nn.init.normal_(self.get_parameter("classes.conv.weight"), std=0.01)
        nn.init.constant_(self.get_parameter("classes.conv.bias"), INITIAL_CLASS_LOGIT)

    def forward(self, *inputs: Tensor) -> Tensor:
        return torch.cat([convolution(x) for convolution, x in zip(self.children(), inputs, strict=True)], 1)

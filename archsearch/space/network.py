"""The layers of an imported detector, as data. A bundle stores them, so that it needs no source file."""

from collections.abc import Collection, Iterable, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, model_serializer, model_validator

from archsearch.utils import limits
from archsearch.utils.documents import FrozenModel

INPUT_LAYER = "images"
Activation = Literal["relu", "relu6", "leaky_relu", "silu", "hardswish", "mish", "sigmoid", "hardsigmoid"]
SMOOTH_ACTIVATIONS = ("silu", "hardswish", "mish")  # which few runtimes fuse into a convolution
Operator = Literal[
    "conv",
    "activation",
    "add",
    "multiply",
    "concat",
    "max_pool",
    "average_pool",
    "global_pool",
    "nearest",
    "bilinear",
    "attention",
]
# What a box layer predicts, in strides from its anchor point: a distribution over `bins` distances to each side; the
# four distances; or the center's offset and the logarithm of the size.
BoxEncoding = Literal["distribution", "distance", "offset"]
_Channels = Annotated[int, Field(ge=1, le=4 * limits.MAX_CHANNELS)]
_Length = Annotated[int, Field(ge=1, le=64)]


class NetworkLayer(FrozenModel):
    name: Annotated[str, Field(pattern=r"^(stem|(stage|neck)\d+)$")]  # `stem` and `stageN` are the backbone
    operator: Operator
    inputs: tuple[str, ...] = Field(min_length=1)
    channels: _Channels  # of its output
    kernel: _Length = 1
    stride: _Length = 1  # for `nearest` and `bilinear`, the upsampling factor
    padding: Annotated[int, Field(ge=0, le=64)] = 0
    groups: _Channels = 1  # for `attention`, the number of heads
    norm: bool = False  # whether BatchNorm follows the convolution, in place of a bias
    activation: Activation | None = None
    ranges: tuple[tuple[int, int], ...] = ()  # for `concat`, the channels that it takes from each input
    scale: float = 1  # for `attention`, the factor on the logits

    @model_serializer(mode="wrap")
    def _omit_defaults(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        fields = type(self).model_fields
        return {key: value for key, value in serialize(self).items() if getattr(self, key) != fields[key].default}

    @property
    def is_depthwise(self) -> bool:
        return self.operator == "conv" and self.groups == self.channels > 1


class NetworkLevel(FrozenModel):
    """The layers that the 1×1 prediction convolutions of one stride read."""

    stride: Annotated[int, Field(ge=1, le=256)]
    boxes: str
    classes: str
    quality: str | None = None  # an objectness or alignment score, which multiplies the class scores

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.boxes, self.classes, *filter(None, [self.quality]))


class NetworkHead(FrozenModel):
    box_encoding: BoxEncoding
    bins: _Length = 1  # per side of a box
    point_offset: float = 0.5  # of an anchor point within its cell, in strides
    score_exponent: float = 1  # on the product of a class score and the quality score


class Network(FrozenModel):
    license: str  # of the source file's weights
    # The input, RGB in [0, 1], is standardized with them.
    mean: tuple[float, float, float] = (0, 0, 0)
    std: tuple[float, float, float] = (1, 1, 1)
    head: NetworkHead
    levels: tuple[NetworkLevel, ...] = Field(min_length=1)  # smallest stride first
    layers: tuple[NetworkLayer, ...] = Field(max_length=limits.MAX_NETWORK_LAYERS)  # in topological order

    @model_validator(mode="after")
    def _validate_references(self) -> Self:
        names = {INPUT_LAYER}
        for name, inputs in [(layer.name, layer.inputs) for layer in self.layers] + [
            ("", level.inputs) for level in self.levels
        ]:
            if unknown := set(inputs) - names:
                raise ValueError(f'"{min(unknown)}" is used as an input, but is not an earlier layer')
            names.add(name)
        return self

    @property
    def strides(self) -> tuple[int, ...]:
        return tuple(level.stride for level in self.levels)

    def get_channels(self) -> dict[str, int]:
        """Return the output channels by layer name."""
        return {INPUT_LAYER: 3} | {layer.name: layer.channels for layer in self.layers}

    def select_levels(self, strides: Collection[int]) -> "Network":
        """Return the network that predicts only at `strides`, without the layers that it then does not need."""
        levels = tuple(level for level in self.levels if level.stride in strides)
        used_names = find_ancestors(self.layers, (name for level in levels for name in level.inputs))
        layers = tuple(layer for layer in self.layers if layer.name in used_names)
        return self.model_copy(update={"levels": levels, "layers": layers})

    def remove_quality(self) -> "Network":
        """Return the network without its objectness or alignment branch."""
        levels = tuple(level.model_copy(update={"quality": None}) for level in self.levels)
        head = self.head.model_copy(update={"score_exponent": 1})
        return self.model_copy(update={"levels": levels, "head": head}).select_levels(self.strides)

    def replace_activations(self, names: Collection[str] | None = None) -> "Network":
        """Return the network with ReLU in place of the smooth activations of the layers `names`, by default all."""
        layers = tuple(
            layer.model_copy(update={"activation": "relu"})
            if layer.activation in SMOOTH_ACTIVATIONS and (names is None or layer.name in names)
            else layer
            for layer in self.layers
        )
        return self.model_copy(update={"layers": layers})


def find_ancestors(layers: Sequence[NetworkLayer], names: Iterable[str]) -> set[str]:
    """Return `names`, and the names of all layers that they depend on."""
    ancestors = set(names)
    for layer in reversed(layers):
        if layer.name in ancestors:
            ancestors.update(layer.inputs)
    return ancestors


def compute_strides(layers: Sequence[NetworkLayer]) -> dict[str, int]:
    """Return the stride of each layer's output in input pixels, which is 0 after global pooling."""
    strides = {INPUT_LAYER: 1}
    for layer in layers:
        stride = 0 if layer.operator == "global_pool" else max(strides[name] for name in layer.inputs)
        is_upsampling = layer.operator in ("nearest", "bilinear")
        strides[layer.name] = stride // layer.stride if is_upsampling else stride * layer.stride
    return strides


def find_backbone_layers(network: Network, max_stride: float) -> frozenset[str]:
    """Return the names of the backbone's layers up to its last one at `max_stride` or less."""
    strides = compute_strides(network.layers)
    names = (name for name, stride in strides.items() if 0 < stride <= max_stride and not name.startswith("neck"))
    return frozenset(find_ancestors(network.layers, names) - {INPUT_LAYER})

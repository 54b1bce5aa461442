"""Builds the layers from the backbone's feature maps to the inputs of the prediction layers."""

from collections.abc import Sequence
from typing import NamedTuple

from archsearch.models.blocks.backbone import BLOCK_BUILDERS
from archsearch.models.blocks.conv import ChannelSpec
from archsearch.models.blocks.neck import (
    SPP,
    BottomUp,
    ConvStyle,
    DownsampleConcat,
    Fusion,
    TopDown,
    build_lateral,
    build_spatial,
    build_taper,
)
from archsearch.models.graph import BackboneFeature, LayerList
from archsearch.space.architecture import MAX_TAPERED_STRIDE, Architecture
from archsearch.space.families import round_channels
from archsearch.space.layouts import NECK_LAYOUTS, REFERENCE_WIDTH, NeckStep

_YOLOV4_POOL_COUNT = 3  # three chained 5×5 pools equal YOLOv4's 5×5, 9×9 and 13×13 pools


class HeadInputs(NamedTuple):
    layers: list[str]  # the box features, followed by the class features if the head is decoupled
    width: int


class _NeckBase:
    def __init__(self, layers: LayerList, architecture: Architecture) -> None:
        assert architecture.neck and architecture.head
        self.add_layer, self.neck, self.head = layers.add, architecture.neck, architecture.head
        self.style = ConvStyle(self.neck.convolution, self.neck.kernel, architecture.activation)
        self.style_suffix = f"_{self.neck.convolution}{self.neck.kernel}"  # other styles have other weight shapes
        self.fusions = dict(zip(self.head.levels[-2::-1], architecture.fusions, strict=True))  # largest stride first
        self.tower_names = ["head", "class_head"] if self.head.decoupled else ["head"]


class PyramidNeck(_NeckBase):
    """A feature pyramid whose levels have the same depth and, except for `neck.taper`, the same width."""

    def build_head_inputs(self, features: dict[int, BackboneFeature]) -> dict[int, HeadInputs]:
        head_inputs = {}
        for stride, x in self._add_pyramid(features).items():
            width = self._get_width(stride, self.head.width)
            towers = [self._add_tower(name, stride, x, width, self.head.depth) for name in self.tower_names]
            head_inputs[stride] = HeadInputs(towers, width)
        return head_inputs

    def _get_width(self, stride: int, base_width: int | None = None) -> int:
        return round_channels(
            (base_width or self.neck.width) * (self.neck.taper if stride <= MAX_TAPERED_STRIDE else 1)
        )

    def _add_pyramid(self, features: dict[int, BackboneFeature]) -> dict[int, str]:
        strides, activation, outputs = self.head.levels, self.style.activation, {}
        for stride in strides:
            feature = features[stride]
            arguments = (feature.channel_spec, self._get_width(stride), activation)
            outputs[stride] = self.add_layer(
                f"lateral{feature.stage_index}", [feature.layer], build_lateral, *arguments
            )
        if self.neck.spp:
            stride = strides[-1]
            outputs[stride] = self.add_layer(
                f"spp{stride}", [outputs[stride]], SPP, self._get_width(stride), activation
            )
        for stride, fusion in self.fusions.items():
            width, coarse = self._get_width(stride), outputs[stride * 2]
            if self.neck.taper < 1 and stride == MAX_TAPERED_STRIDE:
                coarse = self.add_layer(f"taper{stride}", [coarse], build_taper, self.neck.width, width, activation)
            x = self.add_layer(f"{fusion}{stride}", [outputs[stride], coarse], TopDown, width, fusion, activation)
            outputs[stride] = self._add_tower("top_down", stride, x, width, self.neck.depth)
        for stride in strides[1:] if self.neck.bottom_up else ():
            inputs = [outputs[stride], outputs[stride // 2]]
            fine_width, width = self._get_width(stride // 2), self._get_width(stride)
            x = self.add_layer(f"join{stride}{self.style_suffix}", inputs, BottomUp, fine_width, width, self.style)
            outputs[stride] = self._add_tower("bottom_up", stride, x, width, self.neck.depth)
        return outputs

    def _add_tower(self, name: str, stride: int, x: str, width: int, depth: int) -> str:
        for index in range(depth):
            arguments = (width if index else self._get_width(stride), width, self.style)
            x = self.add_layer(f"{name}{stride}_{index}{self.style_suffix}", [x], build_spatial, *arguments)
        return x


class _FeatureMap(NamedTuple):
    layer: str
    spec: ChannelSpec
    reference_width: int = 0  # `NeckStep.width`, if a step produced the feature map
    # Names the backbone stage that determines the channel count. It is appended to the name of the consuming layer,
    # because consumers of different stages cannot share weights.
    source_suffix: str = ""


class ReferenceNeck(_NeckBase):
    """The neck and head of a published network, as `NECK_LAYOUTS` describes them."""

    def build_head_inputs(self, features: dict[int, BackboneFeature]) -> dict[int, HeadInputs]:
        levels, strides = NECK_LAYOUTS[self.neck.layout].levels, self.head.levels
        outputs = {
            stride: _FeatureMap(feature.layer, feature.channel_spec, source_suffix=f"_stage{feature.stage_index}")
            for stride, feature in features.items()
        }
        for stride in reversed(strides):
            if stride in self.fusions:
                outputs[stride] = self._add_fusion(stride, outputs[stride], outputs[2 * stride])
            outputs[stride] = self._add_steps(f"top_down{stride}", outputs[stride], levels[stride].top_down)
        for stride in strides[1:] if self.neck.bottom_up else ():
            coarse, fine = outputs[stride], outputs[stride // 2]
            name = f"join{stride}_{self.neck.layout}{self.style_suffix}"
            arguments = (fine.spec.channels, coarse.spec.channels, self.style)
            x = _FeatureMap(
                self.add_layer(name, [coarse.layer, fine.layer], DownsampleConcat, *arguments), coarse.spec.repeat(2)
            )
            outputs[stride] = self._add_steps(f"bottom_up{stride}", x, levels[stride].bottom_up)
        head_inputs = {}
        for stride in strides:
            towers = [
                self._add_steps(f"{name}{stride}", outputs[stride], levels[stride].head) for name in self.tower_names
            ]
            head_inputs[stride] = HeadInputs([tower.layer for tower in towers], towers[0].spec.channels)
        return head_inputs

    def _scale_width(self, reference_width: int) -> int:
        return round_channels(reference_width * self.neck.width / REFERENCE_WIDTH)

    def _add_lateral(self, prefix: str, x: _FeatureMap, width: int) -> _FeatureMap:
        name = f"{prefix}_{self.neck.layout}{x.source_suffix}"
        return _FeatureMap(
            self.add_layer(name, [x.layer], build_lateral, x.spec, width, self.style.activation), ChannelSpec(width)
        )

    def _add_fusion(self, stride: int, fine: _FeatureMap, coarse: _FeatureMap) -> _FeatureMap:
        level, fusion = NECK_LAYOUTS[self.neck.layout].levels[stride], self.fusions[stride]
        width = self._scale_width(level.fusion_width)
        coarse = self._add_lateral(f"reduce{stride}", coarse, width)
        if level.has_lateral or fusion == "affm":  # AFFM requires inputs of equal width
            fine = self._add_lateral(f"lateral{stride}", fine, width)
        name = f"{fusion}{stride}_{self.neck.layout}"
        self.add_layer(name, [fine.layer, coarse.layer], Fusion, width, fusion, self.style.activation)
        return _FeatureMap(name, fine.spec.concatenate(coarse.spec), source_suffix=fine.source_suffix)

    def _add_steps(self, prefix: str, x: _FeatureMap, steps: Sequence[NeckStep]) -> _FeatureMap:
        for index, step in enumerate(steps):
            if step.min_depth > self.neck.depth or (step.block == "spp" and not self.neck.spp):
                continue
            name, width = f"{prefix}_{index}_{self.neck.layout}{x.source_suffix}", self._scale_width(step.width)
            if step.block == "spp":
                self.add_layer(name, [x.layer], SPP, width, self.style.activation, _YOLOV4_POOL_COUNT)
            elif step.block == "spatial":
                name = self.add_layer(
                    name + self.style_suffix, [x.layer], build_spatial, x.spec.channels, width, self.style
                )
            else:
                layout = step.block.scale_channels(self.neck.width / REFERENCE_WIDTH)
                arguments = (x.spec, width, layout, self.style.activation, x.reference_width == step.width)
                self.add_layer(name, [x.layer], BLOCK_BUILDERS[layout.kind], *arguments)
            x = _FeatureMap(name, ChannelSpec(width), step.width)
        return x

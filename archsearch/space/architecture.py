"""The schema of one detector: input size, and either backbone, neck and head, or a pretrained detector."""

import re
from collections.abc import Mapping
from functools import partial
from math import prod, sqrt
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from archsearch.errors import InputError
from archsearch.space.families import (
    DETECTOR_FILES,
    FAMILIES,
    ONNX_PREFIX,
    TIMM_PREFIX,
    FamilyName,
    get_family,
    is_detector_family,
)
from archsearch.space.layouts import NECK_LAYOUTS, LayoutName
from archsearch.space.network import Network
from archsearch.utils import limits
from archsearch.utils.documents import FrozenModel

STRIDES = (4, 8, 16, 32)
SIZE_STEP = 32  # the input height and width are multiples of this
MAX_TAPERED_STRIDE = 8
BACKBONE_FAMILY_KEYS = ("activation", "neck", "head")  # which a pretrained detector does not have


def _validate_multiple(step: int, number: int) -> int:
    if remainder := number % step:
        raise ValueError(
            f"{number} is not a multiple of {step}; use {number - remainder} or {number - remainder + step}"
        )
    return number


def _parse_size(value: Any) -> Any:
    """Convert `480`, `480x640` or `[480, 640]` to [height, width]."""
    if isinstance(value, str):
        value = value.lower().replace("×", "x").split("x")
    sides = value if isinstance(value, list | tuple) else [value]
    return [*sides, *sides] if len(sides) == 1 else sides


def _validate_kernel_size(kernel_size: int) -> int:
    if kernel_size % 2 == 0:
        raise ValueError(f"{kernel_size} is even; use 1, 3, 5 or 7")
    return kernel_size


def _validate_levels(levels: tuple[int, ...]) -> tuple[int, ...]:
    if not levels or not any(levels == STRIDES[start : start + len(levels)] for start in range(len(STRIDES))):
        raise ValueError(f"{list(levels)} must be consecutive strides from {list(STRIDES)}, in ascending order")
    return levels


def _validate_family_name(name: str) -> str:
    known_names = [*FAMILIES, *DETECTOR_FILES]
    if name not in known_names and not re.fullmatch(rf"{TIMM_PREFIX}\w+(\.\w+)?|{ONNX_PREFIX}[\w.-]+", name):
        raise ValueError(f'"{name}" must be one of {", ".join(known_names)}, or timm:NAME')
    return name


Channels = Annotated[int, Field(ge=8, le=limits.MAX_CHANNELS), AfterValidator(partial(_validate_multiple, 8))]
Depth = Annotated[int, Field(ge=1, le=limits.MAX_DEPTH)]
PruningFraction = Annotated[float, Field(ge=0, le=0.9)]
Ratio = Annotated[float, Field(gt=0, le=1)]
Side = Annotated[int, Field(ge=64, le=limits.MAX_INPUT_SIDE), AfterValidator(partial(_validate_multiple, SIZE_STEP))]
# (height, width) in pixels
Size = Annotated[tuple[Side, Side], BeforeValidator(_parse_size, json_schema_input_type=int | str | list[int])]
AnchorSide = Annotated[float, Field(gt=0, le=limits.MAX_INPUT_SIDE)]
Constraints = Mapping[str, Any]  # required values by dotted path: {"neck.spp": True}
Fusion = Literal["concat", "affm"]
Convolution = Literal["separable", "ghost", "dense"]


class Stage(FrozenModel):
    depth: Annotated[int, Field(ge=0)]  # number of blocks
    width: Channels  # output channels
    expansion: Ratio = 1.0  # fraction of each block's full hidden channels


class Backbone(FrozenModel):
    family: Annotated[
        FamilyName,
        AfterValidator(_validate_family_name),
        Field(examples=[*FAMILIES, *DETECTOR_FILES, f"{TIMM_PREFIX}resnet18"]),
    ]
    stages: tuple[Stage, ...] = ()  # omitted trailing stages have their full size
    # The largest depthwise kernel. 3 keeps the center of the 5×5 kernels of MobileNetV4 and Ghost.
    kernel: Literal[3, 5] = 5

    @property
    def all_stages(self) -> tuple[Stage, ...]:
        omitted_stages = get_family(self.family).stages[len(self.stages) :]
        return self.stages + tuple(Stage(depth=len(stage.blocks), width=stage.width) for stage in omitted_stages)

    @model_validator(mode="after")
    def _validate_stages(self) -> Self:
        family = get_family(self.family)
        if len(self.stages) > len(family.stages):
            raise ValueError(f"{self.family} has {len(family.stages)} stages, not {len(self.stages)}")
        for index, (stage, layout) in enumerate(zip(self.stages, family.stages, strict=False)):
            min_depth = 0 if index == len(family.stages) - 1 and layout.blocks[0].stride == 1 else 1
            min_width = layout.width if family.has_identity_shortcut(index) else 8
            if not (min_depth <= stage.depth <= len(layout.blocks) and min_width <= stage.width <= layout.width):
                raise ValueError(
                    f"stages.{index} of {self.family} requires a depth from {min_depth} to {len(layout.blocks)} "
                    f"and a width from {min_width} to {layout.width}, not {stage.depth} and {stage.width}"
                )
        return self


class Neck(FrozenModel):
    layout: LayoutName = "pyramid"  # of neck and head; the other layouts reproduce published networks
    width: Channels
    # Multiplies the neck and head widths up to MAX_TAPERED_STRIDE, where feature maps are largest.
    taper: Ratio = 1.0
    depth: Depth = 1
    # One entry per top-down fusion, largest stride first. The last entry applies to all remaining fusions.
    fusion: Annotated[
        tuple[Fusion, ...],
        BeforeValidator(
            lambda value: [value] if isinstance(value, str) else value, json_schema_input_type=Fusion | list[Fusion]
        ),
    ] = Field(("concat",), min_length=1)
    spp: bool = False
    bottom_up: bool = False
    convolution: Convolution = "dense"  # also applies to the head
    kernel: Annotated[int, Field(ge=1, le=7), AfterValidator(_validate_kernel_size)] = 3


class Head(FrozenModel):
    levels: Annotated[tuple[int, ...], AfterValidator(_validate_levels)] = (8, 16, 32)  # strides
    width: Channels | None = None  # defaults to neck.width
    depth: Depth = 1
    decoupled: bool = False
    anchors: Annotated[int, Field(ge=0, le=limits.MAX_ANCHORS)] = 0  # per grid cell; 0 selects the anchor-free head
    # (width, height) in input pixels, smallest stride first. If omitted, they are fitted to the training boxes.
    anchor_sizes: tuple[tuple[AnchorSide, AnchorSide], ...] = ()

    @model_validator(mode="after")
    def _validate_anchor_sizes(self) -> Self:
        if (expected_count := self.anchors * len(self.levels)) and len(self.anchor_sizes) not in (0, expected_count):
            raise ValueError(
                f"anchor_sizes: {self.anchors} anchors on {len(self.levels)} levels need {expected_count} sizes, "
                f"not {len(self.anchor_sizes)}; omit the key to fit them to the training boxes"
            )
        return self


class DetectorOptions(FrozenModel):
    """The changes to a pretrained detector."""

    levels: Literal["all"] | Annotated[tuple[int, ...], Field(min_length=1)] = "all"  # the strides that predict
    activation: Literal["original", "relu"] = "original"
    # The fraction of its predicted latency that training removes by pruning channels. A trained model has 0.
    prune: PruningFraction = 0
    network: SkipJsonSchema[Network | None] = None  # from the detector's file; a bundle stores it


class Architecture(FrozenModel):
    """It has `neck` and `head` if its family is a backbone, and `detector` if that is a pretrained detector."""

    format: Literal[1] = 1
    size: Size
    apm: bool = False
    activation: Literal["relu6", "mish"] = "relu6"  # of neck and head
    backbone: Backbone
    neck: Neck | None = None
    head: Head | None = None
    detector: DetectorOptions | None = None

    @model_validator(mode="before")
    @classmethod
    def _select_family_keys(cls, data: Any) -> Any:
        """A search space with both kinds of family has the keys of both, and each family ignores the other's."""
        if not isinstance(data, dict):
            return data
        backbone = data.get("backbone")
        family = backbone.get("family") if isinstance(backbone, dict) else getattr(backbone, "family", None)
        if isinstance(family, str) and is_detector_family(family):
            shared = {key: value for key, value in data.items() if key not in BACKBONE_FAMILY_KEYS}
            return shared | {"detector": data.get("detector") or {}}
        return {key: value for key, value in data.items() if key != "detector"}

    @model_serializer(mode="wrap")
    def _omit_unused_keys(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in serialize(self).items() if key not in self._unused_keys}

    @property
    def _unused_keys(self) -> tuple[str, ...]:
        return BACKBONE_FAMILY_KEYS if self.detector else ("detector",)

    @model_validator(mode="after")
    def _validate_compatibility(self) -> Self:
        if self.detector:
            return self
        if not (self.neck and self.head):
            raise ValueError(f"{'head' if self.neck else 'neck'}: this key is missing; add it")
        if self.family.startswith(TIMM_PREFIX) and self.head.levels[-1] != STRIDES[-1]:
            raise ValueError(f"head.levels: must end at {STRIDES[-1]}, because {self.family} cannot be truncated")
        if layout := NECK_LAYOUTS.get(name := self.neck.layout):
            for path, value in layout.fixed_values.items():
                if self.get_value(path) != value:
                    raise ValueError(f"{path}: is not supported by the {name} layout; remove the key")
            if self.neck.depth > (max_depth := max(step.min_depth for step in layout.steps)):
                raise ValueError(f"neck.depth: must be at most {max_depth} in the {name} layout")
            if self.head.levels[-1] != STRIDES[-1] or self.head.levels[0] not in layout.levels:
                raise ValueError(f"head.levels: the {name} layout supports [8, 16, 32], [16, 32] or [32]")
        return self

    @property
    def family(self) -> FamilyName:
        return self.backbone.family

    @property
    def network(self) -> Network | None:
        """The layers that a pretrained detector is built from, after the changes of `detector`."""
        if not self.detector:
            return None
        network = self.detector.network
        assert network, f"the file of {self.family} has not been imported"
        network = network if self.detector.levels == "all" else network.select_levels(self.detector.levels)
        return network if self.detector.activation == "original" else network.replace_activations()

    @property
    def levels(self) -> tuple[int, ...]:
        """The strides that predict, in ascending order."""
        if network := self.network:
            return network.strides
        assert self.head
        return self.head.levels

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The stages that are built: the backbone is truncated after the head's largest stride."""
        return tuple(
            stage
            for index, stage in enumerate(self.backbone.all_stages)
            if get_family(self.family).get_stride(index) <= self.levels[-1]
        )

    @property
    def fusions(self) -> tuple[Fusion, ...]:
        if not self.neck:
            return ()
        return (self.neck.fusion + self.neck.fusion[-1:] * len(STRIDES))[: len(self.levels) - 1]

    def canonicalize(self) -> "Architecture":
        """Expand defaults and drop unused values, so that architectures of identical networks compare equal."""
        if not (self.neck and self.head):
            return self
        layouts = get_family(self.family).stages[: len(self.stages)]
        has_large_kernels = any(block != block.limit_kernel(3) for layout in layouts for block in layout.blocks)
        kernel = self.backbone.kernel if has_large_kernels else 5
        backbone = self.backbone.model_copy(update={"stages": self.stages, "kernel": kernel})
        taper = self.neck.taper if self.head.levels[0] <= MAX_TAPERED_STRIDE else 1.0
        neck = self.neck.model_copy(update={"fusion": self.fusions or ("concat",), "taper": taper})
        architecture = self.model_copy(update={"backbone": backbone, "neck": neck})
        return architecture if self.head.anchors else architecture.with_anchor_sizes(())

    def with_anchor_sizes(self, sizes: tuple[tuple[float, float], ...]) -> "Architecture":
        return self.model_copy(update={"head": self.head and self.head.model_copy(update={"anchor_sizes": sizes})})

    def with_detector_options(self, **options: Any) -> "Architecture":
        assert self.detector
        return self.model_copy(update={"detector": self.detector.model_copy(update=options)})

    def with_network(self, network: Network, source: object) -> "Architecture":
        """Raise InputError, which names `source`, unless `network` has the levels that `detector` selects."""
        assert self.detector
        if (levels := self.detector.levels) != "all" and not set(levels) <= set(network.strides):
            raise InputError(
                f"{source}: detector.levels: {self.family} predicts at the strides {list(network.strides)}; "
                f"choose among those, not {list(levels)}"
            )
        return self.with_detector_options(network=network)

    def get_value(self, path: str) -> Any:
        """Return the value at the dotted `path`, with a tuple as a list, or None if the path does not exist."""
        node: Any = None if path in self._unused_keys else self
        for key in path.split("."):
            if isinstance(node, tuple):
                node = node[int(key)] if key.isdigit() and int(key) < len(node) else None
            else:
                node = getattr(node, key, None)
        return list(node) if isinstance(node, tuple) else node

    def satisfies(self, constraints: Constraints) -> bool:
        """Check all `constraints`. A list matches a scalar if every item does; a missing path matches any value.

        A constraint on a key of the other kind of family is never satisfied.
        """
        return not any(path.split(".")[0] in self._unused_keys for path in constraints) and all(
            actual in (expected, None) or (isinstance(actual, list) and actual.count(expected) == len(actual))
            for actual, expected in zip(map(self.get_value, constraints), constraints.values(), strict=True)
        )

    def with_size(self, size: tuple[int, int]) -> "Architecture":
        """Return a copy with the input `size` (height, width), and with anchor sizes scaled to match."""
        resized = self.model_copy(update={"size": size})
        if not (self.head and self.head.anchor_sizes) or size == self.size:
            return resized
        scale = sqrt(prod(size) / prod(self.size))
        return resized.with_anchor_sizes(
            tuple((round(width * scale, 1), round(height * scale, 1)) for width, height in self.head.anchor_sizes)
        )

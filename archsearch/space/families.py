"""The backbone families at full size. Those that timm implements match its layout, so its ImageNet weights load."""

from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import Literal

from archsearch.utils.builtin_files import list_builtin_files

# A key of FAMILIES, `timm:NAME`, a built-in pretrained detector, or `onnx:NAME` for one from the user's file.
FamilyName = str
TIMM_PREFIX, ONNX_PREFIX = "timm:", "onnx:"
DETECTOR_FILES = list_builtin_files("detectors")


def is_detector_family(name: FamilyName) -> bool:
    """Return whether the family is a whole pretrained detector, and not only a backbone."""
    return name in DETECTOR_FILES or name.startswith(ONNX_PREFIX)


def round_channels(channels: float) -> int:
    return max(8, int(channels / 8 + 0.5) * 8)


@dataclass(frozen=True)
class BlockLayout:
    kind: Literal["conv", "dense", "inverted", "ghost", "ghost_module", "fca"]
    hidden_channels: int  # 0 if the block has no expansion
    kernel_size: int = 3  # 0 if an inverted residual has no depthwise convolution after its expansion
    stride: int = 1
    first_kernel_size: int = 0  # of MobileNetV4's depthwise convolution before the expansion; 0 if absent
    se: bool = False  # whether the block has squeeze-and-excitation
    projection_channels: int = 0  # the output of a PEP block's first 1×1 convolution; 0 if absent

    def limit_kernel(self, max_size: int) -> "BlockLayout":
        return replace(
            self, kernel_size=min(self.kernel_size, max_size), first_kernel_size=min(self.first_kernel_size, max_size)
        )

    def scale_channels(self, ratio: float) -> "BlockLayout":
        return replace(
            self,
            hidden_channels=self.hidden_channels and round_channels(self.hidden_channels * ratio),
            projection_channels=self.projection_channels and round_channels(self.projection_channels * ratio),
        )


@dataclass(frozen=True)
class StageLayout:
    width: int  # the output channels of every block
    blocks: tuple[BlockLayout, ...]
    g_ghost: bool = False  # whether it ends in a `GGhostMix`, which doubles the output channels


@dataclass(frozen=True)
class Family:
    weights: str  # timm's name for the ImageNet model; empty if there is none
    stem_channels: int
    activation: Literal["relu", "relu6"]
    stages: tuple[StageLayout, ...]
    stem_stride: int = 2

    def get_stride(self, stage_index: int) -> int:
        """Return the stride of the stage's output, in input pixels."""
        return self.stem_stride * prod(stage.blocks[0].stride for stage in self.stages[: stage_index + 1])

    def has_identity_shortcut(self, stage_index: int) -> bool:
        """Return whether the stage's first block adds its input to its output, which requires equal widths."""
        in_channels = self.stages[stage_index - 1].width if stage_index else self.stem_channels
        return self.stages[stage_index].blocks[0].stride == 1 and self.stages[stage_index].width == in_channels


make_inverted_layout = partial(BlockLayout, "inverted")
make_ghost_layout = partial(BlockLayout, "ghost")


def make_ep_layout(in_channels: int, stride: int = 1) -> BlockLayout:
    """Return YOLO Nano's expansion-projection (EP) block."""
    return make_inverted_layout(3 * in_channels, stride=stride)


def make_pep_layout(projection_channels: int) -> BlockLayout:
    return replace(make_ep_layout(projection_channels), projection_channels=projection_channels)


POINTWISE_LAYOUT = BlockLayout("conv", 0, 1)

# fmt: off
FAMILIES: dict[FamilyName, Family] = {
    "ghost": Family("ghostnet_100.in1k", 16, "relu", (
        StageLayout(16, (make_ghost_layout(16),)),
        StageLayout(24, (make_ghost_layout(48, stride=2), make_ghost_layout(72))),
        StageLayout(40, (make_ghost_layout(72, 5, 2, se=True), make_ghost_layout(120, 5, se=True))),
        StageLayout(80, (make_ghost_layout(240, stride=2), *map(make_ghost_layout, (200, 184, 184)))),
        StageLayout(112, (make_ghost_layout(480, se=True), make_ghost_layout(672, se=True))),
        StageLayout(160, (make_ghost_layout(672, 5, 2, se=True),
                          *2 * [make_ghost_layout(960, 5), make_ghost_layout(960, 5, se=True)])),
    )),
    "mobilenet_v2": Family("mobilenetv2_100.ra_in1k", 32, "relu6", (
        StageLayout(16, (make_inverted_layout(0),)),
        StageLayout(24, (make_inverted_layout(96, stride=2), make_inverted_layout(144))),
        StageLayout(32, (make_inverted_layout(144, stride=2), *2 * [make_inverted_layout(192)])),
        StageLayout(64, (make_inverted_layout(192, stride=2), *3 * [make_inverted_layout(384)])),
        StageLayout(96, (make_inverted_layout(384), *2 * [make_inverted_layout(576)])),
        StageLayout(160, (make_inverted_layout(576, stride=2), *2 * [make_inverted_layout(960)])),
        StageLayout(320, (make_inverted_layout(960),)),
    )),
    "mobilenet_v4": Family("mobilenetv4_conv_small.e2400_r224_in1k", 32, "relu", (
        StageLayout(32, (BlockLayout("dense", 32, stride=2),)),
        StageLayout(64, (BlockLayout("dense", 96, stride=2),)),
        StageLayout(96, (make_inverted_layout(192, 5, 2, first_kernel_size=5), *4 * [make_inverted_layout(192)],
                         make_inverted_layout(384, 0, first_kernel_size=3))),
        StageLayout(128, (make_inverted_layout(576, 3, 2, first_kernel_size=3),
                          make_inverted_layout(512, 5, first_kernel_size=5), make_inverted_layout(512, 5),
                          make_inverted_layout(384, 5), *2 * [make_inverted_layout(512)])),
    )),
    "ulo": Family("", 16, "relu6", (
        StageLayout(32, (BlockLayout("ghost_module", 0, 3, 2), make_ghost_layout(32, se=True))),
        StageLayout(64, (BlockLayout("ghost_module", 0, 1, 2), make_ghost_layout(96, se=True))),
        StageLayout(128, (make_ghost_layout(160, stride=2), make_ghost_layout(192, se=True))),
        StageLayout(128, (make_ghost_layout(384, stride=2), make_ghost_layout(512, se=True), make_ghost_layout(768)),
                    g_ghost=True),
        StageLayout(128, (make_ghost_layout(768, stride=2), make_ghost_layout(1024, se=True), make_ghost_layout(1024)),
                    g_ghost=True),
    ), stem_stride=1),
    "yolo_nano": Family("", 16, "relu6", (
        StageLayout(32, (BlockLayout("conv", 0, 3, 2), make_pep_layout(8))),
        StageLayout(64, (make_ep_layout(32, 2), make_pep_layout(16), make_pep_layout(16))),
        StageLayout(128, (make_ep_layout(64, 2), make_pep_layout(32), POINTWISE_LAYOUT, BlockLayout("fca", 0),
                          make_pep_layout(32), make_pep_layout(32))),
        StageLayout(256, (make_ep_layout(128, 2), *map(make_pep_layout, (64, 128, 256, 128, 64)))),
        StageLayout(384, (make_ep_layout(256, 2), make_pep_layout(192))),
        StageLayout(192, (POINTWISE_LAYOUT,)),
        StageLayout(384, (make_ep_layout(192), make_pep_layout(192))),
        StageLayout(256, (POINTWISE_LAYOUT,)),
    ), stem_stride=1),
}
# fmt: on


def get_family(name: FamilyName) -> Family:
    """Return the family `name`. A `timm:NAME` backbone and a pretrained detector have no searchable stages."""
    if is_detector_family(name):
        return Family("", 0, "relu", ())
    return Family(name.removeprefix(TIMM_PREFIX), 0, "relu", ()) if name.startswith(TIMM_PREFIX) else FAMILIES[name]

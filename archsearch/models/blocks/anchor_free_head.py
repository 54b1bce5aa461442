"""The anchor-free head: each anchor point predicts its distances to the four sides of a box, and class logits."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from archsearch.models.blocks.conv import ChannelSpec, ConvUnit
from archsearch.models.constants import get_constant

GridSizes = tuple[tuple[int, int], ...]  # the height and width of each level, in cells
INITIAL_CLASS_LOGIT = math.log(0.005 / (1 - 0.005))
_INITIAL_LOG_DISTANCE = math.log(1.5)  # distances are in units of the level's stride
MAX_LOG_DISTANCE = 6.0  # the largest box side, 2 · e^6 · 32 pixels, is finite in fp16


class PredictionBase(nn.Module):
    """The final 1×1 convolutions of one level. A decoupled head passes separate `class_features`."""

    def __init__(self, in_channels: int, box_channels: int, class_channels: int, bias: bool) -> None:
        super().__init__()
        self.boxes, self.classes = (
            ConvUnit(ChannelSpec(in_channels), ChannelSpec(out_channels, group_count=1), norm=False, bias=bias)
            for out_channels in (box_channels, class_channels)
        )

    def forward(self, x: Tensor, class_features: Tensor | None = None) -> Tensor:
        if class_features is not None:
            return torch.cat([self.boxes(x), self.classes(class_features)], 1)
        # A coupled head runs as one convolution. Its weights are stored in two, to be shared with a decoupled head.
        box_conv, class_conv = self.boxes.conv, self.classes.conv
        bias = None if box_conv.bias is None or class_conv.bias is None else torch.cat([box_conv.bias, class_conv.bias])
        return F.conv2d(x, torch.cat([box_conv.weight, class_conv.weight]), bias)


class AnchorFreePrediction(PredictionBase):
    """Outputs (B, 4 + class_count, H, W): log distances in strides (left, top, right, bottom), then class logits."""

    def __init__(self, in_channels: int, class_count: int) -> None:
        super().__init__(in_channels, 4, class_count, bias=True)
        for unit, bias in ((self.boxes, _INITIAL_LOG_DISTANCE), (self.classes, INITIAL_CLASS_LOGIT)):
            nn.init.normal_(unit.conv.weight, std=0.01)
            nn.init.constant_(unit.get_parameter("conv.bias"), bias)


class AnchorPointOutputs(NamedTuple):
    """Predictions for the N anchor points of all levels, smallest stride first. Lengths are in input pixels."""

    centers: Tensor  # (1, 2, N): x, y
    strides: Tensor  # (1, 1, N)
    left_top: Tensor  # (B, 2, N): distances to the left and top sides
    right_bottom: Tensor  # (B, 2, N): distances to the right and bottom sides
    logits: Tensor  # (B, class_count, N)


def flatten_levels(levels: Sequence[Tensor], row_count: int) -> Tensor:
    """Concatenate `levels` into (B, row_count, N), in fp32 even under autocast."""
    outputs = torch.cat([level.reshape(int(level.shape[0]), row_count, -1) for level in levels], 2)
    return outputs if outputs.dtype == torch.float32 else outputs.float()  # avoids a Cast node in ONNX


def get_grid_sizes(levels: Sequence[Tensor]) -> GridSizes:
    return tuple((int(level.shape[2]), int(level.shape[3])) for level in levels)


def create_point_grid(grid_sizes: GridSizes, strides: Sequence[int], offset: float = 0.5) -> np.ndarray:
    """Return (1, 3, N): x, y and stride. `offset` is that of a point within its cell, in strides."""
    grids = []
    for grid_size, stride in zip(grid_sizes, strides, strict=True):
        rows, columns = np.indices(grid_size).reshape(2, -1)
        grids.append(np.stack([columns + offset, rows + offset, np.ones_like(rows)]) * stride)
    return np.concatenate(grids, 1)[None]


def parse_point_outputs(levels: Sequence[Tensor], strides: Sequence[int]) -> AnchorPointOutputs:
    outputs = flatten_levels(levels, int(levels[0].shape[1]))
    grid = get_constant(outputs, create_point_grid, get_grid_sizes(levels), tuple(strides))
    distances = outputs[:, :4].clamp(max=MAX_LOG_DISTANCE).exp() * grid[:, 2:]
    return AnchorPointOutputs(grid[:, :2], grid[:, 2:], distances[:, :2], distances[:, 2:], outputs[:, 4:])

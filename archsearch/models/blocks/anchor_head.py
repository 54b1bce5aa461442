"""The anchor-based YOLO head: each anchor of each grid cell predicts a box, an objectness and class logits."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from torch import Tensor, nn

from archsearch.models.blocks.anchor_free_head import (
    GridSizes,
    PredictionBase,
    flatten_levels,
    get_grid_sizes,
)
from archsearch.models.constants import get_constant
from archsearch.space.architecture import Head

_OBJECTNESS_PRIOR_LOGIT = math.log(0.01 / 0.99)  # a constant, because ULO's prediction layers have no bias
_CENTER_SCALE = 1.1  # YOLOv4's grid sensitivity: an unscaled sigmoid cannot reach the edge of a cell
_MAX_LOG_SIZE_RATIO = 4.0  # of a box to its anchor


class AnchorPrediction(PredictionBase):
    """Outputs (B, (5 + class_count) · anchor_count, H, W).

    The channels are x, y, log width, log height, objectness and class logits; the anchor index varies fastest.
    """

    def __init__(self, in_channels: int, class_count: int, anchor_count: int, bias: bool) -> None:
        super().__init__(in_channels, 5 * anchor_count, class_count * anchor_count, bias)
        for parameter in self.parameters():
            nn.init.normal_(parameter, std=0.01)


class AnchorOutputs(NamedTuple):
    """Predictions for N anchors, ordered by stride, anchor, row and column. Lengths are in input pixels."""

    centers: Tensor  # (B, 2, N): x, y
    sizes: Tensor  # (B, 2, N): width, height
    objectness: Tensor  # (B, 1, N), logits
    logits: Tensor  # (B, class_count, N)


def get_anchor_sizes(head: Head) -> np.ndarray:
    """Return (levels, anchors, 2) widths and heights in input pixels. The default is squares of 2 to 4 strides."""
    if head.anchor_sizes:
        return np.reshape(head.anchor_sizes, (len(head.levels), head.anchors, 2))
    return np.outer(head.levels, 2 ** (1 + np.arange(head.anchors) / head.anchors))[..., None].repeat(2, 2)


def _create_anchor_grid(grid_sizes: GridSizes, head: Head) -> np.ndarray:
    """Return (1, 5, N): x, y, the range of the center, and the anchor's width and height."""
    grids = []
    for grid_size, stride, anchor_sizes in zip(grid_sizes, head.levels, get_anchor_sizes(head), strict=True):
        anchor_indices, rows, columns = np.indices([head.anchors, *grid_size]).reshape(3, -1)
        origins = (np.stack([columns, rows]) - (_CENTER_SCALE - 1) / 2) * stride
        grids.append(np.vstack([origins, np.full(len(rows), _CENTER_SCALE * stride), anchor_sizes[anchor_indices].T]))
    return np.concatenate(grids, 1)[None]


def parse_anchor_outputs(levels: Sequence[Tensor], head: Head) -> AnchorOutputs:
    outputs = flatten_levels(levels, int(levels[0].shape[1]) // head.anchors)
    grid = get_constant(outputs, _create_anchor_grid, get_grid_sizes(levels), head)
    return AnchorOutputs(
        centers=outputs[:, :2].sigmoid() * grid[:, 2:3] + grid[:, :2],
        sizes=outputs[:, 2:4].clamp(max=_MAX_LOG_SIZE_RATIO).exp() * grid[:, 3:],
        objectness=outputs[:, 4:5] + _OBJECTNESS_PRIOR_LOGIT,
        logits=outputs[:, 5:],
    )

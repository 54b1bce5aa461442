"""The last layer of a detector, which decodes the outputs of its prediction layers and computes their loss."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from archsearch.models.blocks.anchor_free_head import (
    MAX_LOG_DISTANCE,
    AnchorPointOutputs,
    create_point_grid,
    flatten_levels,
    get_grid_sizes,
    parse_point_outputs,
)
from archsearch.models.blocks.anchor_head import parse_anchor_outputs
from archsearch.models.constants import get_constant
from archsearch.models.losses.anchor import compute_anchor_loss
from archsearch.models.losses.anchor_free import DetectionLoss, LabelMasks, Targets, compute_detection_loss
from archsearch.space.architecture import Head
from archsearch.space.network import NetworkHead

_MIN_LOG_COMPLEMENT = 1e-7  # keeps the logit of a score of 1 finite


class DetectionHead(nn.Module, ABC):
    """Outputs (B, 4 + class_count, N): center x, center y, width and height in input pixels, then class scores.

    `levels` are the outputs of the prediction layers, smallest stride first.
    """

    @abstractmethod
    def compute_loss(
        self, levels: Sequence[Tensor], targets: Targets, masks: LabelMasks | None = None
    ) -> DetectionLoss: ...


class AnchorHead(DetectionHead):
    def __init__(self, head: Head) -> None:
        super().__init__()
        self.head = head

    def forward(self, *levels: Tensor) -> Tensor:
        outputs = parse_anchor_outputs(levels, self.head)
        return torch.cat([outputs.centers, outputs.sizes, outputs.logits.sigmoid() * outputs.objectness.sigmoid()], 1)

    def compute_loss(
        self, levels: Sequence[Tensor], targets: Targets, masks: LabelMasks | None = None
    ) -> DetectionLoss:
        return compute_anchor_loss(levels, self.head, targets, masks)


class PointHead(DetectionHead):
    """A head with one anchor point for each grid cell."""

    def __init__(self, strides: tuple[int, ...]) -> None:
        super().__init__()
        self.strides = strides

    @abstractmethod
    def parse_points(self, levels: Sequence[Tensor], strides: Sequence[int]) -> AnchorPointOutputs:
        """`strides` are those of `levels`, which may be some of the head's."""


def _concatenate_detections(centers: Tensor, left_top: Tensor, right_bottom: Tensor, scores: Tensor) -> Tensor:
    return torch.cat([(right_bottom - left_top) * 0.5 + centers, left_top + right_bottom, scores], 1)


class AnchorFreeHead(PointHead):
    def parse_points(self, levels: Sequence[Tensor], strides: Sequence[int]) -> AnchorPointOutputs:
        return parse_point_outputs(levels, strides)

    def forward(self, *levels: Tensor) -> Tensor:
        points = self.parse_points(levels, self.strides)
        return _concatenate_detections(points.centers, points.left_top, points.right_bottom, points.logits.sigmoid())

    def compute_loss(
        self, levels: Sequence[Tensor], targets: Targets, masks: LabelMasks | None = None
    ) -> DetectionLoss:
        return compute_detection_loss(self.parse_points(levels, self.strides), targets, masks)


def _create_mean_kernel(bin_count: int) -> np.ndarray:
    """Return (4, 4 · bin_count, 1, 1), which weights the bins of each side by their distance."""
    return np.kron(np.eye(4), np.arange(bin_count))[..., None, None]


class ImportedHead(PointHead):
    """A level's channels are 4 · bins for the box, the class logits, and then any quality logit."""

    def __init__(self, strides: tuple[int, ...], layout: NetworkHead, class_count: int) -> None:
        super().__init__(strides)
        self.layout, self.class_count = layout, class_count

    def _split_outputs(
        self, levels: Sequence[Tensor], strides: Sequence[int]
    ) -> tuple[Tensor, Tensor, Tensor, Tensor | None]:
        """Return the point grid, the box channels, the class logits and the quality logits."""
        outputs, start = flatten_levels(levels, int(levels[0].shape[1])), 4 * self.layout.bins
        arguments = (get_grid_sizes(levels), tuple(strides), self.layout.point_offset)
        end = start + self.class_count
        quality = outputs[:, end:] if int(outputs.shape[1]) > end else None
        return get_constant(outputs, create_point_grid, *arguments), outputs[:, :start], outputs[:, start:end], quality

    def _split_sides(self, boxes: Tensor) -> Tensor:
        return boxes.reshape(int(boxes.shape[0]), 4, self.layout.bins, -1)

    def _decode_distances(self, boxes: Tensor, strides: Tensor) -> tuple[Tensor, Tensor]:
        """Return the distances to the left and top sides, and to the right and bottom ones, in input pixels."""
        if self.layout.box_encoding == "offset":  # from the cell's corner, which is half a stride from the point
            offsets, half_sizes = boxes[:, :2] - 0.5, boxes[:, 2:].clamp(max=MAX_LOG_DISTANCE).exp() * 0.5
            return (half_sizes - offsets) * strides, (half_sizes + offsets) * strides
        if self.layout.box_encoding == "distribution":
            # A convolution takes the mean, because pnnx converts a sum over this axis wrongly.
            batch_size, channels = map(int, boxes.shape[:2])
            probabilities = self._split_sides(boxes).softmax(2).reshape(batch_size, channels, 1, -1)
            means = F.conv2d(probabilities, get_constant(boxes, _create_mean_kernel, self.layout.bins))
            boxes = means.reshape(batch_size, 4, -1)
        distances = boxes * strides
        return distances[:, :2], distances[:, 2:]

    def parse_points(self, levels: Sequence[Tensor], strides: Sequence[int]) -> AnchorPointOutputs:
        grid, boxes, logits, quality = self._split_outputs(levels, strides)
        if quality is not None:
            log_scores = (F.logsigmoid(logits) + F.logsigmoid(quality)) * self.layout.score_exponent
            logits = log_scores - (_MIN_LOG_COMPLEMENT - log_scores.expm1()).log()
        return AnchorPointOutputs(grid[:, :2], grid[:, 2:], *self._decode_distances(boxes, grid[:, 2:]), logits)

    def forward(self, *levels: Tensor) -> Tensor:
        grid, boxes, logits, quality = self._split_outputs(levels, self.strides)
        scores = logits.sigmoid() if quality is None else logits.sigmoid() * quality.sigmoid()
        scores = scores if self.layout.score_exponent == 1 else scores**self.layout.score_exponent
        return _concatenate_detections(grid[:, :2], *self._decode_distances(boxes, grid[:, 2:]), scores)

    def compute_loss(
        self, levels: Sequence[Tensor], targets: Targets, masks: LabelMasks | None = None
    ) -> DetectionLoss:
        points = self.parse_points(levels, self.strides)
        if self.layout.box_encoding != "distribution":
            return compute_detection_loss(points, targets, masks)
        boxes = self._split_outputs(levels, self.strides)[1]
        return compute_detection_loss(points, targets, masks, self._split_sides(boxes).log_softmax(2))

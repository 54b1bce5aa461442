"""YOLOv4's loss (Bochkovskiy et al. 2020): anchors matched by shape, CIoU, and binary cross-entropy."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from archsearch.models.blocks.anchor_free_head import GridSizes, get_grid_sizes
from archsearch.models.blocks.anchor_head import get_anchor_sizes, parse_anchor_outputs
from archsearch.models.constants import get_constant
from archsearch.models.losses.anchor_free import (
    DetectionLoss,
    LabelMasks,
    Targets,
    compute_ciou_losses,
    compute_paired_iou,
    gather_points,
    scatter_max,
)
from archsearch.space.architecture import Head

_MATCH_IOU_THRESHOLD = 0.213  # a box matches its best anchor, and every other anchor above this shape IoU
_IGNORE_IOU_THRESHOLD = 0.7  # an unmatched prediction above this IoU with any box has no objectness loss
_BOX_LOSS_WEIGHT = 5.0


def _describe_anchor_shapes(head: Head, grid_sizes: GridSizes) -> np.ndarray:
    """Return a row for each of the A anchor shapes: its width and height, its grid's, its stride and first index."""
    grids = np.repeat(grid_sizes, head.anchors, 0)
    offsets, strides = grids.prod(1).cumsum() - grids.prod(1), np.repeat(head.levels, head.anchors)
    return np.column_stack([get_anchor_sizes(head).reshape(-1, 2), grids[:, ::-1], strides, offsets])


def match_anchors(targets: Targets, head: Head, grid_sizes: GridSizes, batch_size: int) -> tuple[Tensor, Tensor]:
    """Return two (T, A) tensors: the anchor of each shape in a box's cell, and whether it is a positive for the box.

    The anchors are indices among the N of `AnchorOutputs`.
    """
    shapes = get_constant(targets.boxes, _describe_anchor_shapes, head, grid_sizes)
    anchor_sizes, grids, strides, offsets = shapes.split([2, 2, 1, 1], 1)
    starts, ends = targets.boxes[:, None].chunk(2, 2)
    iou = compute_paired_iou(F.pad(ends - starts, [2, 0]), F.pad(anchor_sizes, [2, 0]))
    is_matched = ((iou > _MATCH_IOU_THRESHOLD) | (iou == iou.amax(1, keepdim=True))) & (targets.labels >= 0)[:, None]
    columns, rows = ((starts + ends) / 2 / strides).floor().minimum(grids - 1).unbind(2)
    anchor_indices = (offsets[:, 0] + rows * grids[:, 0] + columns).long()
    # An anchor that matches several boxes of an image keeps the one with the highest shape IoU.
    anchor_count = head.anchors * sum(height * width for height, width in grid_sizes)
    anchor_ids = targets.batch_indices[:, None] * anchor_count + anchor_indices
    best_iou = scatter_max(iou * is_matched, anchor_ids, batch_size * anchor_count)[anchor_ids]
    return anchor_indices, is_matched & (iou >= best_iou)


def compute_anchor_loss(
    levels: Sequence[Tensor], head: Head, targets: Targets, masks: LabelMasks | None = None
) -> DetectionLoss:
    """Return the loss for `levels`, the outputs of the `AnchorPrediction` layers."""
    outputs, batch_indices, target_boxes = parse_anchor_outputs(levels, head), targets.batch_indices, targets.boxes
    # (B, N, 4), xyxy, input pixels
    boxes = torch.cat([outputs.centers - outputs.sizes / 2, outputs.centers + outputs.sizes / 2], 1).mT
    anchor_indices, is_positive = match_anchors(targets, head, get_grid_sizes(levels), len(boxes))
    objectness, matched_boxes = outputs.objectness[:, 0], gather_points(boxes, batch_indices, anchor_indices)
    with torch.no_grad():
        iou = compute_paired_iou(boxes.index_select(0, batch_indices), target_boxes[:, None])
        is_overlapping = (iou > _IGNORE_IOU_THRESHOLD) & (targets.labels >= 0)[:, None]
        is_ignored = torch.zeros_like(objectness).index_add_(0, batch_indices, is_overlapping.float()) > 0
        if masks:  # objectness is shared, so a prediction of an unlabeled class has no loss
            weights = masks.get_weights(outputs.centers, outputs.logits.shape[1])
            is_ignored |= weights.gather(1, outputs.logits.argmax(1, keepdim=True))[:, 0] == 0
        anchor_ids = batch_indices[:, None] * boxes.shape[1] + anchor_indices
        # IoU targets, as in Scaled-YOLOv4. With a target of 1, inaccurate duplicates survive NMS with high scores.
        objectness_targets, positives = (
            scatter_max(values, anchor_ids, objectness.numel()).view(objectness.shape)
            for values in (iou.gather(1, anchor_indices) * is_positive, is_positive.float())
        )
    objectness_loss = F.binary_cross_entropy_with_logits(
        objectness, objectness_targets, positives.maximum((~is_ignored).float()), reduction="sum"
    )
    logits = gather_points(outputs.logits.mT, batch_indices, anchor_indices)
    class_targets = targets.labels[:, None, None] == torch.arange(logits.shape[2], device=logits.device)
    classification_loss = F.binary_cross_entropy_with_logits(
        logits, class_targets.float().expand_as(logits), is_positive[..., None].float(), reduction="sum"
    )
    box_loss = _BOX_LOSS_WEIGHT * (compute_ciou_losses(matched_boxes, target_boxes[:, None]) * is_positive).sum()
    normalizer = is_positive.sum().clamp(min=len(boxes))
    return DetectionLoss(
        (objectness_loss + classification_loss + box_loss) / normalizer, box_loss.detach() / normalizer
    )

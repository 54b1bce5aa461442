"""The anchor-free loss: task-aligned assignment (TOOD, Feng et al. 2021), IoU-aware class targets, CIoU and L1."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

from archsearch.models.blocks.anchor_free_head import AnchorPointOutputs

_TOP_K = 13  # positives per box
# TOOD's α and β. With the usual β of 6, one or two points get most of a box's weight, and training converges slower.
_SCORE_EXPONENT, _IOU_EXPONENT = 0.5, 3.0
_CIOU_LOSS_WEIGHT, _L1_LOSS_WEIGHT, _DISTRIBUTION_LOSS_WEIGHT = 5.0, 4.0, 1.0
_MIN_ALIGNMENT = 1e-20  # of a point inside its box
_MIN_BOX_SIDE = 4  # input pixels; bounds the normalizer of the L1 loss


class Targets(NamedTuple):
    """The boxes of a batch, padded to a fixed count T."""

    boxes: Tensor  # (T, 4), xyxy, input pixels
    labels: Tensor  # (T,), class indices; -1 for padding
    batch_indices: Tensor  # (T,), the image of each box


class LabelMasks(NamedTuple):
    """The classes that are labeled in each of the four tiles of each image. The others are not background there."""

    centers: Tensor  # (B, 2): the x and y at which the tiles meet, in input pixels
    is_labeled: Tensor  # (B, 4, C), in row-major order; the classes after the first C are labeled everywhere

    def get_weights(self, points: Tensor, class_count: int) -> Tensor:
        """Return (B, class_count, N), 1 or 0, for `points`: (1 or B, 2, N), x and y in input pixels."""
        is_right, is_bottom = (points >= self.centers[:, :, None]).unbind(1)
        weights = F.pad(self.is_labeled.float(), [0, class_count - self.is_labeled.shape[2]], value=1).mT
        return weights.gather(2, (is_right + 2 * is_bottom)[:, None].expand(-1, class_count, -1))


class DetectionLoss(NamedTuple):
    total: Tensor  # scalar
    box: Tensor  # the part of `total` that is box regression, without a gradient


class Assignment(NamedTuple):
    point_indices: Tensor  # (T, K): each box's candidates among the N anchor points
    scores: Tensor  # (T, K): the classification target in [0, 1], which is 0 unless the candidate is a positive


def to_corner_boxes(outputs: AnchorPointOutputs) -> Tensor:
    """Return the predicted boxes: (B, N, 4), xyxy, input pixels."""
    return torch.cat([outputs.centers - outputs.left_top, outputs.centers + outputs.right_bottom], 1).transpose(1, 2)


def compute_paired_iou(boxes1: Tensor, boxes2: Tensor) -> Tensor:
    """Return the IoU of two (..., 4) xyxy tensors, which broadcast.

    torchvision's `box_iou` has no epsilon, so it returns NaN for two empty boxes, and it rounds differently.
    """
    (left1, top1, right1, bottom1), (left2, top2, right2, bottom2) = boxes1.unbind(-1), boxes2.unbind(-1)
    widths = (right1.minimum(right2) - left1.maximum(left2)).clamp(min=0)
    intersections = widths * (bottom1.minimum(bottom2) - top1.maximum(top2)).clamp(min=0)
    area_sums = (right1 - left1) * (bottom1 - top1) + ((right2 - left2) * (bottom2 - top2) + 1e-7)
    return intersections / (area_sums - intersections)


def scatter_max(values: Tensor, indices: Tensor, length: int) -> Tensor:
    """Return (length,): the maximum of the non-negative `values` at each index, or 0."""
    return values.new_zeros(length).scatter_reduce_(0, indices.flatten(), values.flatten(), "amax")


def gather_points(outputs: Tensor, batch_indices: Tensor, point_indices: Tensor) -> Tensor:
    """Select (T, K, C) from `outputs` (B, N, C). Unlike that of indexing, its gradient needs no sorting."""
    rows = batch_indices[:, None] * outputs.shape[1] + point_indices
    return outputs.flatten(0, 1).index_select(0, rows.flatten()).unflatten(0, rows.shape)


@torch.no_grad()
def assign_targets(outputs: AnchorPointOutputs, predicted_boxes: Tensor, targets: Targets) -> Assignment:
    """Assign to each box the `_TOP_K` anchor points inside it with the highest alignment, `score**α · IoU**β`.

    A point that several boxes select is assigned to the one with the highest IoU.
    """
    (batch_size, class_count, point_count), (boxes, labels, batch_indices) = outputs.logits.shape, targets
    # The lower bound ensures that every box contains an anchor point of the smallest stride.
    half_sizes = ((boxes[:, 2:] - boxes[:, :2]) / 2).maximum(outputs.strides.min() / 2)
    is_within = (outputs.centers - ((boxes[:, :2] + boxes[:, 2:]) / 2)[:, :, None]).abs_() <= half_sizes[:, :, None]
    is_inside = is_within[:, 0] & is_within[:, 1] & (labels >= 0)[:, None]  # (T, N)
    iou = compute_paired_iou(predicted_boxes.mT.index_select(0, batch_indices).mT, boxes[:, None])
    scores = outputs.logits.flatten(0, 1).index_select(0, batch_indices * class_count + labels.clamp(min=0)).sigmoid_()
    alignment = (scores**_SCORE_EXPONENT * iou**_IOU_EXPONENT + _MIN_ALIGNMENT) * is_inside
    alignment, point_indices = alignment.topk(min(_TOP_K, point_count))
    iou = iou.gather(1, point_indices) * (alignment > 0)

    point_ids = batch_indices[:, None] * point_count + point_indices
    is_positive = iou >= scatter_max(iou, point_ids, batch_size * point_count)[point_ids]
    alignment, iou = alignment * is_positive, iou * is_positive
    best_alignment = alignment.amax(1, keepdim=True).clamp(min=_MIN_ALIGNMENT)
    return Assignment(point_indices, alignment / best_alignment * iou.amax(1, keepdim=True))


def compute_box_losses(predicted_boxes: Tensor, target_boxes: Tensor) -> Tensor:
    """Return the weighted sum of the CIoU and L1 losses of two (..., 4) xyxy tensors, which broadcast."""
    target_sizes = (target_boxes[..., 2:] - target_boxes[..., :2]).clamp(min=_MIN_BOX_SIDE)
    l1_losses = ((predicted_boxes - target_boxes) / torch.cat([target_sizes, target_sizes], -1)).abs().mean(-1)
    return _CIOU_LOSS_WEIGHT * compute_ciou_losses(predicted_boxes, target_boxes) + _L1_LOSS_WEIGHT * l1_losses


def compute_ciou_losses(predicted_boxes: Tensor, target_boxes: Tensor) -> Tensor:
    """The complete IoU loss (Zheng et al. 2020). torchvision's indexes by a mask, so its shapes are not static."""
    (starts, ends), (target_starts, target_ends) = predicted_boxes.chunk(2, -1), target_boxes.chunk(2, -1)
    iou = compute_paired_iou(predicted_boxes, target_boxes)
    squared_diagonals = (ends.maximum(target_ends) - starts.minimum(target_starts)).square().sum(-1)
    squared_distances = ((starts + ends - target_starts - target_ends) / 2).square().sum(-1)
    angles, target_angles = (torch.atan2(*sizes.unbind(-1)) for sizes in (ends - starts, target_ends - target_starts))
    aspect_losses = (2 / torch.pi * (angles - target_angles)).square()
    aspect_weights = (aspect_losses / (1 - iou + aspect_losses + 1e-7)).detach()
    return 1 - iou + squared_distances / (squared_diagonals + 1e-7) + aspect_weights * aspect_losses


def compute_distribution_losses(
    log_probabilities: Tensor, outputs: AnchorPointOutputs, targets: Targets, point_indices: Tensor
) -> Tensor:
    """Return (T, K): the distribution focal loss (Li et al. 2020), the cross-entropy with the two nearest bins."""
    bin_count, boxes = log_probabilities.shape[2], targets.boxes[:, None]
    selected = gather_points(log_probabilities.flatten(1, 2).mT, targets.batch_indices, point_indices)
    centers, strides = outputs.centers[0].T[point_indices], outputs.strides[0].T[point_indices]
    distances = (torch.cat([centers - boxes[..., :2], boxes[..., 2:] - centers], 2) / strides).clamp(0, bin_count - 1)
    bin_weights = (1 - (distances[..., None] - torch.arange(bin_count, device=boxes.device)).abs()).clamp(min=0)
    return -(selected * bin_weights.flatten(2)).sum(2) / 4


def compute_detection_loss(
    outputs: AnchorPointOutputs,
    targets: Targets,
    masks: LabelMasks | None = None,
    log_probabilities: Tensor | None = None,
) -> DetectionLoss:
    """log_probabilities: (B, 4, bins, N), of a head that predicts a distribution for each side of a box."""
    boxes, (_, class_count, point_count) = to_corner_boxes(outputs), outputs.logits.shape
    point_indices, target_scores = assign_targets(outputs, boxes, targets)
    class_rows = targets.batch_indices * class_count + targets.labels.clamp(min=0)
    class_targets = scatter_max(
        target_scores, class_rows[:, None] * point_count + point_indices, outputs.logits.numel()
    )
    class_targets = class_targets.view(outputs.logits.shape)
    weights = masks.get_weights(outputs.centers, class_count).maximum((class_targets > 0).float()) if masks else None
    classification_loss = F.binary_cross_entropy_with_logits(outputs.logits, class_targets, weights, reduction="sum")
    box_losses = compute_box_losses(gather_points(boxes, targets.batch_indices, point_indices), targets.boxes[:, None])
    if log_probabilities is not None:
        distribution_losses = compute_distribution_losses(log_probabilities, outputs, targets, point_indices)
        box_losses = box_losses + _DISTRIBUTION_LOSS_WEIGHT * distribution_losses
    box_loss, normalizer = (box_losses * target_scores).sum(), target_scores.sum().clamp(min=len(boxes))
    return DetectionLoss((classification_loss + box_loss) / normalizer, box_loss.detach() / normalizer)

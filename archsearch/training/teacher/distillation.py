"""Knowledge distillation from a trained detector's features, class scores and boxes."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt

import torch
from torch import Tensor
from torch.nn import functional as F

from archsearch.models.blocks.anchor_free_head import AnchorPointOutputs
from archsearch.models.builder import build_graph
from archsearch.models.detector import Detector
from archsearch.models.graph import Graph
from archsearch.models.heads import DetectionHead, PointHead
from archsearch.models.losses.anchor_free import compute_box_losses, to_corner_boxes
from archsearch.space.architecture import Architecture

_RIDGE_PENALTY = 1e-2  # relative to the mean diagonal of the Gram matrix
_MAX_FEATURE_SAMPLES = 8192  # spatial positions per batch; larger feature maps are subsampled


@dataclass(frozen=True)
class Teacher:
    detector: Detector
    feature_weight: float = 8.0
    score_weight: float = 1.0
    box_weight: float = 1.0

    def compute_loss(
        self, inputs: Sequence[Tensor], student: Architecture, student_outputs: dict[str, Tensor]
    ) -> Tensor:
        """Return the distillation loss. `student_outputs` are its layer outputs for the teacher's `inputs`, by name."""
        detector = self.detector.eval()
        student_graph = build_graph(student, detector.class_count)
        with torch.no_grad():
            teacher_outputs = detector.compute_feature_maps(*inputs)
            teacher_features = detector.select_features(teacher_outputs)
        with torch.autocast(inputs[0].device.type, enabled=False):
            feature_losses = [
                _compute_feature_loss(student_outputs[feature.layer], teacher_features[stride])
                for stride, feature in student_graph.features.items()
                if stride in teacher_features
            ]
            loss = self.feature_weight * sum(feature_losses, inputs[0].new_zeros(())) / max(1, len(feature_losses))
            if strides := _select_common_strides(student_graph.head, detector.graph.head):
                student_points = _parse_points(student_outputs, student_graph, strides)
                teacher_points = _parse_points(teacher_outputs, detector.graph, strides)
                loss = loss + self._compute_prediction_loss(student_points, teacher_points)
        return loss

    def _compute_prediction_loss(self, student: AnchorPointOutputs, teacher: AnchorPointOutputs) -> Tensor:
        """Imitate the teacher's class scores at every point, and its boxes in proportion to its highest score."""
        scores = teacher.logits.sigmoid()
        score_loss = F.binary_cross_entropy_with_logits(student.logits, scores, reduction="sum")
        box_loss = (compute_box_losses(to_corner_boxes(student), to_corner_boxes(teacher)) * scores.amax(1)).sum()
        return (self.score_weight * score_loss + self.box_weight * box_loss) / scores.sum().clamp(min=len(scores))


def _select_common_strides(student: DetectionHead, teacher: DetectionHead) -> list[int]:
    """Return the levels that detect the same object sizes in both heads: a first or last level covers more sizes.

    An anchor head has none, because its scores depend on its anchors.
    """
    if not (isinstance(student, PointHead) and isinstance(teacher, PointHead)):
        return []
    ends = [{student.strides[index], teacher.strides[index]} for index in (0, -1)]
    unequal_ends = {stride for strides in ends if len(strides) > 1 for stride in strides}
    return [stride for stride in student.strides if stride in teacher.strides and stride not in unequal_ends]


def _parse_points(outputs: dict[str, Tensor], graph: Graph, strides: Sequence[int]) -> AnchorPointOutputs:
    head = graph.head
    assert isinstance(head, PointHead)
    names = dict(zip(head.strides, graph.prediction_layers, strict=True))
    return head.parse_points([outputs[names[stride]] for stride in strides], strides)


def _compute_feature_loss(student_features: Tensor, teacher_features: Tensor) -> Tensor:
    """Return the fraction of the teacher's variance that a ridge regression on the student's channels leaves.

    Both inputs are (B, C, H, W) and may differ in C. The regression is solved for each batch, so it has no trainable
    parameters and supports any subnet width.
    """
    step = ceil(sqrt(student_features[:, 0].numel() / _MAX_FEATURE_SAMPLES))
    x, y = (
        features[:, :, ::step, ::step].permute(0, 2, 3, 1).flatten(0, 2).float()
        for features in (student_features, teacher_features)
    )
    x, y = x - x.mean(0), y - y.mean(0)
    with torch.no_grad():
        gram = x.T @ x
        gram.diagonal().add_(_RIDGE_PENALTY * gram.diagonal().mean() + 1e-6)
        lower = torch.linalg.cholesky_ex(gram).L  # `linalg.solve` would synchronize to check for errors
        coefficients = torch.linalg.solve_triangular(lower, x.T @ y, upper=False)
        coefficients = torch.linalg.solve_triangular(lower.T, coefficients, upper=True)
    return F.mse_loss(x @ coefficients, y) / (y.square().mean() + 1e-6)

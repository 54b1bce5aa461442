"""Detecting small objects in a large image: overlapping tiles, and the whole image for large objects.

A view is a tile or the whole image. A side of a box is truncated if it touches a view's edge inside the image, so the
object may continue beyond it. Detections of different views are one object if they agree where both views overlap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np

from archsearch.errors import InputError
from archsearch.inference.detections import (
    MAX_CANDIDATES,
    Detections,
    find_overlaps,
    group_by_label,
    run_class_nms,
    to_xywh,
)
from archsearch.utils import limits

MIN_OVERLAP = 0.25  # of a tile's side
FRAGMENT_CONFIDENCE = 0.05  # a fragment below the user's threshold can still complete a box that is above it
_EDGE_MARGIN = 0.02  # of a tile's shorter side: a predicted box rarely ends exactly at the edge
_LARGE_OBJECT = 0.5  # of a tile's side. Below it, the whole image's boxes are imprecise, or enclose a cluster
_MATCH_IOU = 0.5
_MIN_COVERAGE, _MIN_SCORE_RATIO = 0.7, 0.5  # of a truncated box, for another box to suppress it
_CANDIDATES_PER_DETECTION = 10
_OUTWARD = np.array([-1, -1, 1, 1])  # the direction in which each xyxy coordinate enlarges a box


@dataclass(frozen=True)
class TileGrid:
    """Evenly spaced tiles that cover an image. Sizes are (height, width)."""

    image_size: tuple[int, int]
    tile_size: tuple[int, int]

    def _compute_starts(self, axis: int) -> np.ndarray:
        last_start = max(0, self.image_size[axis] - self.tile_size[axis])
        step_count = ceil(last_start / (self.tile_size[axis] * (1 - MIN_OVERLAP)))
        return np.linspace(0, last_start, step_count + 1).round().astype(int)

    @property
    def views(self) -> np.ndarray:
        """(V, 4), xyxy, image pixels: the whole image, and then the tiles unless one tile covers it."""
        whole_image = np.array([[0, 0, *self.image_size[::-1]]])
        rows, columns = self._compute_starts(0), self._compute_starts(1)
        if len(rows) * len(columns) > limits.MAX_TILES:
            raise InputError(
                f"tile: an image of {self.image_size[0]}×{self.image_size[1]} needs {len(rows) * len(columns):,} tiles "
                f"of {self.tile_size[0]}×{self.tile_size[1]}, over the limit of {limits.MAX_TILES:,}; raise --tile-size"
            )
        corners = np.stack(np.meshgrid(columns, rows), -1).reshape(-1, 2)
        tiles = np.hstack([corners, np.minimum(corners + self.tile_size[::-1], self.image_size[::-1])])
        return np.vstack([whole_image, tiles]) if len(tiles) > 1 else whole_image

    def merge_detections(
        self, view_detections: Sequence[Detections], confidence: float, iou: float, max_detections: int | None
    ) -> Detections:
        """Return one detection per object. view_detections: one entry for each of `views`, in that view's pixels."""
        view_indices = np.repeat(np.arange(len(view_detections)), list(map(len, view_detections)))
        views = self.views[view_indices]
        boxes = np.concatenate([each.boxes for each in view_detections]) + views[:, [0, 1, 0, 1]]
        scores = np.concatenate([each.scores for each in view_detections])
        labels = np.concatenate([each.labels for each in view_detections])
        margin = _EDGE_MARGIN * min(self.tile_size)
        is_truncated = (np.abs(boxes - views) <= margin) & (views != self.views[0])  # (N, 4)

        # An object smaller than the overlap is complete in some tile, so its fragments add only errors.
        sizes, tile_sides = to_xywh(boxes)[:, 2:], np.array(self.tile_size[::-1])
        is_small_fragment = (is_truncated & np.tile(sizes < MIN_OVERLAP * tile_sides - 3 * margin, 2)).any(1)
        is_redundant = np.where(view_indices, is_small_fragment, (sizes < _LARGE_OBJECT * tile_sides).all(1))
        order = np.argsort(-scores, kind="stable")
        order = order[~is_redundant[order]][
            : max_detections and max(MAX_CANDIDATES, _CANDIDATES_PER_DETECTION * max_detections)
        ]
        candidates = Detections(boxes, scores, labels)[order]

        groups = _group_detections(candidates, views[order], view_indices[order])
        merged, is_partial = _merge_groups(candidates, groups, is_truncated[order])
        merged = merged[(merged.scores > confidence) & ~_find_covered_fragments(merged, is_partial, confidence)]
        return merged[run_class_nms(to_xywh(merged.boxes), merged.scores, merged.labels, iou)[:max_detections]]


def _find_intersecting_pairs(detections: Detections) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices of each ordered pair of intersecting boxes of one class."""
    rectangles, pairs = to_xywh(detections.boxes), [np.empty((2, 0), int)]
    for indices in group_by_label(detections.labels):
        pairs.append(indices[np.stack(find_overlaps(rectangles[indices], rectangles[indices], 1e-9)[:2])])
    first, second = np.hstack(pairs)
    return first[first != second], second[first != second]


def _intersect_boxes(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.minimum(first * _OUTWARD, second * _OUTWARD) * _OUTWARD


def _compute_areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 2:] - boxes[:, :2]).clip(0).prod(1)


def _group_detections(detections: Detections, views: np.ndarray, view_indices: np.ndarray) -> np.ndarray:
    """Return, for each detection, the lowest index in its group. A group has at most one detection of each view."""
    first, second = _find_intersecting_pairs(detections)
    is_candidate = (first < second) & (view_indices[first] != view_indices[second])
    first, second = first[is_candidate], second[is_candidate]
    first_boxes = _intersect_boxes(detections.boxes[first], views[second])
    second_boxes = _intersect_boxes(detections.boxes[second], views[first])
    intersections = _compute_areas(_intersect_boxes(first_boxes, second_boxes))
    ious = intersections / (_compute_areas(first_boxes) + _compute_areas(second_boxes) - intersections)
    order = np.lexsort((-ious, second))  # by the pair's lower score, and then by IoU
    groups, members = list(range(len(detections))), [{view: index} for index, view in enumerate(view_indices.tolist())]
    for pair in np.column_stack([first, second])[order[ious[order] >= _MATCH_IOU]].tolist():
        target, source = sorted(groups[index] for index in pair)
        if members[target].keys().isdisjoint(members[source]):
            members[target] |= members[source]
            for index in members[source].values():
                groups[index] = target
    return np.array(groups, int)


def _merge_groups(
    detections: Detections, groups: np.ndarray, is_truncated: np.ndarray
) -> tuple[Detections, np.ndarray]:
    """Return one detection per group, with its highest score, and the mask of those that still have a truncated side.

    Each side is that of the most confident member in which it is not truncated, or else the outermost one.
    """
    leaders, group_indices = np.unique(groups, return_inverse=True)
    outermost = np.full((len(leaders), 4), -np.inf)
    np.maximum.at(outermost, group_indices, detections.boxes * _OUTWARD)
    sources = np.full((len(leaders), 4), count := len(detections))
    np.minimum.at(sources, group_indices, np.where(is_truncated, count, np.arange(count)[:, None]))
    boxes = np.where(sources < count, detections.boxes[sources.clip(max=count - 1), range(4)], outermost * _OUTWARD)
    return Detections(boxes, detections.scores[leaders], detections.labels[leaders]), (sources == count).any(1)


def _find_covered_fragments(detections: Detections, is_partial: np.ndarray, confidence: float) -> np.ndarray:
    """Return the mask of the partial boxes that lie within a complete box of their class above `confidence`."""
    fragments, others = _find_intersecting_pairs(detections)
    boxes, scores = detections.boxes, detections.scores
    coverage = _compute_areas(_intersect_boxes(boxes[fragments], boxes[others])) / _compute_areas(boxes[fragments])
    is_confident = scores[others] > np.maximum(confidence, _MIN_SCORE_RATIO * scores[fragments])
    is_covered = is_partial[fragments] & ~is_partial[others] & is_confident & (coverage >= _MIN_COVERAGE)
    return np.isin(np.arange(len(detections)), fragments[is_covered])

"""Augmented training samples: random crops and mosaics at the scale of the network input."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from math import ceil, log
from typing import Any, NamedTuple

import cv2
import numpy as np

from archsearch.data.anchors import fit_anchors
from archsearch.data.dataset import BoxKind, ImageRecord
from archsearch.data.image_cache import ImageCache
from archsearch.data.mirrored_classes import find_mirrored_labels, find_mirrored_names
from archsearch.inference.images import PADDING_VALUE
from archsearch.schemas.dataset import Augmentation
from archsearch.space.architecture import SIZE_STEP, Architecture

_MIN_VISIBLE_FRACTION = 0.25  # of a box's area
_MIN_BOX_SIDE = 2  # pixels
_ROTATION_PROBABILITY = 0.7
_MAX_MODEL_LABELLED_RATIO = 3  # of the samples from model-labelled images to those from labeled ones
# A crop's side is at least this quantile of each class's box sides, times the margin.
_BOX_SIDE_QUANTILE, _CROP_MARGIN = 0.75, 1.4
_MAX_GEOMETRIC_STRENGTH = (0.625, 1.6, 1.4, 15)  # minimum scale, maximum scale, aspect jitter, rotation in degrees


@dataclass(frozen=True)
class AugmentationConfig:
    mosaic_probability: float = 0.6  # a mosaic combines four images
    scale_range: tuple[float, float] = (0.7, 1.4)  # sampled log-uniformly
    aspect_jitter: float = 1.15  # the maximum factor on the aspect ratio
    max_rotation_degrees: float = 0
    object_crop_probability: float = 0.7  # of positioning a crop around a box
    flip_probability: float = 0.5
    brightness_jitter: float = 0.3  # the gain of all channels is within 1 ± this
    color_jitter: float = 0.1  # likewise, for each channel separately

    def increase_strength(self, fraction: float) -> "AugmentationConfig":
        """Interpolate the geometric parameters from their current values (0) to the strongest ones (1)."""
        current = np.array([*self.scale_range, self.aspect_jitter, self.max_rotation_degrees])
        min_scale, max_scale, jitter, degrees = (current + fraction * (_MAX_GEOMETRIC_STRENGTH - current)).tolist()
        return replace(self, scale_range=(min_scale, max_scale), aspect_jitter=jitter, max_rotation_degrees=degrees)

    def apply_settings(self, settings: Augmentation) -> "AugmentationConfig":
        values: dict[str, Any] = {
            "flip_probability": settings.flip,
            "mosaic_probability": settings.mosaic,
            "object_crop_probability": settings.object_crop,
            "scale_range": settings.scale and (1 / settings.scale, settings.scale),
            "aspect_jitter": settings.aspect,
            "max_rotation_degrees": settings.rotation,
            "brightness_jitter": settings.brightness,
            "color_jitter": settings.color,
        }
        return replace(self, **{name: value for name, value in values.items() if value is not None})


class BatchPlan(NamedTuple):
    """B augmented crops without their pixels. Each has four tiles, in row-major order, of which three may be empty."""

    crop_size: tuple[int, int]  # (height, width)
    record_indices: np.ndarray  # (B, 4), the image of each tile
    centers: np.ndarray  # (B, 2): the x and y at which the tiles meet, in crop pixels
    transforms: np.ndarray  # (B, 4, 2, 3): from crop pixels (x, y, 1) to fractions of the image's width and height
    gains: np.ndarray  # (B, 4, 3), for R, G and B
    boxes: np.ndarray  # (N, 4), xyxy, crop pixels
    labels: np.ndarray  # (N,)
    batch_indices: np.ndarray  # (N,), the crop of each box


def _get_tile_bounds(centers: np.ndarray, crop_size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the origins and the sizes of all tiles, each (4 · B, 2) as (x, y)."""
    is_second = np.array([[0, 0], [1, 0], [0, 1], [1, 1]])
    sizes = np.where(is_second, crop_size[::-1] - centers[:, None], centers[:, None])
    return (is_second * centers[:, None]).reshape(-1, 2), sizes.reshape(-1, 2)


class BatchSampler:
    """Samples augmented batches, and oversamples images of rare classes up to 4 times. Sizes are (height, width).

    `records` are the labeled images followed by the `model_labelled` ones.
    """

    def __init__(
        self,
        records: Sequence[ImageRecord],
        image_cache: ImageCache,
        model_labelled: Sequence[ImageRecord] = (),
        classes: Sequence[str] = (),
        settings: Augmentation | None = None,
    ) -> None:
        self.records = [
            record.select_boxes(record.kinds != BoxKind.CROWD) if record.kinds.any() else record
            for record in (*records, *model_labelled)
        ]
        self.image_cache, self._classes, self._settings = image_cache, classes, settings or Augmentation()
        self._labeled_count = len(records)
        classes_per_image = [np.unique(record.labels) for record in self.records]
        image_counts = np.bincount(np.concatenate(classes_per_image), minlength=1)
        class_weights = np.sqrt(image_counts.max() / image_counts.clip(1)).clip(1, 4)
        image_weights = np.array([class_weights[classes].max(initial=1) for classes in classes_per_image])
        image_weights[len(records) :] *= min(1, _MAX_MODEL_LABELLED_RATIO * len(records) / max(1, len(model_labelled)))
        self._image_weight_bounds = np.append(0, image_weights.cumsum())
        self._sizes = np.array([record.size[::-1] for record in self.records])  # (width, height)
        self._boxes = np.concatenate([record.boxes for record in self.records])
        self._labels = np.concatenate([record.labels for record in self.records]).astype(np.int64)
        self._box_offsets = np.cumsum([0, *(len(record.labels) for record in self.records)])
        self._box_weight_bounds = np.append(0, class_weights[self._labels].cumsum())
        longest_sides = self._sizes.max(1).repeat(np.diff(self._box_offsets))
        relative_sides = (self._boxes[:, 2:] - self._boxes[:, :2]).max(1) / longest_sides
        self._large_box_fraction = max(
            (
                np.quantile(relative_sides[self._labels == label], _BOX_SIDE_QUANTILE)
                for label in np.unique(self._labels)
            ),
            default=0,
        )
        self._fit_anchors = cache(partial(fit_anchors, self.records[: len(records)]))

    @cached_property
    def _is_flippable(self) -> np.ndarray:
        """(len(records),): false for an image with a class that a flip would change, unless the user set `flip`."""
        if self._settings.flip is not None:
            return np.ones(len(self.records), bool)
        labels = find_mirrored_names(self._classes) | find_mirrored_labels(
            self.records[: self._labeled_count], self.image_cache
        )
        return np.array([labels.isdisjoint(record.labels.tolist()) for record in self.records])

    @cached_property
    def labeled_classes(self) -> np.ndarray:
        """(len(records), C): whether each image's dataset labels each class, up to the last class that one does not."""
        count = 1 + max((max(record.unlabeled_classes, default=-1) for record in self.records), default=-1)
        masks = np.ones((len(self.records), count), bool)
        for mask, record in zip(masks, self.records, strict=True):
            mask[list(record.unlabeled_classes)] = False
        return masks

    def add_anchors(self, architecture: Architecture) -> Architecture:
        """Return `architecture` with anchors fitted to the records, unless it is anchor-free or has anchor sizes."""
        if not ((head := architecture.head) and head.anchors) or head.anchor_sizes:
            return architecture
        return architecture.with_anchor_sizes(self._fit_anchors(architecture.size, head.anchors * len(head.levels)))

    def get_crop_size(self, input_size: tuple[int, int], min_side: int) -> tuple[int, int]:
        """Return a square of `min_side` pixels, enlarged to fit the largest class and clipped to `input_size`."""
        side = max(min_side, ceil(_CROP_MARGIN * self._large_box_fraction * max(input_size) / SIZE_STEP) * SIZE_STEP)
        return min(side, input_size[0]), min(side, input_size[1])

    def plan_batch(
        self,
        rng: np.random.Generator,
        batch_size: int,
        input_size: tuple[int, int],
        crop_size: tuple[int, int],
        config: AugmentationConfig,
    ) -> BatchPlan:
        """Return crops of `crop_size`, in which objects have about the scale that they have at `input_size`.

        Arrays have a row for each tile, and two-element rows are (x, y).
        """
        config = config.apply_settings(self._settings)
        is_mosaic = rng.random((batch_size, 1)) < config.mosaic_probability
        centers = (np.where(is_mosaic, rng.uniform(0.3, 0.7, (batch_size, 2)), 1) * crop_size[::-1]).astype(int)
        (origins, sizes), count = _get_tile_bounds(centers, crop_size), 4 * batch_size
        indices = _sample_indices(self._image_weight_bounds, np.zeros(count, int), len(self.records), rng)
        scales, shifts = self._sample_placement(indices, sizes, input_size, config, rng)
        degrees = config.max_rotation_degrees * rng.uniform(-1, 1, count) * (rng.random(count) < _ROTATION_PROBABILITY)
        cosines, sines = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        rotations = np.stack([cosines, sines, -sines, cosines], 1).reshape(-1, 2, 2)  # about the tile's center
        # From image pixels to tile pixels.
        matrices, offsets = rotations * scales[:, None], np.matvec(rotations, shifts - sizes / 2) + sizes / 2
        inverses = np.linalg.inv(matrices) / self._sizes[indices, :, None]
        transforms = np.dstack([inverses, -np.matvec(inverses, offsets + origins)])
        gains = (1 + config.brightness_jitter * rng.uniform(-1, 1, (count, 1))) * (
            1 + config.color_jitter * rng.uniform(-1, 1, (count, 3))
        )
        boxes, labels, tile_indices = self._transform_boxes(indices, matrices, offsets, sizes)
        return BatchPlan(
            crop_size,
            indices.reshape(-1, 4),
            centers,
            transforms.reshape(-1, 4, 2, 3).astype(np.float32),
            gains.reshape(-1, 4, 3).astype(np.float32),
            (boxes + np.tile(origins[tile_indices], 2)).astype(np.float32),
            labels,
            tile_indices // 4,
        )

    def _sample_placement(
        self,
        indices: np.ndarray,
        tile_sizes: np.ndarray,
        input_size: tuple[int, int],
        config: AugmentationConfig,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the scale, which is negative for a flip, and the shift that place each image in its tile."""
        count, image_sizes = len(indices), self._sizes[indices]
        scales = (
            (input_size[::-1] / image_sizes).min(1, keepdims=True)  # as in `Letterbox`
            * np.exp(rng.uniform(log(config.scale_range[0]), log(config.scale_range[1]), (count, 1)))
            * config.aspect_jitter ** (rng.uniform(-0.5, 0.5, (count, 1)) * (1, -1))
        )
        margins = tile_sizes - image_sizes * scales  # negative where the scaled image exceeds the tile
        shifts = margins * rng.random((count, 2))
        starts, ends = self._box_offsets[indices], self._box_offsets[indices + 1]
        rows = np.flatnonzero((ends > starts) & (rng.random(count) < config.object_crop_probability))
        boxes = self._boxes[_sample_indices(self._box_weight_bounds, starts[rows], ends[rows], rng)]
        box_centers = (boxes[:, :2] + boxes[:, 2:]) / 2 * scales[rows]
        box_shifts = tile_sizes[rows] * rng.uniform(0.2, 0.8, (len(rows), 2)) - box_centers
        shifts[rows] = np.where(margins[rows] < 0, box_shifts.clip(margins[rows], 0), shifts[rows])
        is_flipped = (rng.random((count, 1)) < config.flip_probability) & (True, False)
        is_flipped &= self._is_flippable[indices, None]
        return np.where(is_flipped, -scales, scales), np.where(is_flipped, tile_sizes - shifts, shifts)

    def _transform_boxes(
        self, indices: np.ndarray, matrices: np.ndarray, offsets: np.ndarray, tile_sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the boxes that remain visible, (N, 4), xyxy, clipped to their tile; their labels; and their tiles."""
        counts = np.diff(self._box_offsets[indices[:, None] + (0, 1)])[:, 0] * tile_sizes.all(1)
        tiles = np.arange(len(indices)).repeat(counts)
        box_indices = np.arange(len(tiles)) + (self._box_offsets[indices] - counts.cumsum() + counts)[tiles]
        starts, ends = np.split(self._boxes[box_indices], 2, 1)
        centers = np.matvec(matrices[tiles], (starts + ends) / 2) + offsets[tiles]
        # A rotated box bounds the inscribed ellipse: the corners are mostly background, and would inflate it.
        half_sizes = np.sqrt(np.matvec(np.square(matrices[tiles]), np.square((ends - starts) / 2)))
        starts, ends = ((centers + sign * half_sizes).clip(0, tile_sizes[tiles]) for sign in (-1, 1))
        min_areas = _MIN_VISIBLE_FRACTION * np.minimum(4 * half_sizes.prod(1), 2 * tile_sizes[tiles].prod(1))
        is_kept = ((ends - starts).prod(1) >= min_areas) & ((ends - starts).min(1) >= _MIN_BOX_SIDE)
        return np.hstack([starts, ends])[is_kept], self._labels[box_indices[is_kept]], tiles[is_kept]

    def render_images(self, plan: BatchPlan) -> np.ndarray:
        """Return (B, H, W, 3), RGB uint8. `PackedMaps.warp` renders the same pixels on a GPU."""
        images = np.empty((len(plan.centers), *plan.crop_size, 3), np.uint8)
        origins, sizes = _get_tile_bounds(plan.centers, plan.crop_size)
        for index in np.flatnonzero(sizes.all(1)):
            tile, (left, top), (width, height) = divmod(index, 4), origins[index], sizes[index]
            source, gains = self.image_cache(self.records[plan.record_indices[tile]]), plan.gains[tile]
            matrix = plan.transforms[tile] * np.array(source.shape[1::-1])[:, None]
            # OpenCV measures from pixel centers, and the plan from pixel edges.
            matrix[:, 2] += matrix[:, :2] @ (origins[index] + 0.5) - 0.5
            warped = cv2.warpAffine(
                source,
                matrix,
                sizes[index].tolist(),
                flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
                borderValue=(PADDING_VALUE / gains).tolist(),
            )
            images[tile[0], top : top + height, left : left + width] = cv2.transform(warped, np.diag(gains))
        return images


def _sample_indices(
    weight_bounds: np.ndarray, starts: np.ndarray, ends: np.ndarray | int, rng: np.random.Generator
) -> np.ndarray:
    """Return a weighted random index from each range. `weight_bounds` are the cumulative weights, from 0."""
    draws = rng.uniform(weight_bounds[starts], weight_bounds[ends])
    return np.minimum(weight_bounds.searchsorted(draws, "right"), ends) - 1

"""The accuracy to expect of an architecture before any training: a linear model over named features."""

from collections.abc import Callable, Collection, Mapping, Sequence
from math import log, prod
from statistics import fmean

import numpy as np

from archsearch.data.dataset import ImageRecord
from archsearch.space.architecture import Architecture, Backbone
from archsearch.space.cost import Cost
from archsearch.space.families import FamilyName

# The change in final log mAP50-95 per unit of each feature, at equal training samples, as
# benchmarks/search_replay.py fits it. A feature that is not listed has no effect.
COEFFICIENTS: dict[str, float] = {
    "affm_fraction": -0.01,
    "anchors": -0.05,
    "apm=True": -0.02,
    "backbone.kernel=3": -0.05,
    "head.decoupled=True": 0.04,
    "large_box_fraction": -0.5,
    "log_backbone_fraction": 0.27,
    "log_box_side": 0.09,
    "log_finest_stride": -0.03,
    "log_head_depth": 0.1,
    "log_head_width": 0.11,
    "log_macs": 0.22,
    "log_neck_depth": -0.06,
    "log_neck_width": 0.02,
    "log_taper": 0.09,
    "neck.bottom_up=True": 0.06,
    "neck.convolution=ghost": -0.08,
    "neck.convolution=separable": -0.18,
    "neck.spp=True": 0.03,
    "pretrained": 0.64,
    "small_box_fraction": -0.61,
    "truncated": 0.01,
}
_OPTION_PATHS = (
    "family",
    "backbone.kernel",
    "apm",
    "activation",
    "neck.spp",
    "neck.bottom_up",
    "neck.convolution",
    "head.decoupled",
)
_SMALL_BOX_STRIDES, _LARGE_BOX_STRIDES = 2, 8  # a box's side, in the finest and in the coarsest stride
_MAX_IMAGE_COUNT = 2000
# For a pretrained detector, in place of the neck's and head's terms: those of `plain` (0.5), and the gain over it.
_DETECTOR_OFFSET = 1.0
_REFERENCE_MACS_PER_PIXEL = 5300  # those of `plain`
# The change in log mAP50-95 per log MACs per pixel, below and above the reference. The first is the gain from further
# samples. The second also offsets the coefficients, which overrate capacity because short trainings exaggerate it;
# see "Search quality" in docs/benchmarks.md.
_LIGHTER_SLOPE, _HEAVIER_SLOPE = -0.15, -0.7


class AccuracyPrior:
    def __init__(
        self,
        images: Sequence[ImageRecord],
        pretrained_families: Collection[FamilyName],
        predict_cost: Callable[[Architecture], Cost],
        coefficients: Mapping[str, float] = COEFFICIENTS,
    ) -> None:
        """images: the training split, which must have a box."""
        self._pretrained_families, self._predict_cost = pretrained_families, predict_cost
        self._coefficients = coefficients
        labeled = [image for image in images if len(image.boxes)]
        labeled = labeled[:: 1 + len(labeled) // _MAX_IMAGE_COUNT]
        # (N, 2): the square root of each box's area, as a fraction of its image's height and width.
        self._relative_sides = np.concatenate(
            [np.sqrt((image.boxes[:, 2:] - image.boxes[:, :2]).prod(1))[:, None] / image.size for image in labeled]
        )

    def compute_features(self, architecture: Architecture) -> dict[str, float]:
        """An option's indicator is named `PATH=VALUE`, and is present only if the architecture has that option."""
        neck, head, levels = architecture.neck, architecture.head, architecture.levels
        box_sides = (self._relative_sides * architecture.size).min(1).clip(1)  # letterboxed, in input pixels
        shared_features = {
            "log_macs": log(self._predict_cost(architecture).macs),
            "log_box_side": float(np.log(box_sides).mean()),
            "small_box_fraction": float((box_sides < _SMALL_BOX_STRIDES * levels[0]).mean()),
            "large_box_fraction": float((box_sides > _LARGE_BOX_STRIDES * levels[-1]).mean()),
            "pretrained": architecture.family in self._pretrained_families,
            **{f"{path}={architecture.get_value(path)}": 1 for path in _OPTION_PATHS},
        }
        if not (neck and head):
            return shared_features
        stage_fractions = [
            max(1, stage.depth) / full.depth * stage.width / full.width * stage.expansion
            for stage, full in zip(architecture.stages, Backbone(family=architecture.family).all_stages, strict=False)
        ]
        return shared_features | {
            "log_backbone_fraction": fmean(map(log, stage_fractions or [1])),
            "log_neck_width": log(neck.width),
            "log_neck_depth": log(neck.depth),
            "log_head_width": log(head.width or neck.width),
            "log_head_depth": log(head.depth),
            "log_taper": log(neck.taper),
            "log_finest_stride": log(head.levels[0]),
            "truncated": len(architecture.stages) < len(Backbone(family=architecture.family).all_stages),
            "anchors": head.anchors > 0,
            "affm_fraction": fmean([fusion == "affm" for fusion in architecture.fusions] or [0]),
        }

    def predict_score(self, architecture: Architecture) -> float:
        """Return the expected final log mAP50-95, up to a constant that depends on the dataset and training time."""
        features = self.compute_features(architecture)
        at_equal_samples = sum(self._coefficients.get(name, 0) * value for name, value in features.items())
        at_equal_samples += _DETECTOR_OFFSET * bool(architecture.detector)
        return at_equal_samples + self.predict_speed_effect(architecture)

    def predict_speed_effect(self, architecture: Architecture) -> float:
        """Return the change in log mAP50-95 from equal samples to equal time. A crop costs its MACs per pixel."""
        log_ratio = log(self._predict_cost(architecture).macs / prod(architecture.size) / _REFERENCE_MACS_PER_PIXEL)
        return log_ratio * (_HEAVIER_SLOPE if log_ratio > 0 else _LIGHTER_SLOPE)

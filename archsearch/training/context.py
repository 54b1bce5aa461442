"""The dataset, image cache, device and trainer that the training and evaluation jobs of a process share."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from math import inf, prod

import numpy as np
from torch import Tensor

from archsearch.data.augmentation import BatchSampler
from archsearch.data.dataset import Dataset, ImageRecord
from archsearch.data.image_cache import ImageCache, load_image
from archsearch.data.subsets import select_stratified_subset
from archsearch.evaluation.coco_map import CocoEvaluator
from archsearch.evaluation.torch_inference import run_detector
from archsearch.models.detector import Detector, recalibrate_batch_norm, restore_batch_norm
from archsearch.models.device import ComputeDevice, select_device
from archsearch.models.supernet import Supernet
from archsearch.schemas.dataset import Augmentation
from archsearch.schemas.scores import Score
from archsearch.space.architecture import Architecture
from archsearch.training.policy import TrainingPolicy
from archsearch.training.step import TrainingTask
from archsearch.training.teacher.distillation import Teacher
from archsearch.training.trainer import Trainer

TRIAL_CALIBRATION_BATCHES, FINAL_CALIBRATION_BATCHES = 3, 24  # for BatchNorm recalibration
_MAX_CALIBRATION_BATCH_SIZE, _MAX_CALIBRATION_PIXELS = 32, FINAL_CALIBRATION_BATCHES * 16 * 320 * 320
_RESTORATION_PIXELS = 32 * 256 * 256


class TrainingContext:
    def __init__(
        self,
        dataset: Dataset,
        longest_side: int,
        read_image: Callable[[ImageRecord], np.ndarray] = load_image,
        compute_device: ComputeDevice | None = None,
        model_labelled: Sequence[ImageRecord] = (),
        augmentation: Augmentation | None = None,
    ) -> None:
        self.augmentation = augmentation
        self.dataset, self.longest_side, self.compute_device = dataset, longest_side, compute_device or select_device()
        self.image_cache = ImageCache(longest_side, read_image)
        self.get_evaluator = cache(self._create_evaluator)
        self.set_model_labelled(model_labelled)

    def set_model_labelled(self, records: Sequence[ImageRecord]) -> None:
        """Train on `records` as well as on the training split."""
        self.model_labelled = records
        sampler = BatchSampler(
            self.dataset.get_split("train"), self.image_cache, records, self.dataset.classes, self.augmentation
        )
        self.trainer = Trainer(sampler, self.compute_device)
        self._get_calibration_batch = lru_cache(maxsize=8 * TRIAL_CALIBRATION_BATCHES)(self.trainer.sample_batch)

    def _create_evaluator(self, image_count: int) -> CocoEvaluator:
        return CocoEvaluator(
            select_stratified_subset(self.dataset.get_split("val"), image_count), self.dataset.classes, quick=True
        )

    def extract_subnet(self, supernet: Supernet, architecture: Architecture) -> Detector:
        """Copy the subnet to the compute device, with any missing anchor sizes fitted to the training boxes."""
        return supernet.extract_subnet(self.trainer.sampler.add_anchors(architecture)).to(self.compute_device.device)

    def recalibrate(
        self, detector: Detector, policy: TrainingPolicy, max_batches: int = TRIAL_CALIBRATION_BATCHES
    ) -> Detector:
        """Recalibrate BatchNorm in place, on batches that are identical for all detectors of the same input size.

        The batches are augmented training crops, because the weights were trained with their statistics.
        Letterboxed full images reduce mAP50 by up to 9 points.
        """
        size, config = detector.architecture.size, policy.get_config(inf)
        config = replace(
            config,
            batch_size=min(config.batch_size, _MAX_CALIBRATION_BATCH_SIZE),
            crop_size=policy.calibration_crop_size or config.crop_size,
        )
        batch_pixels = config.batch_size * prod(self.trainer.sampler.get_crop_size(size, config.crop_size))
        batch_count = min(max_batches, max(TRIAL_CALIBRATION_BATCHES, _MAX_CALIBRATION_PIXELS // batch_pixels))

        def run_batches(batch_size: int) -> None:
            batches = (
                self._get_calibration_batch(size, replace(config, batch_size=batch_size), index)
                for index in range(batch_count)
            )
            inputs = (self.trainer.loader.upload_crops(batch).get_inputs(detector) for batch in batches)
            with self.compute_device.autocast():
                recalibrate_batch_norm(detector, inputs, policy.get_frozen_layers(detector.architecture))

        self.compute_device.retry_with_smaller_batches(run_batches, config.batch_size)
        return detector

    def restore_batch_norm(self, detector: Detector, policy: TrainingPolicy) -> Detector:
        """Prepare an imported detector for training, in place, on a batch of training crops."""
        size, config = detector.architecture.size, policy.get_config(inf)
        crop_pixels = prod(self.trainer.sampler.get_crop_size(size, config.crop_size))
        config = replace(config, batch_size=max(4, _RESTORATION_PIXELS // crop_pixels))
        restore_batch_norm(
            detector, self.trainer.loader.upload_crops(self.trainer.sample_batch(size, config, 0)).images
        )
        return detector

    def score_detector(self, detector: Detector, evaluator: CocoEvaluator) -> Score:
        return evaluator(run_detector(detector, evaluator.images, self.image_cache, self.compute_device)).overall_score

    def score_subnet(
        self, supernet: Supernet, architecture: Architecture, policy: TrainingPolicy, image_count: int
    ) -> Score:
        """Extract the subnet, recalibrate its BatchNorm, and score it on `image_count` validation images."""
        detector = self.recalibrate(self.extract_subnet(supernet, architecture), policy)
        return self.score_detector(detector, self.get_evaluator(image_count))

    def create_task(self, detector: Detector, policy: TrainingPolicy, teacher: Teacher | None = None) -> TrainingTask:
        """Return a task that trains `detector` in place and records its validation curve."""

        def score_weights(ema_weights: Mapping[str, Tensor], image_count: int) -> Score:
            (ema_detector := copy.deepcopy(detector)).load_state_dict(ema_weights, strict=False)
            return self.score_detector(self.recalibrate(ema_detector, policy), self.get_evaluator(image_count))

        return TrainingTask(
            detector,
            frozen_layers=policy.get_frozen_layers(detector.architecture),
            teacher=teacher,
            score_weights=score_weights,
        )

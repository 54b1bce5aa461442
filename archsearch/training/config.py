"""Training hyperparameters, and the schedules of learning rate, weight decay and augmentation."""

from dataclasses import dataclass, field
from math import cos, inf, pi

from archsearch.data.augmentation import AugmentationConfig

# Regularization against overfitting a small dataset. An epoch is one training sample per image.
_AUGMENTATION_START_EPOCH, _AUGMENTATION_END_EPOCH = 20, 80  # the strength increases linearly between them
_DECAY_EPOCHS, _BACKBONE_DECAY_EPOCHS = 28, 70  # the time constant of weight decay
_MIN_EPOCH_SIZE = 400  # images; with shorter epochs, weight decay would dominate the gradient updates


@dataclass(frozen=True)
class TrainingConfig:
    """Training ends after `seconds` or `steps`, whichever is reached first."""

    seconds: float = inf
    steps: float = inf
    learning_rate: float = 5e-3  # peak
    backbone_learning_rate: float = 5e-4  # peak
    scales_backbone_rate: bool = True  # whether that rate is multiplied by the relative RMS of the backbone's weights
    prediction_lr_scale: float = 1  # of the prediction layers, relative to `learning_rate`
    uses_muon: bool = True  # for the hidden convolutions of neck and head; all other tensors use Adam
    uses_muon_in_backbone: bool = False  # more accurate from scratch or from COCO, but not from ImageNet weights
    weight_decay: float = 0.05  # the minimum; see `get_weight_decay`
    decay_time_scale: float = 1  # multiplies the time constant of weight decay
    decoupled_decay: bool = True  # AdamW if true, otherwise Adam with L2 regularization
    warmup_fraction: float = 0.04  # the progress at which the warmup ends
    hold_fraction: float = 0.3  # the progress at which the learning rate starts to decay
    final_lr_scale: float = 0.02  # relative to the peak
    uses_cosine_decay: bool = False  # otherwise the decay is linear
    batch_size: int = 16
    crop_size: int = 256  # pixels; see `BatchSampler.get_crop_size`
    ema_fraction: float = 0.1  # the EMA's time constant, as a fraction of the completed steps
    augmentation: AugmentationConfig = field(default_factory=AugmentationConfig)
    is_regularized: bool = True  # whether augmentation and weight decay increase for small datasets
    seed: int = 0

    def get_progress(self, seconds: float, steps: int, startup_seconds: float = 0) -> float:
        """The schedule spans the time after start-up, which is extended to at least half of `self.seconds`."""
        duration = max(self.seconds - startup_seconds, self.seconds / 2)
        return max((seconds - startup_seconds) / duration if duration > 0 else 1, steps / self.steps)

    def get_augmentation(self, step: int, image_count: int) -> AugmentationConfig:
        epoch = step * self.batch_size / image_count
        strength = min(1, (epoch - _AUGMENTATION_START_EPOCH) / (_AUGMENTATION_END_EPOCH - _AUGMENTATION_START_EPOCH))
        return (
            self.augmentation.increase_strength(strength) if self.is_regularized and strength > 0 else self.augmentation
        )

    def get_weight_decay(self, peak_lr: float, image_count: int, is_backbone: bool) -> float:
        """Return the weight decay whose time constant, `1 / (peak_lr · decay)` steps, is a fixed number of epochs."""
        epochs = _BACKBONE_DECAY_EPOCHS if is_backbone else _DECAY_EPOCHS
        steps = self.decay_time_scale * epochs * max(image_count, _MIN_EPOCH_SIZE) / self.batch_size
        return max(self.weight_decay, 1 / (peak_lr * steps)) if self.is_regularized and peak_lr else self.weight_decay

    def get_lr_scale(self, progress: float) -> float:
        """Return the learning rate at `progress` (0 to 1), as a fraction of its peak."""
        warmup_scale = min(1, 0.05 + progress / self.warmup_fraction) if self.warmup_fraction else 1
        decay = max(0, progress - self.hold_fraction) / (1 - self.hold_fraction)
        return warmup_scale * (
            1 - (1 - self.final_lr_scale) * ((1 - cos(pi * decay)) / 2 if self.uses_cosine_decay else decay)
        )

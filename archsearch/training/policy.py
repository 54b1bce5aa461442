"""The initial weights, frozen layers and hyperparameters of a backbone family."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path

from torch import Tensor

from archsearch.errors import WeightsUnavailableError
from archsearch.models.detector import Detector
from archsearch.models.pretrained import convert_backbone_weights, load_imagenet_model
from archsearch.space.architecture import SIZE_STEP, Architecture, Backbone
from archsearch.space.families import FamilyName, get_family, is_detector_family
from archsearch.space.network import find_backbone_layers
from archsearch.training.config import TrainingConfig
from archsearch.training.teacher.distillation import Teacher

Weights = dict[str, Tensor]
_MAX_FROZEN_STRIDE = 4
_FROZEN_DETECTOR_STAGES = 1
# Below either limit, twice as many steps improve accuracy more than twice the batch size.
_SHORT_RUN_SECONDS, _SHORT_RUN_STEPS = 150, 1000
# The length of a CPU training for which a pretrained detector's recipe is tuned, and the largest crop of a longer one.
_REFERENCE_SECONDS, _REFERENCE_STEPS, _MAX_CROP_SIZE = 600, 1200, 384


def _scale_to_length(config: TrainingConfig, length: float) -> TrainingConfig:
    """Adapt `config` to a training `length` times as long, which would otherwise overwrite the pretrained weights."""
    return replace(
        config,
        learning_rate=config.learning_rate / length**0.25,
        backbone_learning_rate=config.backbone_learning_rate / length**0.25,
        decay_time_scale=length,
        crop_size=min(_MAX_CROP_SIZE, SIZE_STEP * round(config.crop_size * length ** (1 / 6) / SIZE_STEP)),
    )


@dataclass(frozen=True)
class TrainingPolicy:
    pretrained: bool
    frozen_stages: int  # the number of leading backbone stages; if positive, the stem is also frozen
    on_gpu: bool
    seed: int
    preset: TrainingConfig | None = None  # replaces the default hyperparameters
    frozen_backbone: bool = False  # freezes all stages
    is_detector: bool = False  # whether the family is a pretrained detector, whose stages are its strides
    calibration_crop_size: int | None = None  # the crop size of the training, if it is not that of `get_config(inf)`

    @classmethod
    def for_architectures(
        cls, architectures: Sequence[Architecture], pretrained: bool, on_gpu: bool, seed: int
    ) -> "TrainingPolicy":
        """Create the policy for `architectures` of one family.

        On a CPU, pretrained stages up to `_MAX_FROZEN_STRIDE` are frozen if all `architectures` have them at full
        size. These stages take the most training time and gain the least accuracy.
        """
        family = architectures[0].family
        if is_detector_family(family):
            return cls(
                pretrained, _FROZEN_DETECTOR_STAGES if pretrained and not on_gpu else 0, on_gpu, seed, is_detector=True
            )
        early_stages = tuple(
            stage
            for index, stage in enumerate(Backbone(family=family).all_stages)
            if get_family(family).get_stride(index) <= _MAX_FROZEN_STRIDE
        )
        is_full_size = all(architecture.stages[: len(early_stages)] == early_stages for architecture in architectures)
        return cls(pretrained, len(early_stages) if pretrained and is_full_size and not on_gpu else 0, on_gpu, seed)

    def get_frozen_layers(self, architecture: Architecture) -> frozenset[str]:
        if network := architecture.network:
            max_stride = self.frozen_stages and 2**self.frozen_stages
            return find_backbone_layers(network, inf if self.frozen_backbone else max_stride)
        stages = get_family(architecture.family).stages[: None if self.frozen_backbone else self.frozen_stages]
        names = [
            f"stage{index}_{suffix}"
            for index, stage in enumerate(stages)
            for suffix in (*range(len(stage.blocks)), "mix")
        ]
        return frozenset(["stem", *names] if names or self.frozen_backbone else [])

    def get_config(self, seconds: float, steps: float = inf) -> TrainingConfig:
        if self.preset:
            return replace(self.preset, seconds=seconds, steps=steps)
        batch_size = 8 if seconds < _SHORT_RUN_SECONDS or steps < _SHORT_RUN_STEPS else 16
        config = TrainingConfig(seconds=seconds, steps=steps, seed=self.seed, batch_size=batch_size)
        if not self.pretrained:
            config = replace(
                config,
                learning_rate=8e-3,
                backbone_learning_rate=8e-3,
                scales_backbone_rate=False,
                uses_muon_in_backbone=True,
                crop_size=192,
            )
        elif self.is_detector:
            config = replace(
                config,
                learning_rate=1e-3,
                backbone_learning_rate=1e-3,
                prediction_lr_scale=5,
                scales_backbone_rate=False,
                uses_muon_in_backbone=True,
                batch_size=8,
            )
            if 1 < (length := min(seconds / _REFERENCE_SECONDS, steps / _REFERENCE_STEPS)) < inf:
                config = _scale_to_length(config, length)
        return replace(config, batch_size=32, crop_size=_MAX_CROP_SIZE) if self.on_gpu else config

    def create_teacher(self, detector: Detector | None) -> Teacher | None:
        # A backbone that is trained from scratch needs a much stronger feature distillation loss.
        return Teacher(detector, feature_weight=2 if self.pretrained else 24) if detector else None


def load_imagenet_weights(
    families: Iterable[FamilyName], directory: Path | None
) -> tuple[dict[FamilyName, Weights], dict[FamilyName, str]]:
    """Return the loaded weights and the error messages, by family. Families without ImageNet weights are skipped."""
    weights, errors = {}, {}
    for family in families:
        try:
            if get_family(family).weights:
                weights[family] = convert_backbone_weights(family, load_imagenet_model(family, directory))
        except WeightsUnavailableError as error:
            errors[family] = str(error)
    return weights, errors


def create_missing_weights_error(
    reasons: Iterable[str], directory_option: str, scratch_option: str
) -> WeightsUnavailableError:
    return WeightsUnavailableError(
        f"no ImageNet weights: {'; '.join(reasons)}. Connect to huggingface.co once, or save each "
        f"timm/NAME's model.safetensors as NAME.safetensors in a directory and pass {directory_option}, "
        f"or train from scratch with {scratch_option}, which is much less accurate"
    )

"""The start of a training that prunes a pretrained detector or replaces its activation, a part in each round."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, inf
from pathlib import Path

import numpy as np

from archsearch.errors import InputError
from archsearch.latency.predictor import LatencyPredictor
from archsearch.models.channel_groups import ChannelGroups
from archsearch.models.detector import Detector
from archsearch.schemas.metrics import MetricsCallback
from archsearch.space.architecture import Architecture
from archsearch.space.cost import Cost
from archsearch.space.network import SMOOTH_ACTIVATIONS
from archsearch.storage.checkpoints import FileCheckpoint
from archsearch.training.compression.pruning import CHANNEL_STEP, prune_detector
from archsearch.training.config import TrainingConfig
from archsearch.training.context import TrainingContext
from archsearch.training.hooks import TrainerHooks
from archsearch.training.policy import TrainingPolicy
from archsearch.training.state import TrainingState
from archsearch.training.step import TrainingTask
from archsearch.workflow.trained_weights import load_trained_detector, save_trained_weights

_ROUND_FRACTIONS = (0.1, 0.05, 0.05, 0.05, 0.05, 0.05)  # of the training; each is followed by a part of the change
COMPRESSION_FRACTION = sum(_ROUND_FRACTIONS)
_IMPORTANCE_BATCH_COUNT, _SEED_OFFSET = 6, 400


def needs_compression(architecture: Architecture) -> bool:
    options = architecture.detector
    return bool(options and (options.prune or options.activation != "original"))


def get_uncompressed(architecture: Architecture) -> Architecture:
    """Return the architecture that the pretrained weights are for."""
    if not needs_compression(architecture):
        return architecture
    return architecture.with_detector_options(prune=0, activation="original")


def require_prunable(architecture: Architecture, predictor: LatencyPredictor) -> None:
    if not (architecture.detector and architecture.detector.prune and architecture.network):
        return
    groups = ChannelGroups(architecture.network)
    narrowest = groups.remove_units(np.concatenate([units[CHANNEL_STEP:] for units in groups.groups]))
    min_ms, full_ms = (
        predictor.predict_cost(architecture.with_detector_options(network=network, prune=0)).latency_ms
        for network in (narrowest, architecture.network)
    )
    if architecture.detector.prune > (max_fraction := 1 - min_ms / full_ms):
        raise InputError(
            f"prune: at most {max_fraction:.0%} of the latency of {architecture.family} can be pruned on "
            f"{predictor.profile.device.name}, not {architecture.detector.prune:.0%}; lower it, or the input size"
        )


@dataclass(frozen=True)
class Compression:
    """It stores the detector after each round, so that it resumes."""

    architecture: Architecture  # with the requested changes
    context: TrainingContext
    predictor: LatencyPredictor
    policy: TrainingPolicy
    config: TrainingConfig  # of the whole training
    checkpoint_path: Path

    def _get_path(self, name: str) -> Path:
        return self.checkpoint_path.with_stem(f"{self.checkpoint_path.stem}-{name}")

    def run_rounds(
        self, detector: Detector, on_progress: Callable[[float], None], on_metrics: MetricsCallback
    ) -> tuple[Detector, TrainingState]:
        state, device = TrainingState(), self.context.compute_device.device
        for index in range(len(_ROUND_FRACTIONS)):
            if not (path := self._get_path(f"compressed-{index}")).exists():
                state = state.concatenate(self._train_round(detector.to(device), index, state, on_progress, on_metrics))
                detector = self._compress(detector, index)
                save_trained_weights(path, detector.architecture, detector.state_dict(), state)
            detector, state = load_trained_detector(path, self.architecture.size, detector.class_count)
        return detector.to(device), state

    def _train_round(
        self,
        detector: Detector,
        index: int,
        prior_state: TrainingState,
        on_progress: Callable[[float], None],
        on_metrics: MetricsCallback,
    ) -> TrainingState:
        config, fraction, start = self.config, _ROUND_FRACTIONS[index], sum(_ROUND_FRACTIONS[:index])
        config = replace(
            config,
            seconds=fraction * config.seconds,
            steps=ceil(fraction * config.steps) if config.steps < inf else inf,
            warmup_fraction=0.2,
            final_lr_scale=1,
            seed=config.seed + _SEED_OFFSET + index,
        )
        hooks = TrainerHooks(
            lambda progress: on_progress((start + fraction * progress) / COMPRESSION_FRACTION),
            FileCheckpoint(self._get_path(f"round-{index}")),
            on_metrics=lambda row: on_metrics(row.continue_from(prior_state.metrics)),
        )
        task = TrainingTask(detector, frozen_layers=self.policy.get_frozen_layers(detector.architecture))
        return self.context.trainer.train(task, config, hooks)

    def _compress(self, detector: Detector, index: int) -> Detector:
        options, original = self.architecture.detector, get_uncompressed(self.architecture).network
        network = detector.architecture.network
        assert options and original and network
        fraction, trainer = (index + 1) / len(_ROUND_FRACTIONS), self.context.trainer
        if options.activation != "original":
            names = [layer.name for layer in original.layers if layer.activation in SMOOTH_ACTIVATIONS]
            network = network.replace_activations(names[: ceil(fraction * len(names))])
            weights, architecture = detector.state_dict(), detector.architecture.with_detector_options(network=network)
            (detector := Detector(architecture, detector.class_count)).load_state_dict(weights)
        if not options.prune:
            return detector

        def predict_final_cost(architecture: Architecture) -> Cost:
            return self.predictor.predict_cost(
                architecture.with_detector_options(activation=options.activation, prune=0)
            )

        def predict_ms(architecture: Architecture) -> float:
            """The upper bound must shrink by the same fraction, because the input size was chosen for that."""
            cost = predict_final_cost(architecture)
            return max(cost.latency_ms, cost.latency_upper_ms * full_cost.latency_ms / full_cost.latency_upper_ms)

        full_cost = predict_final_cost(self.architecture)
        config = replace(self.config, seed=self.config.seed + 2 * _SEED_OFFSET + index)
        batches = (trainer.sample_batch(self.architecture.size, config, n) for n in range(_IMPORTANCE_BATCH_COUNT))
        target_ms = full_cost.latency_ms * (1 - options.prune) ** fraction
        return prune_detector(
            detector.to(trainer.compute_device.device), trainer.loader, batches, predict_ms, target_ms
        )

"""The fine-tuning sequence of `run`, `train`, `export` and `ablate`: initialize, schedule, train, export, score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import NamedTuple, Self

from archsearch.execution.executor import Executor, TrainingJob
from archsearch.execution.jobs import DetectorTraining, TrainingResult
from archsearch.export.weights import load_detector
from archsearch.models.detector import Detector
from archsearch.schemas.metrics import MetricsCallback, ignore_metrics
from archsearch.schemas.results import ModelCard
from archsearch.schemas.watcher import Watcher
from archsearch.space.architecture import Architecture
from archsearch.storage.bundles import CHECKPOINT_DIRECTORY
from archsearch.storage.checkpoints import FileCheckpoint
from archsearch.storage.metrics_table import MetricsLog
from archsearch.training.context import FINAL_CALIBRATION_BATCHES, TrainingContext
from archsearch.training.phases import TrainingPhase
from archsearch.training.policy import TrainingPolicy
from archsearch.training.state import TrainingState
from archsearch.utils.filesystem import remove_path
from archsearch.workflow.export.bundle_exporter import BundleExporter, BundleOutput
from archsearch.workflow.supernets import SupernetStore
from archsearch.workflow.trained_weights import load_trained_detector


@dataclass(frozen=True)
class FineTuningRequest:
    detector: Detector  # trained in place
    policy: TrainingPolicy
    prior_state: TrainingState = field(default_factory=TrainingState)  # of the trained weights that it starts from
    teacher: Detector | None = None
    phases: Sequence[TrainingPhase] = ()  # without any, the weights stay as they are
    checkpoint_path: Path = Path()  # of the first phase; needed only with phases
    output: BundleOutput | None = None  # without it, no bundle is exported and no validation curve is recorded
    name: str = "model"  # in metrics.csv

    def get_phase_policy(self, phase_index: int) -> TrainingPolicy:
        phase = self.phases[phase_index]
        return replace(self.policy, frozen_backbone=phase.frozen_backbone, calibration_crop_size=phase.config.crop_size)

    def schedule_training(
        self,
        checkpoint_path: Path,
        seconds: float,
        steps: float = inf,
        *,
        seed_offset: int = 0,
        fixed_steps: int | None = None,
    ) -> Self:
        """Return the request with one phase of the policy's schedule.

        fixed_steps: replaces the limits, but not the batch size that they imply.
        """
        config = replace(self.policy.get_config(seconds, steps), seed=self.policy.seed + seed_offset)
        phase = TrainingPhase(1, False, replace(config, seconds=inf, steps=fixed_steps) if fixed_steps else config)
        return replace(self, phases=[phase], checkpoint_path=checkpoint_path)


def initialize_from_trial(
    supernets: SupernetStore,
    architecture: Architecture,
    round_number: int,
    output: BundleOutput | None = None,
    *,
    trained_weights: Path | None = None,
    donors: Sequence[Path] = (),
    teacher_bundle: Path | None = None,
) -> FineTuningRequest:
    """Start from `trained_weights`, or else from the supernet and the layers of `donors`.

    trained_weights: a bundle or a rung's file, which has that architecture at any input size.
    teacher_bundle: distills a request with an `output`, unless the run's stored teacher does.
    """
    policy = supernets.get_policy(architecture.family)
    teacher = supernets.teacher_store.load_detector(supernets.on_gpu) if output else None
    teacher = teacher or (load_detector(teacher_bundle, supernets.class_count) if teacher_bundle else None)
    output = output and replace(output, teacher=supernets.teacher_store.read_card())
    if trained_weights is None:
        detector = supernets.load_subnet(architecture, round_number, donors)
        # An ablation has no output. Both sides of its pairs need the same weights, so it keeps the supernet's.
        detector = (supernets.select_initial_weights(detector) if output else detector).cpu()
        return FineTuningRequest(detector, policy, teacher=teacher, output=output)
    detector, state = load_trained_detector(trained_weights, architecture.size, supernets.class_count)
    return FineTuningRequest(detector, policy, state, teacher, output=output)


class FineTuningResult(NamedTuple):
    state: TrainingState
    card: ModelCard | None


@dataclass(frozen=True)
class FineTuner:
    context: TrainingContext
    executor: Executor[TrainingContext]
    exporter: BundleExporter

    def run_requests(
        self,
        requests: Sequence[FineTuningRequest],
        on_progress: Callable[[float], None],
        on_metrics: MetricsCallback = ignore_metrics,
    ) -> list[FineTuningResult]:
        """Train the requests in parallel, then export and score each. All must have the same phase fractions."""
        states, completed_fraction = [request.prior_state for request in requests], 0.0
        for index, phase in enumerate(requests[0].phases if requests else ()):

            def report_progress(
                progress: float, start: float = completed_fraction, span: float = phase.fraction
            ) -> None:
                on_progress(start + span * progress)

            jobs = [_create_job(r, index, state, on_metrics) for r, state in zip(requests, states, strict=True)]
            results = self.executor.run_trainings(jobs, report_progress)
            for request, (weights, _) in zip(requests, results, strict=True):
                request.detector.load_state_dict(weights)
            states = [state.concatenate(new_state) for state, (_, new_state) in zip(states, results, strict=True)]
            completed_fraction += phase.fraction
        return [self._finalize_model(request, state) for request, state in zip(requests, states, strict=True)]

    def _finalize_model(self, request: FineTuningRequest, state: TrainingState) -> FineTuningResult:
        detector = request.detector.to(self.context.compute_device.device)
        if request.phases:
            self.context.recalibrate(detector, request.get_phase_policy(-1), FINAL_CALIBRATION_BATCHES)
        output = request.output
        return FineTuningResult(state, self.exporter.export_bundle(detector, state, output) if output else None)

    def create_bundle(self, request: FineTuningRequest, watcher: Watcher) -> ModelCard:
        """Run one request that has an output, and then remove the checkpoints in its directory."""
        assert request.output
        metrics_log = MetricsLog(request.output.directory, watcher.record_metrics)
        [(state, card)] = self.run_requests([request], watcher.advance, metrics_log.append_row)
        assert card
        remove_path(request.output.directory / CHECKPOINT_DIRECTORY)
        watcher.end(f"{state}; " * bool(request.phases) + f"validation mAP50 {100 * card.val.map50:.1f}")
        return card

    def subtract_export_time(self, seconds: float, architecture: Architecture) -> float:
        """Return the part of `seconds` that remains for training, which is at least half."""
        return max(seconds / 2, seconds - self.exporter.estimate_seconds(architecture))


def _create_job(
    request: FineTuningRequest, phase_index: int, prior_state: TrainingState, on_metrics: MetricsCallback
) -> TrainingJob[TrainingContext, TrainingResult]:
    phase, path = request.phases[phase_index], request.checkpoint_path
    policy = request.get_phase_policy(phase_index)
    training = DetectorTraining(
        request.detector, policy, phase.config, request.teacher, bool(request.output), request.name
    )
    checkpoint = FileCheckpoint(path.with_stem(f"{path.stem}-{phase_index}") if phase_index else path)
    return TrainingJob(training, checkpoint, lambda row: on_metrics(row.continue_from(prior_state.metrics)))

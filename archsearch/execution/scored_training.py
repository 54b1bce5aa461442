"""The job of a rung and of a point of the trade-off curve: train a detector, and score it with an interval."""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

from archsearch.errors import TrainingError
from archsearch.evaluation.coco_map import CocoEvaluator
from archsearch.evaluation.matches import bootstrap_map, compute_intervals
from archsearch.evaluation.torch_inference import run_detector
from archsearch.execution.jobs import DetectorTraining
from archsearch.models.detector import Detector
from archsearch.schemas.search_results import ValidationScore
from archsearch.search.halving import JobCost
from archsearch.training.config import TrainingConfig
from archsearch.training.context import TrainingContext
from archsearch.training.hooks import TrainerHooks
from archsearch.training.policy import TrainingPolicy, Weights
from archsearch.training.state import TrainingState

CALIBRATION_BATCHES = 6


class ScoredResult(NamedTuple):
    weights: Weights  # the EMA's, with recalibrated BatchNorm statistics
    state: TrainingState
    score: ValidationScore
    cost: JobCost  # as measured on the worker


@dataclass(frozen=True)
class ScoredTraining:
    detector: Detector
    policy: TrainingPolicy
    config: TrainingConfig | None  # None only recalibrates BatchNorm
    image_count: int
    name: str  # in metrics.csv
    recalibrates: bool = True  # False for a finished model at its own input size

    def __call__(self, context: TrainingContext, hooks: TrainerHooks) -> ScoredResult | str:
        """Return the error message if training diverges, which only disqualifies this detector."""
        try:
            return self._train_and_score(context, hooks)
        except TrainingError as error:
            return str(error)

    def _train_and_score(self, context: TrainingContext, hooks: TrainerHooks) -> ScoredResult:
        start_time, (state, sample_seconds) = time.monotonic(), self._train_detector(context, hooks)
        detector = self.detector.to(context.compute_device.device)
        if self.recalibrates:
            context.recalibrate(detector, self.policy, CALIBRATION_BATCHES)
        scoring_time, images = time.monotonic(), context.get_evaluator(self.image_count).images
        detections = run_detector(detector, images, context.image_cache, context.compute_device)
        result = CocoEvaluator(images, context.dataset.classes).evaluate(detections)
        image_seconds = (time.monotonic() - scoring_time) / len(images)
        interval = compute_intervals(bootstrap_map(result.matches))[1]
        fixed_seconds = time.monotonic() - start_time - state.pictures * sample_seconds - len(images) * image_seconds
        return ScoredResult(
            {name: tensor.detach().cpu() for name, tensor in detector.state_dict().items()},
            state,
            ValidationScore(**dict(result.scores.overall_score), interval=interval),
            JobCost(sample_seconds, image_seconds, max(0, fixed_seconds)),
        )

    def _train_detector(self, context: TrainingContext, hooks: TrainerHooks) -> tuple[TrainingState, float]:
        """Return the state and the seconds per sample, without the start-up before the first step if possible."""
        if not self.config:
            return TrainingState(), 0
        reports: list[tuple[float, float]] = []  # the time and progress of the first and the latest

        def report_progress(progress: float) -> None:
            reports[1:] = [(time.monotonic(), progress)]
            hooks.on_progress(progress)

        training = DetectorTraining(self.detector, self.policy, self.config, records_curve=False, name=self.name)
        weights, state = training(context, replace(hooks, on_progress=report_progress))
        self.detector.load_state_dict(weights)
        seconds = state.seconds
        if reports and (span := reports[-1][1] - reports[0][1]) > 0:
            seconds = (reports[-1][0] - reports[0][0]) / span
        return state, seconds / state.pictures

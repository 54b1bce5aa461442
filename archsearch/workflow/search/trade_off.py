"""The trade-off curve: the best model's weights, fine-tuned and scored at the input sizes of other budgets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from math import ceil, inf, prod

from archsearch.execution.executor import Executor, QueuedJob, TrainingJob
from archsearch.execution.scored_training import CALIBRATION_BATCHES, ScoredResult, ScoredTraining
from archsearch.schemas.results import ModelCard
from archsearch.schemas.search_results import TradeOffCurve, TradeOffPoint
from archsearch.search.halving import MAX_IMAGE_COUNT
from archsearch.space.architecture import Architecture
from archsearch.space.search_space import load_architecture
from archsearch.storage.checkpoints import FileCheckpoint
from archsearch.training.config import TrainingConfig
from archsearch.training.context import TrainingContext
from archsearch.training.policy import TrainingPolicy
from archsearch.workflow.search.speed import estimate_calibration_seconds
from archsearch.workflow.search.stage_weights import TRADE_OFF_POINT_WEIGHT
from archsearch.workflow.supernets import SupernetStore
from archsearch.workflow.time_budget import Stage, StageAllocation, TimeBudget
from archsearch.workflow.trained_weights import load_trained_detector

_TITLE = "Measure the trade-off curve"
_OTHER_BUDGET_FACTORS = (0.5, 2)
_MIN_WEIGHT = 0.01  # a curve of one point trains nothing, but a stage's weight must be positive
_MIN_TRAINING_SAMPLES = 200  # with time for fewer, BatchNorm is only recalibrated
_LEARNING_RATE_SCALE = 0.2  # a brief training at the full rate would undo the final decay
_SCORING_FRACTION, _MIN_IMAGE_COUNT = 0.03, 32  # of the run's time, for all points
_INTERVAL_SECONDS = 1  # of bootstrapping one point
_SEED_OFFSET = 300


def select_best_within_budgets(points: Sequence[TradeOffPoint], budget_ms: float) -> list[TradeOffPoint]:
    """Give a budget above the run's `budget_ms` the run's own model, if that is more accurate: it fits there too."""
    if len(points) < 2 or points[-2].budget_ms != budget_ms or points[-1].score.map50_95 >= points[-2].score.map50_95:
        return list(points)
    return [*points[:-1], points[-2].model_copy(update={"budget_ms": points[-1].budget_ms})]


class TradeOffMeasurement:
    """Its progress is `RunState.trade_off_points`, which is stored after each point."""

    def __init__(self, supernets: SupernetStore, executor: Executor[TrainingContext], run_seconds: float) -> None:
        self._supernets, self._executor, self._directory = supernets, executor, supernets.run_directory
        self._solver, self._speed = supernets.candidates.solver, supernets.run_directory.state.speed
        self._image_count = min(len(supernets.context.dataset.get_split("val")), MAX_IMAGE_COUNT)
        if self._speed:
            count = _SCORING_FRACTION * run_seconds / (1 + sum(_OTHER_BUDGET_FACTORS)) / self._speed.image_seconds
            self._image_count = min(self._image_count, max(_MIN_IMAGE_COUNT, round(count)))

    def _select_sizes(self, architecture: Architecture) -> dict[float, tuple[int, int]]:
        """Return the input size by budget in ms, without duplicates. The run's own budget has the model's own size."""
        budget_ms, area = self._solver.budget_ms, prod(architecture.size)
        sizes = {budget_ms: architecture.size}
        for factor in _OTHER_BUDGET_FACTORS:
            resized = self._solver.fit_other_budget(architecture, factor * budget_ms)
            if resized and (prod(resized.size) - area) * (factor - 1) > 0:
                sizes[factor * budget_ms] = resized.size
        return sizes

    def plan_stage(self, architecture: Architecture) -> Stage:
        """architecture: that of the expected winner."""
        sizes, seconds = self._select_sizes(architecture).values(), self._executor.startup_seconds
        if speed := self._speed:
            pass_count = sum(map(prod, sizes)) / prod(architecture.size)
            seconds += pass_count * self._image_count * speed.image_seconds + len(sizes) * _INTERVAL_SECONDS
            seconds += (len(sizes) - 1) * estimate_calibration_seconds(self._supernets, CALIBRATION_BATCHES)
        return Stage(_TITLE, max(_MIN_WEIGHT, TRADE_OFF_POINT_WEIGHT * (len(sizes) - 1)), overhead_seconds=seconds)

    def measure_curve(self, cards: Mapping[str, ModelCard], time_budget: TimeBudget) -> TradeOffCurve:
        """Run the stage if it is pending, for the most accurate of the published finalists."""
        name = max(cards, key=lambda name: cards[name].val.map50_95)
        if time_budget.is_pending(_TITLE):
            time_budget.run_stages([_TITLE], partial(self._measure_points, name, cards[name]))
        points = select_best_within_budgets(self._directory.state.trade_off_points, self._solver.budget_ms)
        return TradeOffCurve(finalist=name, image_count=self._image_count, points=points)

    def _measure_points(self, name: str, card: ModelCard, allocation: StageAllocation) -> str:
        architecture = load_architecture(self._directory.model_directory / name)
        sizes, policy = self._select_sizes(architecture), self._supernets.get_policy(card.family)
        config = self._create_config(policy, card, allocation, len(sizes) - 1) if len(sizes) > 1 else None
        finished = {point.size for point in self._directory.state.trade_off_points}
        # The trainings are first, so that parallel workers start on them.
        pending = [(budget_ms, size) for budget_ms, size in reversed(sizes.items()) if size not in finished]
        jobs = (self._create_job(name, card, policy, config, allocation, *point) for point in pending)

        def report_progress(job_progress: float) -> None:
            allocation.on_progress((len(self._directory.state.trade_off_points) + job_progress) / len(sizes))

        if pending:
            self._executor.run_batches([jobs], min(len(pending), self._executor.get_worker_count()), report_progress)
        points = self._directory.state.trade_off_points
        return "; ".join(f"mAP50-95 {100 * p.score.map50_95:.1f} at {p.latency_ms:.1f} ms" for p in points)

    def _create_config(
        self, policy: TrainingPolicy, card: ModelCard, allocation: StageAllocation, training_count: int
    ) -> TrainingConfig | None:
        """Return the configuration of each of `training_count` trainings, or None if they would be too short."""
        seconds = allocation.seconds / ceil(training_count / self._executor.get_worker_count())
        config = policy.get_config(seconds, allocation.count / training_count)
        samples = config.steps * config.batch_size
        if seconds < inf:
            samples = seconds * card.training_pictures / max(1, card.training_seconds)
        if samples < _MIN_TRAINING_SAMPLES:
            return None
        return replace(
            config,
            learning_rate=_LEARNING_RATE_SCALE * config.learning_rate,
            backbone_learning_rate=_LEARNING_RATE_SCALE * config.backbone_learning_rate,
            seed=policy.seed + _SEED_OFFSET,
        )

    def _create_job(
        self,
        name: str,
        card: ModelCard,
        policy: TrainingPolicy,
        config: TrainingConfig | None,
        allocation: StageAllocation,
        budget_ms: float,
        size: tuple[int, int],
    ) -> QueuedJob[TrainingContext, ScoredResult | str]:
        directory, is_resized = self._directory, size != card.size
        detector, _ = load_trained_detector(directory.model_directory / name, size, self._supernets.class_count)
        title = f"{name} at {size[0]}x{size[1]}" + f" extension {directory.state.extensions}" * bool(
            directory.state.extensions
        )
        training = ScoredTraining(
            detector, policy, config if is_resized else None, self._image_count, title, is_resized
        )
        cost = self._solver.predict_cost(detector.architecture)

        def store_point(result: ScoredResult | str) -> None:
            if isinstance(result, str):  # a diverged training has no point
                return
            point = TradeOffPoint(
                budget_ms=budget_ms,
                size=size,
                latency_ms=cost.latency_ms,
                latency_upper_ms=cost.latency_upper_ms,
                train_seconds=round(card.training_seconds + result.state.seconds, 1),
                score=result.score,
            )
            points = sorted([*directory.state.trade_off_points, point], key=lambda point: point.budget_ms)
            directory.update_state(trade_off_points=tuple(points))

        checkpoint = FileCheckpoint(directory.scratch_directory / f"{title}.safetensors")
        return QueuedJob(TrainingJob(training, checkpoint, allocation.on_metrics), store_point)

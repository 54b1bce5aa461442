"""Dividing a run's time among its stages.

Each stage gets its fraction of the time that remains when it starts, so a delay is spread over the later stages.
"""

import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import inf
from typing import Literal

from archsearch.schemas.metrics import MetricsCallback
from archsearch.schemas.watcher import Watcher
from archsearch.storage.metrics_table import MetricsLog
from archsearch.storage.run_directory import RunDirectory

_STATE_SAVE_SECONDS = 10
_MAX_OVERHEAD_FRACTION = 0.9  # of the remaining time, reserved for the stages' `overhead_seconds` and the report
_REPORT_SECONDS = 3


@dataclass(frozen=True)
class RunLimits:
    """A run is limited by time, or else by its total steps and trials."""

    seconds: float
    steps: int | None = None
    trials: int | None = None


@dataclass(frozen=True)
class Stage:
    title: str  # also its key in state.json
    weight: float
    unit: Literal["steps", "trials"] = "steps"
    overhead_seconds: float = 0  # needed after its allocation, however short that is
    max_seconds: float = inf


@dataclass(frozen=True)
class StageAllocation:
    """A stage's time, or else its number of steps or trials. The other is infinite."""

    seconds: float
    count: float
    get_progress: Callable[[], float]  # the elapsed fraction of `seconds`, which may exceed 1
    on_progress: Callable[[float], None]
    on_metrics: MetricsCallback


class TimeBudget:
    def __init__(
        self, stages: list[Stage], limits: RunLimits, start_time: float, run_directory: RunDirectory, watcher: Watcher
    ) -> None:
        """start_time: `time.monotonic` when this process started on the run."""
        self._stages, self._limits, self._run_directory, self._watcher = stages, limits, run_directory, watcher
        self._pending = [stage for stage in stages if stage.title not in run_directory.state.done]
        self._origin = start_time - run_directory.state.seconds
        self._metrics_log = MetricsLog(run_directory.path, watcher.record_metrics)

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self._origin

    def _sum_overhead_seconds(self) -> float:
        return _REPORT_SECONDS + sum(stage.overhead_seconds for stage in self._pending)

    def estimate_run_seconds(self, title: str, stage_seconds: float, skipped_titles: Collection[str]) -> float:
        """Return the time limit that would give the stage `stage_seconds`, without the stages in `skipped_titles`."""
        weights = {stage.title: stage.weight for stage in self._pending if stage.title not in skipped_titles}
        total_seconds = stage_seconds * sum(weights.values()) / weights[title]
        return self.elapsed_seconds + self._sum_overhead_seconds() + total_seconds

    def allocate_seconds(self) -> dict[str, float]:
        """Return the seconds of each pending stage, without its overhead. They are 0 in a run limited by steps."""
        remaining = 0 if self._limits.steps else max(0, self._limits.seconds - self.elapsed_seconds)
        remaining -= min(_MAX_OVERHEAD_FRACTION * remaining, self._sum_overhead_seconds())
        total_weight, seconds = sum(stage.weight for stage in self._pending), {}
        for stage in self._pending:
            seconds[stage.title] = min(stage.max_seconds, remaining * stage.weight / total_weight)
            remaining, total_weight = remaining - seconds[stage.title], total_weight - stage.weight
        return seconds

    def allocate_count(self, title: str) -> float:
        """Return the stage's number of steps or trials. It is infinite in a run limited by time."""
        stage = next(stage for stage in self._stages if stage.title == title)
        if not (total := getattr(self._limits, stage.unit)):
            return inf
        same_unit = [other for other in self._stages if other.unit == stage.unit]
        bounds = list(accumulate((other.weight for other in same_unit), initial=0))
        # The cumulative bounds are rounded, so that the counts add up to the total.
        start, end = (round(total * bound / bounds[-1]) for bound in bounds[same_unit.index(stage) :][:2])
        return max(1, end - start)

    def is_pending(self, title: str) -> bool:
        return any(stage.title == title for stage in self._pending)

    def skip_stage(self, title: str) -> None:
        self._pending = [stage for stage in self._pending if stage.title != title]

    def remove_stage(self, title: str) -> None:
        """Skip the stage, and divide its steps or trials among the others."""
        self._stages = [stage for stage in self._stages if stage.title != title]
        self.skip_stage(title)

    def update_stage(self, new_stage: Stage) -> None:
        """Replace the weight and overhead of the stage with that title."""
        self._stages, self._pending = (
            [new_stage if stage.title == new_stage.title else stage for stage in stages]
            for stages in (self._stages, self._pending)
        )

    def run_stages(self, titles: Sequence[str], function: Callable[[StageAllocation], str]) -> None:
        """Run pending stages together, for the sum of their times. `function` returns a one-line outcome."""
        directory, allocated, count = self._run_directory, self.allocate_seconds(), self.allocate_count(titles[0])
        new_interval = (self.elapsed_seconds, self.elapsed_seconds + sum(allocated[title] for title in titles))
        start, end = directory.state.slots.get(titles[0], new_interval)
        directory.update_state(slots=directory.state.slots | dict.fromkeys(titles, (start, end)))
        self._watcher.begin("; ".join(titles), max(0, end - self.elapsed_seconds))
        seconds = max(end - start, 1e-9) if count == inf else inf
        outcome = function(
            StageAllocation(
                seconds,
                count,
                lambda: (self.elapsed_seconds - start) / seconds,
                self._report_progress,
                self._metrics_log.append_row,
            )
        )
        self._pending = [stage for stage in self._pending if stage.title not in titles]
        directory.update_state(done=(*directory.state.done, *titles), seconds=self.elapsed_seconds)
        self._watcher.end(outcome)

    def _report_progress(self, progress: float) -> None:
        self._watcher.advance(min(1, progress))
        if self.elapsed_seconds - self._run_directory.state.seconds > _STATE_SAVE_SECONDS:
            self._run_directory.update_state(seconds=self.elapsed_seconds)

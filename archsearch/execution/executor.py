"""The interface of executors, which run trainings and trials in this process or on Ray."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from archsearch.schemas.metrics import MetricsCallback, ignore_metrics
from archsearch.schemas.scores import Score
from archsearch.schemas.trial import TrialOutcome
from archsearch.space.architecture import Architecture

if TYPE_CHECKING:  # these import torch, which a trial worker may not need
    from archsearch.storage.checkpoints import Checkpoint
    from archsearch.training.hooks import TrainerHooks

ScoreFunction = Callable[[Architecture], Score]


def run_trial[Task, Result](function: Callable[[Task], Result], task: Task) -> TrialOutcome[Result]:
    start_time = time.monotonic()
    try:
        result: Result | str = function(task)
    except Exception as error:  # one failed trial must not end the search
        result = f"{type(error).__name__}: {error!s:.300}"
    return TrialOutcome(result, round(time.monotonic() - start_time, 3), f"{socket.gethostname()}:{os.getpid()}")


class TrialSource[Task, Result](Protocol):
    def ask(self) -> Task | None:
        """Return the next task, or None once the search is finished. Several may be pending."""

    def tell(self, task: Task, outcome: TrialOutcome[Result]) -> None: ...


ArchitectureSource = TrialSource[Architecture, Score]


@dataclass(frozen=True)
class TrainingJob[Context, Result]:
    function: Callable[[Context, TrainerHooks], Result]
    checkpoint: Checkpoint  # from which `function` resumes if its worker dies
    on_metrics: MetricsCallback = ignore_metrics  # called in the process that submitted the job


@dataclass(frozen=True)
class QueuedJob[Context, Result]:
    job: TrainingJob[Context, Result]
    on_result: Callable[[Result], None]  # called in the process that submitted the job, as soon as it ends


class Executor[Context](Protocol):
    """`Context` is the state that a worker keeps loaded between calls, such as the dataset."""

    @property
    def on_gpu(self) -> bool: ...

    @property
    def startup_seconds(self) -> float:
        """The typical delay before the first job of a call starts."""

    def get_worker_count(self) -> int:
        """Return how many jobs `run_batches` can run at once."""

    def get_parallel_job_count(self, job_count: int) -> int:
        """Return how many of `job_count` jobs to pass to one call of `run_trainings`."""

    def run_trainings[Result](
        self, jobs: Sequence[TrainingJob[Context, Result]], on_progress: Callable[[float], None]
    ) -> list[Result]:
        """Return the results in the order of `jobs`. `on_progress` receives a fraction from 0 to 1."""

    def run_batches[Result](
        self,
        batches: Iterable[Iterable[QueuedJob[Context, Result]]],
        worker_count: int,
        on_progress: Callable[[float], None],
    ) -> None:
        """Run all jobs on the same `worker_count` workers. `on_progress` receives the slowest running job's progress.

        A batch is taken from `batches` only once every earlier job has its result, and a job once a worker is free.
        """

    def run_trials(self, source: ArchitectureSource, create_scorer: Callable[[Context], ScoreFunction]) -> None:
        """Score every architecture that `source` proposes. Each worker calls `create_scorer` once."""

"""Batches of jobs as the trials of one Ray Tune experiment, whose workers keep their context between jobs.

Tune stops all but one of the workers that have no trial. So between two batches, each worker has a trial already, which
waits for the next job in the `DriverActor`'s queue.
"""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count
from typing import Any

import ray
from ray import cloudpickle

from archsearch.errors import TrainingError
from archsearch.execution.executor import QueuedJob
from archsearch.execution.ray.trainings import JobMonitor, RemoteJob
from archsearch.execution.ray.trials import run_tune_trials
from archsearch.schemas.trial import TrialOutcome
from archsearch.training.hooks import ProcessGroup

_POLL_SECONDS = 0.1


class _BatchSource:
    """A `TrialSource` whose task is a claim on the next job, and whose result is that job's index, if there was one."""

    def __init__(
        self, batches: Iterable[Iterable[QueuedJob[Any, Any]]], monitor: JobMonitor, worker_count: int
    ) -> None:
        self._batches, self._monitor, self._worker_count = iter(batches), monitor, worker_count
        self._batch: Iterator[QueuedJob[Any, Any]] = iter(())
        self._callbacks: dict[int, Callable[[Any], None]] = {}  # of the queued and running jobs, by index
        self._claim_ids, self._is_closed = count(), False

    def _close_queue(self) -> None:
        self._is_closed = True
        self._monitor.driver.close_queue.remote()

    @contextmanager
    def _close_on_error(self) -> Iterator[None]:
        """Without it, the waiting trials would never end."""
        try:
            yield
        except Exception:
            self._close_queue()
            raise

    def _fill_queue(self) -> None:
        while not self._is_closed and len(self._callbacks) < self._worker_count:
            if queued := next(self._batch, None):
                index = self._monitor.add_job(queued.job)
                self._callbacks[index] = queued.on_result
                self._monitor.driver.enqueue_job.remote(index, cloudpickle.dumps(queued.job.function))
            elif self._callbacks:  # the next batch needs their results
                return
            elif (batch := next(self._batches, None)) is None:
                self._close_queue()
            else:
                self._batch = iter(batch)

    def ask(self) -> int | None:
        with self._close_on_error():
            self._fill_queue()
        return None if self._is_closed else next(self._claim_ids)

    def tell(self, claim_id: int, outcome: TrialOutcome[int | None]) -> None:
        with self._close_on_error():
            if isinstance(index := outcome.result, str):
                raise TrainingError(f"a training failed on Ray: {index}")
            if index is not None:
                self._monitor.apply_updates()
                self._callbacks.pop(index)(self._monitor.pop_result(index))

    def apply_updates(self) -> None:
        with self._close_on_error():
            self._monitor.apply_updates()


def _create_job_runner(driver: Any, create_context: Callable[[], Any]) -> Callable[[int], int | None]:
    context = create_context()

    def run_next_job(claim_id: int) -> int | None:
        while (job := ray.get(driver.claim_job.remote(claim_id))) == "empty":
            time.sleep(_POLL_SECONDS)
        if job == "closed":
            return None
        index, function = job
        RemoteJob(driver, index, pickle.loads(function), lambda: context).run_training(ProcessGroup())
        return index

    return run_next_job


def run_tune_batches(
    batches: Iterable[Iterable[QueuedJob[Any, Any]]],
    create_context: Callable[[], Any],
    worker_count: int,
    worker_request: dict[str, float],
    on_progress: Callable[[float], None],
) -> None:
    """Run the jobs on `worker_count` workers, each with the Ray resources in `worker_request`."""
    monitor = JobMonitor(on_progress)
    source = _BatchSource(batches, monitor, worker_count)
    create_runner = partial(_create_job_runner, monitor.driver, create_context)
    run_tune_trials(source, create_runner, worker_count, worker_request, source.apply_updates)
    ray.kill(monitor.driver)

"""Trials on Ray Tune. Only the driver writes to the study, through a `Searcher`."""

import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from ray import tune

from archsearch.errors import SearchError
from archsearch.execution.executor import TrialSource, run_trial
from archsearch.execution.ray.cluster import MAX_RESTARTS
from archsearch.schemas.trial import TrialOutcome


class _Searcher(tune.search.Searcher):
    """Adapts a `TrialSource` to Tune, and retries a trial whose worker dies.

    Tune's `max_failures` does not retry a trial whose worker dies in `reset_config`.
    """

    def __init__(self, source: TrialSource[Any, Any]) -> None:
        super().__init__(metric="seconds", mode="min")  # Tune requires a metric, but the study ranks the trials
        self._source = source
        self._running: dict[str, Any] = {}  # the task of each trial id
        self._retry_stack: list[Any] = []
        self._restart_counts: Counter[Any] = Counter()
        self.driver_error: Exception | None = None

    @contextmanager
    def defer_errors(self) -> Iterator[None]:
        """Store the first error of the driver's own code, which Tune would attribute to a trial."""
        try:
            yield
        except Exception as error:
            self.driver_error = self.driver_error or error

    def suggest(self, trial_id: str) -> Any:
        if not self.driver_error:
            with self.defer_errors():
                if (task := self._retry_stack.pop() if self._retry_stack else self._source.ask()) is not None:
                    self._running[trial_id] = task
                    return {"task": pickle.dumps(task).hex()}
        return None if self._running else self.FINISHED  # a running trial may still need a retry

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        task = self._running.pop(trial_id)
        if result and not error:
            outcome = pickle.loads(bytes.fromhex(result["outcome"]))
        elif self._restart_counts[task] < MAX_RESTARTS:
            self._restart_counts[task] += 1
            self._retry_stack.append(task)
            return
        else:
            outcome = TrialOutcome(f"its worker died {MAX_RESTARTS + 1} times; see Ray's logs", 0)
        with self.defer_errors():
            self._source.tell(task, outcome)

    def save(self, checkpoint_path: str) -> None:
        """Do nothing: the study already stores every trial."""

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_source": None}  # Tune pickles its searcher, and the study must stay in the driver


class _PollingCallback(tune.Callback):
    def __init__(self, searcher: _Searcher, poll: Callable[[], None]) -> None:
        self._searcher, self._poll = searcher, poll

    def on_step_end(self, iteration: int, trials: Any, **info: Any) -> None:
        with self._searcher.defer_errors():
            self._poll()

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its callbacks


class _NewestFirstScheduler(tune.schedulers.FIFOScheduler):
    """Assigns a free worker to the newest pending trial.

    By default Tune assigns it to the oldest, and kills the worker that was starting for that trial. If trials are
    shorter than a worker's startup, no slower worker would ever join.
    """

    def choose_trial_to_run(self, tune_controller: Any) -> Any:
        return next((trial for trial in reversed(tune_controller.get_trials()) if trial.status == trial.PENDING), None)


class _TrialWorker(tune.Trainable):
    def setup(self, config: dict[str, Any], create_function: Callable[[], Callable[[Any], Any]]) -> None:  # type: ignore[override]
        self._function = create_function()

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        return True

    def step(self) -> dict[str, Any]:
        outcome = run_trial(self._function, pickle.loads(bytes.fromhex(self.config["task"])))
        return {"outcome": pickle.dumps(outcome).hex(), "seconds": outcome.seconds, "done": True}


def run_tune_trials[Task, Result](
    source: TrialSource[Task, Result],
    create_function: Callable[[], Callable[[Task], Result]],
    worker_count: int,
    worker_request: dict[str, float],
    poll: Callable[[], None] = lambda: None,
) -> None:
    """Run the tasks of `source` on `worker_count` workers, each with the Ray resources in `worker_request`.

    Each worker calls `create_function` once. The driver calls `poll` in each iteration of Tune's event loop.
    """
    searcher = _Searcher(source)
    with tempfile.TemporaryDirectory(prefix="archsearch-tune-") as directory:
        tuner = tune.Tuner(
            tune.with_resources(tune.with_parameters(_TrialWorker, create_function=create_function), worker_request),
            tune_config=tune.TuneConfig(
                search_alg=searcher,
                scheduler=_NewestFirstScheduler(),
                num_samples=-1,
                max_concurrent_trials=worker_count,
                reuse_actors=True,  # the supernets and images stay loaded between trials
                trial_dirname_creator=lambda trial: trial.trial_id,
            ),
            run_config=tune.RunConfig(
                storage_path=directory,
                verbose=0,
                callbacks=[_PollingCallback(searcher, poll)],
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        try:
            tuner.fit()
        except tune.TuneError as error:
            raise SearchError(f"Ray Tune failed: {error.__cause__ or error!s:.300}") from None
    if searcher.driver_error:
        raise searcher.driver_error

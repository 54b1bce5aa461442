"""The actor through which workers take jobs, and send progress, metrics, checkpoints and results to the driver."""

from collections import deque
from typing import Literal

from archsearch.schemas.metrics import TrainingMetrics

_MetricsRows = list[tuple[int, TrainingMetrics]]  # each with its job index, oldest first


class DriverActor:
    """Runs on the driver's node. What has tensors stays pickled, so that it starts without importing torch."""

    def __init__(self) -> None:
        self._queue: deque[int] = deque()  # the indices of unclaimed jobs
        self._claims: dict[int, int] = {}  # the job index of each claim id
        self._is_closed = False
        # By job index:
        self._functions: dict[int, bytes] = {}
        self._snapshots: dict[int, bytes] = {}
        self._progress: dict[int, float] = {}
        self._new_snapshots: dict[int, bytes] = {}
        self._new_results: dict[int, bytes] = {}
        self._new_metrics: _MetricsRows = []

    def add_job(self, job_index: int, snapshot: bytes) -> None:
        self._snapshots[job_index], self._progress[job_index] = snapshot, 0

    def remove_job(self, job_index: int) -> None:
        for table in (self._functions, self._snapshots, self._progress):
            table.pop(job_index, None)

    def enqueue_job(self, job_index: int, function: bytes) -> None:
        self._functions[job_index] = function
        self._queue.append(job_index)

    def close_queue(self) -> None:
        self._is_closed = True

    def claim_job(self, claim_id: int) -> tuple[int, bytes] | Literal["empty", "closed"]:
        """Return the next job's index and function. A claim that is repeated after its worker died gets the same."""
        if self._is_closed:
            return "closed"
        if claim_id not in self._claims:
            if not self._queue:
                return "empty"
            self._claims[claim_id] = self._queue.popleft()
        return self._claims[claim_id], self._functions[self._claims[claim_id]]

    def set_progress(self, job_index: int, progress: float) -> None:
        self._progress[job_index] = progress

    def add_metrics(self, job_index: int, metrics: TrainingMetrics) -> None:
        self._new_metrics.append((job_index, metrics))

    def save_snapshot(self, job_index: int, snapshot: bytes) -> None:
        self._snapshots[job_index] = self._new_snapshots[job_index] = snapshot

    def get_snapshot(self, job_index: int) -> bytes:
        return self._snapshots[job_index]

    def set_result(self, job_index: int, result: bytes) -> None:
        self._new_results[job_index] = result

    def pop_updates(self) -> tuple[float, _MetricsRows, dict[int, bytes], dict[int, bytes]]:
        """Return the slowest job's progress, and the metrics, snapshots and results since the last call."""
        updates = (min(self._progress.values(), default=1), self._new_metrics, self._new_snapshots, self._new_results)
        self._new_metrics, self._new_snapshots, self._new_results = [], {}, {}
        return updates

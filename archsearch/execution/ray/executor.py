"""Allocating a Ray cluster's CPUs and GPUs to trainings and trials."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial

from archsearch.execution.executor import ArchitectureSource, QueuedJob, ScoreFunction, TrainingJob
from archsearch.execution.ray.cluster import WorkerResources
from archsearch.execution.ray.trials import run_tune_trials


class RayExecutor[Context]:
    """Reads the cluster's resources again for each stage, so nodes may join and leave during a run.

    `create_context` builds a worker's context from its thread count. `before_stage` updates what it refers to.
    """

    startup_seconds: float = 10  # mostly a new worker's import of torch

    def __init__(
        self, create_context: Callable[[int], Context], before_stage: Callable[[], None] = lambda: None
    ) -> None:
        self._before_stage = before_stage
        self._create_context, self._initial_resources = create_context, WorkerResources.from_cluster()
        self.on_gpu = self._initial_resources.gpu_count > 0

    def get_worker_count(self) -> int:
        return WorkerResources.from_cluster().worker_count

    def get_parallel_job_count(self, job_count: int) -> int:
        """With more GPUs than jobs, each job runs alone and data-parallel on all of them."""
        resources = WorkerResources.from_cluster()
        return 1 if resources.gpu_count > job_count else min(job_count, resources.worker_count)

    def run_trainings[Result](
        self, jobs: Sequence[TrainingJob[Context, Result]], on_progress: Callable[[float], None]
    ) -> list[Result]:
        from archsearch.execution.ray.trainings import run_ray_trainings  # it imports torch, which trials may not need

        resources = WorkerResources.from_cluster()
        request, create_context = self._allocate_worker(resources, resources.gpu_count or len(jobs))
        world_size = max(1, resources.gpu_count) if len(jobs) == 1 else 1
        return run_ray_trainings(jobs, create_context, request, world_size, on_progress)

    def run_batches[Result](
        self,
        batches: Iterable[Iterable[QueuedJob[Context, Result]]],
        worker_count: int,
        on_progress: Callable[[float], None],
    ) -> None:
        from archsearch.execution.ray.job_batches import run_tune_batches  # it imports torch

        request, create_context = self._allocate_worker(WorkerResources.from_cluster(), worker_count)
        run_tune_batches(batches, create_context, worker_count, request, on_progress)

    def run_trials(self, source: ArchitectureSource, create_scorer: Callable[[Context], ScoreFunction]) -> None:
        resources = WorkerResources.from_cluster()
        request, create_context = self._allocate_worker(resources, resources.worker_count)
        run_tune_trials(source, lambda: create_scorer(create_context()), resources.worker_count, request)

    def _allocate_worker(
        self, resources: WorkerResources, worker_count: int
    ) -> tuple[dict[str, float], Callable[[], Context]]:
        """Return the resource request and the context factory of one of `worker_count` workers."""
        self._before_stage()
        cpu_count = resources.get_cpus_per_job(worker_count)
        return {"CPU": cpu_count, **({"GPU": 1} if resources.gpu_count else {})}, partial(
            self._create_context, cpu_count
        )

    def __str__(self) -> str:
        return str(self._initial_resources)

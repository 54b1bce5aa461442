"""The executor that runs jobs sequentially in this process."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from archsearch.execution.executor import ArchitectureSource, QueuedJob, ScoreFunction, TrainingJob, run_trial
from archsearch.training.hooks import TrainerHooks


@dataclass(frozen=True)
class LocalExecutor[Context]:
    context: Context
    on_gpu: bool
    name: str = "this process"
    startup_seconds: float = 0

    def get_worker_count(self) -> int:
        return 1

    def get_parallel_job_count(self, job_count: int) -> int:
        return 1

    def run_trainings[Result](
        self, jobs: Sequence[TrainingJob[Context, Result]], on_progress: Callable[[float], None]
    ) -> list[Result]:
        return [
            job.function(self.context, TrainerHooks(on_progress, job.checkpoint, on_metrics=job.on_metrics))
            for job in jobs
        ]

    def run_batches[Result](
        self,
        batches: Iterable[Iterable[QueuedJob[Context, Result]]],
        worker_count: int,
        on_progress: Callable[[float], None],
    ) -> None:
        for batch in batches:
            for queued in batch:
                queued.on_result(self.run_trainings([queued.job], on_progress)[0])

    def run_trials(self, source: ArchitectureSource, create_scorer: Callable[[Context], ScoreFunction]) -> None:
        score_function = create_scorer(self.context)
        while architecture := source.ask():
            source.tell(architecture, run_trial(score_function, architecture))

    def __str__(self) -> str:
        return self.name

"""Measure how trials scale on a local Ray instance.

With --run, one worker and then two score the same architectures, or with --rung-samples, fine-tune and score them as a
rung does. Without --run, 32 workers run trials that only sleep, which shows whether the sampler is the bottleneck.
"""

import argparse
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path

from archsearch.execution.executor import ArchitectureSource, QueuedJob, TrainingJob
from archsearch.execution.factory import open_executor
from archsearch.execution.jobs import SubnetScoring
from archsearch.execution.ray.cluster import connect_to_cluster
from archsearch.execution.ray.trials import run_tune_trials
from archsearch.execution.scored_training import ScoredResult, ScoredTraining
from archsearch.latency.predictor import LatencyPredictor
from archsearch.schemas.profile import load_profile
from archsearch.schemas.scores import Score
from archsearch.schemas.trial import TrialOutcome
from archsearch.search.input_size import InputSizeSolver
from archsearch.search.sampler import ArchitectureSampler, SearchContext
from archsearch.search.study import Study
from archsearch.space.architecture import Architecture
from archsearch.space.search_space import SearchSpace, load_space
from archsearch.storage.checkpoints import FileCheckpoint
from archsearch.workflow.fine_tuning import initialize_from_trial
from archsearch.workflow.finished_run import FinishedRun, open_finished_run

SLEEP_WORKER_COUNT, SLEEP_SECONDS = 32, 10


@dataclass(frozen=True)
class TimedTrialSource:
    """Records the (start, end) of each trial of `source`, in `time.monotonic` seconds."""

    source: ArchitectureSource
    intervals: list[tuple[float, float]] = field(default_factory=list)

    def ask(self) -> Architecture | None:
        return self.source.ask()

    def tell(self, architecture: Architecture, outcome: TrialOutcome[Score]) -> None:
        assert isinstance(outcome.result, Score), outcome.result
        end_time = time.monotonic()
        self.intervals.append((end_time - outcome.seconds, end_time))
        self.source.tell(architecture, outcome)


def measure_trials(
    run_trials: Callable[[ArchitectureSource], None],
    worker_count: int,
    space: SearchSpace,
    solver: InputSizeSolver,
    search_context: SearchContext,
    trial_count: int,
) -> None:
    """Run the context's seed architectures, then sample up to `trial_count`. Print the throughput and utilization."""
    with tempfile.TemporaryDirectory() as directory:
        study = Study(Path(directory, "study.db"))
        sampler = ArchitectureSampler(study, space, solver, [search_context], 0, lambda count: count >= trial_count)
        source, launch_time = TimedTrialSource(sampler), time.monotonic()
        run_trials(source)
    intervals = source.intervals
    first_start, last_end = min(start for start, _ in intervals), intervals[-1][1]
    trial_seconds, elapsed_seconds = sum(end - start for start, end in intervals), last_end - first_start
    busy_seconds = trial_seconds / worker_count
    print(
        f"{worker_count} workers: {len(intervals)} trials of {trial_seconds / len(intervals):.2f} s, "
        f"{60 * len(intervals) / elapsed_seconds:.1f} per minute; utilization {busy_seconds / elapsed_seconds:.1%}, or "
        f"{busy_seconds / (last_end - launch_time):.1%} with the startup of {first_start - launch_time:.0f} s",
        flush=True,
    )


def measure_scoring_trials(run: FinishedRun, worker_count: int, trial_count: int) -> None:
    """Rescore the first `trial_count` architectures of the run's last round."""
    candidates, last_trial = run.candidates, run.study.trials[-1]
    family, round_number = last_trial.architecture.family, last_trial.round
    architectures = [
        trial.architecture
        for trial in run.study.trials
        if (trial.architecture.family, trial.round) == (family, round_number)
    ]
    supernets = {family: (run.supernets.load_supernet(family, round_number), run.supernets.get_policy(family))}
    scoring = SubnetScoring(supernets, run.summary.trial_pictures)
    search_context = SearchContext(1, candidates.get_spaces(family), architectures[:trial_count])
    with connect_to_cluster("local", worker_count), open_executor(run.context, "local") as executor:
        measure_trials(
            lambda source: executor.run_trials(source, scoring),
            worker_count,
            candidates.space,
            candidates.solver,
            search_context,
            trial_count=0,
        )


def measure_rung(run: FinishedRun, worker_count: int, trial_count: int, sample_count: int) -> None:
    """Time a rung of the run's best `trial_count` trials. As in a run, a short job first starts each worker."""
    trials, start_times = run.candidates.rank_trials(run.study.trials, {})[:trial_count], [time.monotonic()]

    def check_result(result: ScoredResult | str) -> None:
        assert not isinstance(result, str), result

    def generate_jobs(count: int, samples: int, directory: str) -> Iterator[QueuedJob]:
        start_times.append(time.monotonic())
        for trial in trials[:count]:
            request = initialize_from_trial(run.supernets, trial.architecture, trial.round)
            config = request.policy.get_config(inf)
            config = replace(config, steps=samples // config.batch_size)
            training = ScoredTraining(request.detector, request.policy, config, run.summary.trial_pictures, "trial")
            checkpoint = FileCheckpoint(Path(directory, f"{trial.number}-{len(start_times)}.safetensors"))
            yield QueuedJob(TrainingJob(training, checkpoint), check_result)

    with (
        tempfile.TemporaryDirectory() as directory,
        connect_to_cluster("local", worker_count),
        open_executor(run.context, "local") as executor,
    ):
        batches = [generate_jobs(worker_count, 64, directory), generate_jobs(trial_count, sample_count, directory)]
        executor.run_batches(batches, worker_count, lambda progress: None)
        seconds = time.monotonic() - start_times[-1]
    print(
        f"{worker_count} workers: a rung of {len(trials)} trials in {seconds:.0f} s, after a startup of "
        f"{start_times[-1] - start_times[0]:.0f} s; {len(trials) * sample_count / seconds:.1f} samples/s",
        flush=True,
    )


def simulate_trial(architecture: Architecture) -> Score:
    """Sleep, and return a noisy score that depends on the architecture, so that the surrogate has a signal to fit."""
    time.sleep(SLEEP_SECONDS)
    value = architecture.size[0] / 4000 + 0.02 * architecture.neck.spp + random.random() / 50
    return Score(map50=value, map50_95=value)


def measure_sleeping_trials(worker_count: int, trial_count: int) -> None:
    space, predictor = load_space("underwater").with_networks({}), LatencyPredictor(load_profile("jetson_nano_10w"), 7)
    with connect_to_cluster("local", worker_count):
        measure_trials(
            lambda source: run_tune_trials(source, lambda: simulate_trial, worker_count, {"CPU": 1}),
            worker_count,
            space,
            InputSizeSolver(predictor.predict_cost, 33, space.sizes),
            SearchContext(1, [space.select_family("mobilenet_v4")], []),
            trial_count,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", type=Path, help="a finished run's directory")
    parser.add_argument("--trials", type=int, help="the number of trials (default: 4 in a rung, 60 with --run, or 500)")
    parser.add_argument("--rung-samples", type=int, help="with --run, time a rung of this many samples per trial")
    parser.add_argument("--rounds", type=int, default=1, help="the number of repetitions, with --run")
    arguments = parser.parse_args()
    if arguments.run:
        run = open_finished_run(arguments.run)
        for worker_count in (1, 2) * arguments.rounds:
            if arguments.rung_samples:
                measure_rung(run, worker_count, arguments.trials or 4, arguments.rung_samples)
            else:
                measure_scoring_trials(run, worker_count, arguments.trials or 60)
    else:
        measure_sleeping_trials(SLEEP_WORKER_COUNT, arguments.trials or 500)


if __name__ == "__main__":
    main()

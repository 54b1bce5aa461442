"""Successive halving: each rung fine-tunes the survivors of the last for equal samples, and keeps the better half."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, replace
from functools import partial
from math import ceil, inf
from statistics import fmean

from optuna.trial import TrialState

from archsearch.execution.executor import Executor, QueuedJob, TrainingJob
from archsearch.execution.scored_training import ScoredResult, ScoredTraining
from archsearch.schemas.run_state import HalvingState, RungResult, RungState
from archsearch.schemas.search_results import Rung
from archsearch.schemas.trial import Trial
from archsearch.search import halving
from archsearch.search.halving import HalvingPlan, JobCost
from archsearch.search.ranking import TrialRanking
from archsearch.search.study import Study
from archsearch.storage.checkpoints import FileCheckpoint
from archsearch.training.context import TrainingContext
from archsearch.utils.filesystem import remove_path
from archsearch.workflow.fine_tuning import FineTuningRequest, initialize_from_trial
from archsearch.workflow.search.seeds import SearchSeeds
from archsearch.workflow.search.stage_weights import HALVING_WEIGHT
from archsearch.workflow.supernets import SupernetStore
from archsearch.workflow.time_budget import Stage, StageAllocation, TimeBudget
from archsearch.workflow.trained_weights import save_trained_weights

HALVING_STAGE = Stage("Fine-tune the best trials by successive halving", HALVING_WEIGHT)
_MAX_WORKER_COUNT = 8  # the last rungs have few candidates, so more workers would mostly be idle
_CPU_PROBE, _GPU_PROBE = (64, 32), (3200, 256)  # the samples and validation images that measure a job's cost
_SPEED_MARGIN = 2  # the factor by which `RunState.speed` may overestimate the time of a sample
_SEED_OFFSET = 200

_RungJob = QueuedJob[TrainingContext, ScoredResult | str]


class SuccessiveHalving:
    """Its progress is `RunState.halving`, which is stored after each result, and the weights in `rungs/`."""

    def __init__(
        self, supernets: SupernetStore, seeds: SearchSeeds, executor: Executor[TrainingContext], study: Study
    ) -> None:
        self._supernets, self._executor, self._study = supernets, executor, study
        self._directory, self._family = supernets.run_directory, seeds.leading_family
        self._policy = supernets.get_policy(self._family)
        self._trials = {trial.number: trial for trial in study.trials}
        self._ranking = TrialRanking(supernets.prior, study.trials, seeds.preferred_architectures)
        self._candidates = self._select_candidates(seeds)
        self._worker_count = min(executor.get_worker_count(), _MAX_WORKER_COUNT, len(self._candidates))

    def _select_candidates(self, seeds: SearchSeeds) -> list[int]:
        """Return the numbers of the trials that can be the winner, in the order in which they enter rung 1."""
        candidates = self._supernets.candidates
        trials = candidates.rank_trials(self._study.trials, candidates.finalists[candidates.finalist_names[0]])
        numbers = {trial.architecture: trial.number for trial in trials}
        return halving.select_first_rung(
            [numbers[seed] for seed in seeds.list_seed_architectures(self._family) if seed in numbers],
            self._ranking.estimate_scores(trials),
            {trial.number: self._ranking.predict_prior(trial) for trial in trials},
            halving.MAX_CANDIDATE_COUNT,
        )

    def run_stage(self, time_budget: TimeBudget) -> list[str]:
        """Run the pending rungs, and return notes for the user."""
        if time_budget.is_pending(HALVING_STAGE.title):
            time_budget.run_stages([HALVING_STAGE.title], self._run_rungs)
        if self._directory.state.rungs:
            return []
        time_budget.remove_stage(HALVING_STAGE.title)
        note = (
            f"Successive halving was skipped: the run is too short to fine-tune two trials for "
            f"{halving.MIN_RUNG_SAMPLES:,} samples each. The winner was chosen by its prior and its score on shared "
            "weights; a longer run can find a better one."
        )
        return [note] if len(self._candidates) > 1 else []

    @property
    def _has_started(self) -> bool:
        state = self._directory.state
        return state.halving is not None and state.halving.extension == state.extensions

    def _run_rungs(self, allocation: StageAllocation) -> str:
        if not self._has_started:
            speed = self._directory.state.speed
            optimistic_cost = JobCost(speed.sample_seconds / _SPEED_MARGIN if speed else 0)
            plan = self._plan_rungs(allocation, optimistic_cost)
            if not plan or allocation.count < inf:  # otherwise it is planned again, with a measured cost
                self._start_first_rung(plan)
        if self._directory.state.rungs or not self._has_started:
            on_progress = partial(self._report_progress, allocation)
            self._executor.run_batches(self._generate_batches(allocation), self._worker_count, on_progress)
        rungs = self._directory.state.rungs
        if not (rungs and (ranked := self._ranking.rank_rung(rungs[-1]))):
            return "no trial was scored" if rungs else "skipped"
        return (
            f"rungs of {', '.join(str(len(rung.trials)) for rung in rungs)} trials; trial {ranked[0]} wins with mAP50 "
            f"{100 * rungs[-1].scores[ranked[0]].map50:.1f} after {rungs[-1].samples:,} samples"
        )

    def _report_progress(self, allocation: StageAllocation, job_progress: float) -> None:
        steps = self._count_samples() / self._get_step_samples(allocation)
        allocation.on_progress(max(allocation.get_progress(), steps / allocation.count))

    def _get_step_samples(self, allocation: StageAllocation) -> int:
        return self._policy.get_config(inf, allocation.count).batch_size

    def _count_samples(self) -> int:
        """Return the samples of all finished jobs."""
        rungs = self._directory.state.current_rungs
        return sum(len(rung.results) * _get_added_samples(rungs[: index + 1]) for index, rung in enumerate(rungs))

    def _get_remainder(self, allocation: StageAllocation, cost: JobCost) -> tuple[float, JobCost, int]:
        """Return what remains of the stage, a job's cost in that unit, and the number of jobs that run at once.

        The unit is seconds, or in a run that is limited by steps, samples.
        """
        if allocation.count < inf:
            return allocation.count * self._get_step_samples(allocation) - self._count_samples(), JobCost(1), 1
        return allocation.seconds * (1 - allocation.get_progress()), cost, self._worker_count

    def _plan_rungs(self, allocation: StageAllocation, cost: JobCost) -> HalvingPlan | None:
        remainder, cost, worker_count = self._get_remainder(allocation, cost)
        image_count = len(self._supernets.context.dataset.get_split("val"))
        return halving.plan_rungs(remainder, cost, len(self._candidates), image_count, worker_count)

    def _start_first_rung(self, plan: HalvingPlan | None) -> None:
        state = HalvingState(extension=self._directory.state.extensions)
        if plan:
            rung = RungState(trials=self._candidates[: plan.candidate_counts[0]], samples=plan.samples[0])
            state = state.model_copy(update={"image_count": plan.image_count, "rungs": (rung,)})
        self._directory.update_state(halving=state)

    @property
    def _state(self) -> HalvingState:
        assert self._directory.state.halving
        return self._directory.state.halving

    def _store_rungs(self, *rungs: RungState) -> None:
        self._directory.update_state(halving=self._state.model_copy(update={"rungs": rungs}))

    def _generate_batches(self, allocation: StageAllocation) -> Iterator[Iterable[_RungJob]]:
        if not self._has_started:
            results: list[ScoredResult | str] = []
            yield (QueuedJob(self._create_probe(n), results.append) for n in self._candidates[: self._worker_count])
            costs = [astuple(result.cost) for result in results if not isinstance(result, str)]
            cost = JobCost(*map(fmean, zip(*costs, strict=True))) if costs else None
            self._start_first_rung(self._plan_rungs(allocation, cost) if cost else None)
        while rungs := self._state.rungs:
            pending = [number for number in rungs[-1].trials if number not in rungs[-1].results]
            yield (self._create_job(self._trials[number], allocation) for number in pending)
            if next_rung := self._plan_next_rung(allocation):
                self._store_rungs(*self._state.rungs, next_rung)
            self._record_finished_trials(is_over=not next_rung)
            if not next_rung:
                return

    def _plan_next_rung(self, allocation: StageAllocation) -> RungState | None:
        """Size it from the survivors' measured costs. Return None if one survives, or too little time remains."""
        rung = self._state.rungs[-1]
        survivors = self._ranking.rank_rung(rung)[: ceil(len(rung.trials) / 2)]
        if not (counts := halving.list_candidate_counts(len(survivors))):
            return None
        results = [rung.results[number] for number in survivors]
        measured = JobCost(fmean(r.sample_seconds for r in results), 0, fmean(r.overhead_seconds for r in results))
        remainder, cost, worker_count = self._get_remainder(allocation, measured)
        samples = halving.allocate_samples(remainder, counts, cost, 0, worker_count)[0]
        is_useful = 2 * samples >= halving.MIN_RUNG_SAMPLES
        return RungState(trials=survivors, samples=rung.samples + samples) if is_useful else None

    def _initialize_trial(self, trial: Trial) -> FineTuningRequest:
        supernets, architecture = self._supernets, trial.architecture
        path = supernets.find_trained_weights(trial)
        request = initialize_from_trial(
            supernets, architecture, trial.round, trained_weights=path, donors=supernets.finished_bundles
        )
        return request if path else replace(request, detector=supernets.select_initial_weights(request.detector).cpu())

    def _create_training(
        self, request: FineTuningRequest, name: str, samples: int, image_count: int, rung_number: int
    ) -> TrainingJob[TrainingContext, ScoredResult | str]:
        """All candidates of a rung have the same seed, and a constant learning rate, since their training continues."""
        policy = request.policy
        config = policy.get_config(inf, samples / policy.get_config(inf).batch_size)
        seed = policy.seed + _SEED_OFFSET + rung_number + 1000 * self._directory.state.extensions
        config = replace(config, steps=ceil(samples / config.batch_size), final_lr_scale=1, seed=seed)
        checkpoint = FileCheckpoint(self._directory.scratch_directory / f"{name} rung {rung_number}.safetensors")
        return TrainingJob(ScoredTraining(request.detector, policy, config, image_count, name), checkpoint)

    def _create_probe(self, number: int) -> TrainingJob[TrainingContext, ScoredResult | str]:
        """Return a short job on a worker, of which only the measured cost is used."""
        samples, image_count = _GPU_PROBE if self._executor.on_gpu else _CPU_PROBE
        request = self._initialize_trial(self._trials[number])
        return self._create_training(request, f"trial {number}", samples, image_count, 0)

    def _create_job(self, trial: Trial, allocation: StageAllocation) -> _RungJob:
        request, rungs, image_count = self._initialize_trial(trial), self._state.rungs, self._state.image_count
        job = self._create_training(
            request, f"trial {trial.number}", _get_added_samples(rungs), image_count, len(rungs)
        )
        earlier_rows = request.prior_state.metrics
        return QueuedJob(
            replace(job, on_metrics=lambda row: allocation.on_metrics(row.continue_from(earlier_rows))),
            partial(self._store_result, trial.number, request),
        )

    def _store_result(self, number: int, request: FineTuningRequest, result: ScoredResult | str) -> None:
        *earlier_rungs, rung = self._state.rungs
        if isinstance(result, str):
            stored = RungResult(score=result)
        else:
            state = request.prior_state.concatenate(result.state)
            path = self._directory.get_rung_path(number, len(earlier_rungs) + 1)
            save_trained_weights(path, request.detector.architecture, result.weights, state)
            stored = RungResult(
                score=result.score,
                train_seconds=round(state.seconds, 1),
                sample_seconds=result.cost.sample_seconds,
                overhead_seconds=result.cost.get_overhead_seconds(self._state.image_count),
            )
        self._store_rungs(*earlier_rungs, rung.model_copy(update={"results": rung.results | {number: stored}}))
        if not isinstance(result, str):
            remove_path(self._directory.get_rung_path(number, len(earlier_rungs)))

    def _record_finished_trials(self, is_over: bool) -> None:
        """Add the trials that train no further to the Optuna study, with their score in each rung."""
        rungs = self._state.rungs
        for number in rungs[0].trials:
            own_rungs = [rung for rung in rungs if number in rung.trials]
            if is_over or own_rungs[-1] is not rungs[-1]:
                state = TrialState.COMPLETE if own_rungs[-1] is rungs[-1] else TrialState.PRUNED
                self._study.add_halving_trial(
                    self._trials[number],
                    {rung.samples: rung.scores[number].map50_95 for rung in own_rungs if number in rung.scores},
                    state if number in own_rungs[-1].scores else TrialState.FAIL,
                    self._supernets.candidates.budget_ms,
                )


def _get_added_samples(rungs: Sequence[RungState]) -> int:
    """Return the samples that the last of `rungs` adds to each of its candidates."""
    return rungs[-1].samples - (rungs[-2].samples if len(rungs) > 1 else 0)


def summarize_rungs(state: HalvingState | None) -> list[Rung]:
    return [
        Rung(number=number, samples=rung.samples, image_count=state.image_count, scores=rung.scores)
        for number, rung in enumerate(state.rungs if state else (), 1)
        if state and rung.scores
    ]

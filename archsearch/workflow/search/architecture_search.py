"""Rung 0: each family trains a supernet, and trials score its subnets.

A run that is extended, or that 0.4.0 or earlier started, has a second round of the leading family.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from math import inf

from archsearch.errors import SearchError
from archsearch.execution.executor import Executor, TrainingJob
from archsearch.execution.factory import batch_jobs
from archsearch.execution.jobs import SubnetSampler, SubnetScoring, SupernetTraining, TrainingResult
from archsearch.schemas.trial import Trial
from archsearch.search.pareto import rank_within_budget, select_latest, select_leading_family
from archsearch.search.sampler import ArchitectureSampler, SearchContext
from archsearch.search.study import Study
from archsearch.space.architecture import Architecture
from archsearch.space.families import FamilyName, is_detector_family
from archsearch.storage.checkpoints import FileCheckpoint
from archsearch.storage.tensors import save_tensors
from archsearch.training.context import TrainingContext
from archsearch.training.trainer import QUICK_SCORE_IMAGE_COUNT
from archsearch.workflow.search.seeds import SearchSeeds
from archsearch.workflow.search.stage_weights import get_first_round_weights, get_second_round_weights
from archsearch.workflow.supernets import SupernetStore
from archsearch.workflow.time_budget import Stage, StageAllocation, TimeBudget

_MIN_STEPS_TO_NARROW = 3000  # in fewer, narrowed backbones never reach the accuracy of full ones
_FINAL_LR_SCALE = 0.3  # the finalists continue a supernet's training, so its learning rate does not decay to 0
_TARGET_TRIAL_COUNT, _TRIAL_TIME_FRACTION = 40, 0.035
_MIN_TRIAL_IMAGES, _MAX_TRIAL_IMAGES = 32, 1000
_RETARGET_SECONDS_PER_WEIGHT = 35  # the maximum, for trials on inherited supernets that need no training
TOP_TRIAL_COUNT = 5


@dataclass(frozen=True)
class SearchRound:
    family: FamilyName
    number: int
    training: Stage | None  # None for a supernet that is already trained
    scoring: Stage


def _is_pretrained_detector(family: FamilyName, pretrained_families: Sequence[FamilyName]) -> bool:
    return is_detector_family(family) and family in pretrained_families


class ArchitectureSearch:
    def __init__(
        self,
        supernets: SupernetStore,
        seeds: SearchSeeds,
        executor: Executor[TrainingContext],
        study: Study,
        run_seconds: float,
    ) -> None:
        self._supernets, self._seeds, self._executor, self._study = supernets, seeds, executor, study
        self._candidates, self._run_directory = supernets.candidates, supernets.run_directory
        self._seed, self._run_seconds, state = supernets.seed, run_seconds, supernets.run_directory.state
        # An extended run has no first rounds. Pretrained families are first, because they are the others' teachers.
        families = sorted(
            () if state.extensions else filter(seeds.is_searched, self._candidates.branches),
            key=lambda family: (family not in state.pretrained, family != seeds.leading_family),
        )
        self._first_rounds = [self._plan_first_round(family) for family in families]
        self._has_second_round = bool(state.extensions or (state.plan_version == 1 and not state.inherited))
        weights = get_second_round_weights(state.plan_version)
        self._second_stages = (
            Stage("Train the leading family further", weights.training),
            Stage("Rescore its best trials, and score new ones", weights.scoring, "trials"),
        )

    def _plan_first_round(self, family: FamilyName) -> SearchRound:
        state = self._run_directory.state
        is_detector = _is_pretrained_detector(family, state.pretrained)  # whose trials only training can rank
        weights = get_first_round_weights(
            "optional" if is_detector else self._seeds.get_role(family), state.plan_version
        )
        scoring = Stage(f"Score {family} trials", weights.scoring, "trials")
        if is_detector:
            return SearchRound(
                family, supernet.round if (supernet := state.inherited.get(family)) else 1, None, scoring
            )
        if not (supernet := state.inherited.get(family)):
            return SearchRound(family, 1, Stage(f"Train the {family} supernet", weights.training), scoring)
        if supernet.further:
            training = Stage(f"Train the {family} supernet further", weights.training)
            return SearchRound(family, supernet.round + 1, training, scoring)
        scoring = replace(scoring, max_seconds=_RETARGET_SECONDS_PER_WEIGHT * weights.scoring)
        return SearchRound(family, supernet.round, None, scoring)

    def list_stages(self) -> list[Stage]:
        stages = [stage for first in self._first_rounds for stage in (first.training, first.scoring) if stage]
        return stages + list(self._second_stages) * self._has_second_round

    def run_rounds(self, time_budget: TimeBudget) -> list[Trial]:
        """Run the pending stages, and return all trials of the run."""
        state = self._run_directory.state
        for is_pretrained in (True, False):
            rounds = [first for first in self._first_rounds if (first.family in state.pretrained) == is_pretrained]
            for parallel_rounds in batch_jobs(rounds, self._executor):
                self._run_in_parallel(parallel_rounds, time_budget)
        if self._has_second_round:
            self._run_in_parallel([self._plan_second_round()], time_budget)
        return self._study.trials

    def _plan_second_round(self) -> SearchRound:
        """A resumed run keeps the family whose second round is already stored."""
        inherited, families = self._run_directory.state.inherited, self._candidates.branches
        numbers = defaultdict(lambda: 1, {family: supernet.round for family, supernet in inherited.items()})
        trials = [trial for trial in self._study.trials if trial.round == numbers[trial.architecture.family]]
        stored = (f for f in families if self._run_directory.get_supernet_path(f, numbers[f] + 1).exists())
        # The scores of a pretrained detector's trials are from before any training.
        detector = (family for family in [self._seeds.leading_family] if is_detector_family(family))
        family = next(chain(stored, detector), None) or select_leading_family(trials, self._candidates.budget_ms)
        return SearchRound(family, numbers[family] + 1, *self._second_stages)

    def _run_in_parallel(self, rounds: Sequence[SearchRound], time_budget: TimeBudget) -> None:
        for search_round in rounds:
            path = self._run_directory.get_supernet_path(search_round.family, search_round.number)
            if not (search_round.training or path.exists()):
                self._supernets.store_pretrained_detector(search_round.family, search_round.number)
        if pending := {r.training.title: r for r in rounds if r.training and time_budget.is_pending(r.training.title)}:
            time_budget.run_stages(list(pending), partial(self._train_supernets, list(pending.values()), time_budget))
        if pending := {r.scoring.title: r for r in rounds if time_budget.is_pending(r.scoring.title)}:
            time_budget.run_stages(list(pending), partial(self._score_trials, list(pending.values()), time_budget))

    def _get_trials(self, family: FamilyName, round_number: int) -> list[Trial]:
        return [t for t in self._study.trials if (t.architecture.family, t.round) == (family, round_number)]

    def _select_start_architectures(self, search_round: SearchRound) -> list[Architecture]:
        """Return the best architectures of the previous round, or else those that a new supernet starts with."""
        candidates, family = self._candidates, search_round.family
        trials = self._get_trials(family, search_round.number - bool(search_round.training))
        if self._has_second_round:  # the best overall, and the best for each finalist
            best = candidates.rank_trials(trials, {})[:TOP_TRIAL_COUNT]
            best += [
                t
                for constraints in candidates.finalists.values()
                for t in candidates.rank_trials(trials, constraints)[:1]
            ]
            architectures = list(dict.fromkeys(trial.architecture for trial in best))
        else:  # another target's best, at the input size that fits this one
            ranked = sorted(trials, key=lambda trial: -trial.score.map50_95)
            resized = filter(None, (candidates.solver.fit_input_size(trial.architecture) for trial in ranked))
            architectures = list(dict.fromkeys(resized))[:TOP_TRIAL_COUNT]
        return architectures or self._seeds.list_start_architectures(family)

    def _count_full_stages(self, search_round: SearchRound, time_budget: TimeBudget) -> int | None:
        """Return how many first stages keep their full size, or None if the round is too short to narrow any."""
        if not search_round.training or search_round.number == 1:
            return None
        state, family = self._run_directory.state, search_round.family
        start, end = state.slots[search_round.training.title]
        count = time_budget.allocate_count(search_round.training.title)
        steps = count if count < inf else state.steps_per_second.get(family, 0) * (end - start)
        return self._supernets.get_policy(family).frozen_stages if steps >= _MIN_STEPS_TO_NARROW else None

    def _create_job(
        self, search_round: SearchRound, time_budget: TimeBudget, allocation: StageAllocation
    ) -> TrainingJob[TrainingContext, TrainingResult]:
        family, number, directory = search_round.family, search_round.number, self._run_directory
        policy, full_stages = self._supernets.get_policy(family), self._count_full_stages(search_round, time_budget)
        targets = [(t.solver, t.get_spaces(family, full_stages)) for t in self._supernets.list_targets(family)]
        pretrained = [  # a pretrained detector has not learned the classes yet
            trial
            for trial in select_latest(self._study.trials)
            if trial.architecture.family in directory.state.pretrained and not trial.architecture.detector
        ]
        best = [] if policy.pretrained else rank_within_budget(pretrained, self._candidates.budget_ms)
        teacher = self._supernets.load_subnet(best[0].architecture, best[0].round).cpu() if best else None
        config = policy.get_config(allocation.seconds, allocation.count)
        config = replace(config, final_lr_scale=_FINAL_LR_SCALE, seed=self._seed + number)
        sampler = SubnetSampler(self._select_start_architectures(search_round), targets, number, self._seed)
        training = SupernetTraining(self._supernets.load_supernet(family, number - 1), sampler, policy, config, teacher)
        directory.update_state(frozen_stages=directory.state.frozen_stages | {family: policy.frozen_stages})
        checkpoint_path = directory.scratch_directory / directory.get_supernet_path(family, number).name
        return TrainingJob(training, FileCheckpoint(checkpoint_path), allocation.on_metrics)

    def _train_supernets(
        self, rounds: Sequence[SearchRound], time_budget: TimeBudget, allocation: StageAllocation
    ) -> str:
        jobs, directory = [self._create_job(r, time_budget, allocation) for r in rounds], self._run_directory
        results = list(zip(rounds, self._executor.run_trainings(jobs, allocation.on_progress), strict=True))
        for search_round, (weights, state) in results:
            save_tensors(
                directory.get_supernet_path(search_round.family, search_round.number), weights, state.model_dump()
            )
            speed = {search_round.family: state.steps / state.seconds}
            directory.update_state(steps_per_second=speed | directory.state.steps_per_second)
        return "; ".join(f"{search_round.family}: {state}" for search_round, (_, state) in results)

    def _create_search_context(self, search_round: SearchRound, time_budget: TimeBudget) -> SearchContext:
        family = search_round.family
        spaces = self._candidates.get_spaces(family, self._count_full_stages(search_round, time_budget))
        seeds = self._seeds.list_seed_architectures(family) + self._select_start_architectures(search_round)
        seeds += self._seeds.list_proposals(family)
        return SearchContext(search_round.number, spaces, seeds)

    def _score_trials(self, rounds: Sequence[SearchRound], time_budget: TimeBudget, allocation: StageAllocation) -> str:
        candidates, supernets, directory = self._candidates, self._supernets, self._run_directory
        contexts = [self._create_search_context(search_round, time_budget) for search_round in rounds]
        if directory.state.trial_pictures is None:
            count = self._estimate_image_count()
            directory.update_state(trial_pictures=min(count, len(supernets.context.dataset.get_split("val"))))
        trial_count = sum(
            time_budget.allocate_count(r.scoring.title) - len(self._get_trials(r.family, r.number)) * bool(r.training)
            for r in rounds
        )

        def is_finished(proposed_count: int) -> bool:
            progress = max(allocation.get_progress(), proposed_count / trial_count if trial_count > 0 else 1)
            allocation.on_progress(progress)
            return progress >= 1

        sampler = ArchitectureSampler(
            self._study, candidates.space, candidates.solver, contexts, self._seed, is_finished
        )
        weights = {
            r.family: (supernets.load_supernet(r.family, r.number), supernets.get_policy(r.family)) for r in rounds
        }
        self._executor.run_trials(sampler, SubnetScoring(weights, directory.state.trial_pictures or _MIN_TRIAL_IMAGES))
        sampler.require_mostly_scored()
        trials = [trial for r in rounds for trial in self._get_trials(r.family, r.number)]
        if not (ranked := rank_within_budget(trials, candidates.budget_ms)):
            raise SearchError(f"every trial that fits the budget failed, the last with {self._study.failures[-1]}")
        score, cost = ranked[0].score, ranked[0].cost
        return f"{len(trials)} trials; the best that fits has mAP50 {100 * score.map50:.1f} at {cost.latency_ms:.1f} ms"

    def _estimate_image_count(self) -> int:
        """Return how many validation images each trial can score, if there are to be enough trials."""
        if not (speed := self._run_directory.state.speed):
            return QUICK_SCORE_IMAGE_COUNT
        count = round(self._run_seconds * _TRIAL_TIME_FRACTION / _TARGET_TRIAL_COUNT / speed.image_seconds)
        # BatchNorm recalibration costs about as much as the minimum number of images.
        return min(max(count - _MIN_TRIAL_IMAGES, _MIN_TRIAL_IMAGES), _MAX_TRIAL_IMAGES)

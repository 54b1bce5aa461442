"""Proposing architectures with a Bayesian linear surrogate and Optuna's TPE, and recording their scores.

This is not an Optuna `BaseSampler`, which returns parameter values for a trial that already exists and cannot reject
it. Here a proposal is accepted only once the whole architecture is built, an input size fits, and it is no duplicate;
and the search ends when the space is exhausted. That loop would remain outside a `BaseSampler`, which would replace
only the one call of `enqueue_trial`, Optuna's own interface for fixing some of a trial's parameters.
"""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import optuna
from optuna.trial import TrialState

from archsearch.errors import SearchError
from archsearch.schemas.scores import Score
from archsearch.schemas.trial import Trial, TrialOutcome
from archsearch.search.input_size import BUDGET_FRACTIONS, MAX_ATTEMPTS, InputSizeSolver
from archsearch.search.study import DIRECTIONS, Study
from archsearch.search.surrogate import Surrogate
from archsearch.space.architecture import Architecture
from archsearch.space.choices import Choice, Label
from archsearch.space.search_space import SearchSpace

EVENLY_SAMPLED_PATHS = ("apm", "activation", "neck.fusion")
_SURROGATE_STARTUP_TRIALS = 4
_THOMPSON_SAMPLE_COUNT = 4  # per proposal
_MIN_TRIALS_FOR_FAILURE_CHECK = 10


@dataclass(frozen=True)
class SearchContext:
    """The search of one backbone family on the supernet of one round."""

    round: int
    spaces: Sequence[SearchSpace]  # subspaces of the study's space, sampled equally often
    seed_architectures: Sequence[Architecture]  # scored first, regardless of the time limit


def _cycle_shuffled[T](items: Sequence[T], rng: random.Random) -> Iterator[T]:
    while True:
        yield from rng.sample(items, len(items))


class _FamilySampler:
    """Proposes the architectures of one `SearchContext`, each at most once.

    Once `_SURROGATE_STARTUP_TRIALS` are complete, the surrogate proposes the trials that target the full budget, and
    about half of the others. TPE proposes the rest, so that the surrogate is not fitted to its own proposals alone.
    """

    def __init__(
        self, study: Study, space: SearchSpace, solver: InputSizeSolver, context: SearchContext, seed: int
    ) -> None:
        self._study, self._space, self._solver, self._context = study, space, solver, context
        self._labels = {choice.name: choice.labels for choice in space.choices}
        self.family = context.spaces[0].families[0]
        # The trial count is part of the seed, so that a later round or a resumed run does not repeat its proposals.
        self._rng = random.Random(f"{seed} {self.family} {len(study.records)}")
        tpe = optuna.samplers.TPESampler(seed=self._rng.getrandbits(32), multivariate=False, n_startup_trials=8)
        self._tpe_study = optuna.create_study(directions=DIRECTIONS, sampler=tpe)
        trials = [t for t in study.trials if t.architecture.family == self.family and t.round == context.round]
        self._tpe_study.add_trials(study.records[trial.number] for trial in trials)
        self._surrogate = Surrogate(space.select_family(self.family), solver.predict_cost)
        self._surrogate.add_trials(*trials)
        # Each architecture's `optuna.Trial`, or None if it was scored before this sampler was created.
        self._proposals: dict[Architecture, Any] = dict.fromkeys(trial.architecture for trial in trials)
        self.seed_proposals, self.sampled_proposals = self._propose_seeds(), self._propose_samples()

    def _propose_seeds(self) -> Iterator[Architecture]:
        for architecture in self._context.seed_architectures:
            if architecture not in self._proposals:
                self._proposals[architecture], _ = self._start_trial(self._space, self._space.get_labels(architecture))
                yield architecture

    def _propose_samples(self) -> Iterator[Architecture]:
        rng, oversize_count, duplicate_count = self._rng, 0, 0  # consecutive rejections of each kind
        spaces, fractions = _cycle_shuffled(self._context.spaces, rng), _cycle_shuffled(BUDGET_FRACTIONS, rng)
        label_cycles = {
            c.name: _cycle_shuffled(c.labels, rng)
            for c in self._space.choices
            if c.path.startswith(EVENLY_SAMPLED_PATHS)
        }
        while max(oversize_count, duplicate_count) < 4 * MAX_ATTEMPTS:
            space, budget_fraction = next(spaces), next(fractions)
            # A duplicate updates neither model, so it would be proposed again without more and more random labels.
            fixed = {
                c.name: rng.choice(c.labels) for c in space.choices if rng.random() < duplicate_count / MAX_ATTEMPTS
            }
            fixed |= {name: next(labels) for name, labels in label_cycles.items()}
            fixed |= self._solver.get_fallback_choices(space, oversize_count % MAX_ATTEMPTS, rng)
            fixed |= {choice.name: choice.labels[0] for choice in space.choices if len(choice.options) == 1}
            if len(self._surrogate.targets) >= _SURROGATE_STARTUP_TRIALS and (
                budget_fraction == 1 or len(self._proposals) % 2
            ):
                fixed = self._sample_from_surrogate(space, fixed, budget_fraction)
            optuna_trial, architecture = self._start_trial(space, fixed)
            resized = self._solver.fit_input_size(architecture, budget_fraction)
            if resized is None or resized in self._proposals:
                self._tpe_study.tell(optuna_trial, state=TrialState.FAIL)
                oversize_count = 0 if resized else oversize_count + 1
                duplicate_count += resized is not None
            else:
                oversize_count = duplicate_count = 0
                self._proposals[resized] = optuna_trial
                yield resized

    def _sample_from_surrogate(
        self, space: SearchSpace, fixed: dict[str, Label], budget_fraction: float
    ) -> dict[str, Label]:
        """Return the labels of the best predicted Thompson sample that fits and is new, or `fixed` if there is none."""
        candidates = {}
        for _ in range(_THOMPSON_SAMPLE_COUNT):
            labels = self._surrogate.sample_choices(space, self._rng) | fixed
            resized = self._solver.fit_input_size(space.find_nearest(labels), budget_fraction)
            if resized and resized not in self._proposals:
                candidates[resized] = labels
        return candidates[max(candidates, key=self._surrogate.predict_score)] if candidates else fixed

    def _start_trial(self, space: SearchSpace, fixed: Mapping[str, Label]) -> tuple[optuna.Trial, Architecture]:
        """Return a new trial and its architecture, in which TPE suggests every label that is not in `fixed`."""
        self._tpe_study.enqueue_trial(dict(fixed))
        optuna_trial = self._tpe_study.ask()

        def suggest_label(choice: Choice) -> Label:
            if choice.path == "size":  # the solver sets it afterwards
                return choice.labels[0]
            label = optuna_trial.suggest_categorical(choice.name, self._labels[choice.name])
            return label if label in choice.labels else choice.labels[0]

        return optuna_trial, space.build_architecture(suggest_label)

    def record_outcome(self, architecture: Architecture, outcome: TrialOutcome[Score]) -> None:
        optuna_trial, score = self._proposals[architecture], outcome.result
        optuna_trial.set_user_attr("worker", outcome.worker)
        if isinstance(score, str):
            optuna_trial.set_user_attr("failure", score)
            optuna_trial.set_user_attr("architecture", architecture.model_dump(mode="json"))
            self._study.add_record(self._tpe_study.tell(optuna_trial, state=TrialState.FAIL))
            return
        trial = Trial(
            number=len(self._study.records),
            round=self._context.round,
            architecture=architecture,
            cost=self._solver.predict_cost(architecture),
            score=score,
            seconds=outcome.seconds,
        )
        optuna_trial.set_user_attr("trial", trial.model_dump(mode="json"))
        optuna_trial.set_constraint("over_budget_ms", trial.cost.latency_upper_ms - self._solver.budget_ms)
        self._study.add_record(self._tpe_study.tell(optuna_trial, (score.map50_95, trial.cost.latency_ms)))
        self._surrogate.add_trials(trial)


class ArchitectureSampler:
    """A `TrialSource` that proposes all seed architectures of `contexts`, then samples their families round-robin.

    `is_finished` receives the number of proposals so far before each one. Once it is true, only seeds are proposed.
    """

    def __init__(
        self,
        study: Study,
        space: SearchSpace,
        solver: InputSizeSolver,
        contexts: Sequence[SearchContext],
        seed: int,
        is_finished: Callable[[int], bool],
    ) -> None:
        self._samplers = {s.family: s for s in (_FamilySampler(study, space, solver, c, seed) for c in contexts)}
        self._is_finished, self._proposal_count, self._outcome_count = is_finished, 0, 0
        self._failures: list[str] = []

    def ask(self) -> Architecture | None:
        samplers = list(self._samplers.values())
        start = self._proposal_count % len(samplers)
        sources = [sampler.seed_proposals for sampler in samplers]
        if not self._is_finished(self._proposal_count):
            sources += [sampler.sampled_proposals for sampler in samplers[start:] + samplers[:start]]
        architecture = next((proposal for source in sources for proposal in source), None)
        self._proposal_count += architecture is not None
        return architecture

    def tell(self, architecture: Architecture, outcome: TrialOutcome[Score]) -> None:
        self._samplers[architecture.family].record_outcome(architecture, outcome)
        self._outcome_count += 1
        self._failures += [outcome.result] if isinstance(outcome.result, str) else []
        if self._outcome_count >= _MIN_TRIALS_FOR_FAILURE_CHECK:
            self.require_mostly_scored()

    def require_mostly_scored(self) -> None:
        if 2 * len(self._failures) > self._outcome_count:
            cause = max(self._failures, key=self._failures.count)
            raise SearchError(f"{len(self._failures)} of {self._outcome_count} trials failed, most often with {cause}")

"""Solving for the largest input size that fits a budget, so that architectures are compared at equal latency."""

import random
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from math import prod, sqrt

from archsearch.schemas.trial import Trial
from archsearch.space.architecture import Architecture
from archsearch.space.choices import Choice, Label
from archsearch.space.cost import Cost, Limits
from archsearch.space.search_space import SearchSpace

# Target latencies, as fractions of the budget. Those other than 1 extend the Pareto front on both sides of it.
BUDGET_FRACTIONS = (1.0, 1.0, 1.0, 1.0, 1.0, 0.5, 0.75, 1.25, 1.5)
MAX_ATTEMPTS = 12
_RESIZABLE_TRIAL_COUNT = 3


@dataclass(frozen=True)
class InputSizeSolver:
    predict_cost: Callable[[Architecture], Cost]
    budget_ms: float
    sizes: tuple[tuple[int, int], ...]  # (height, width), smallest first
    limits: Limits = field(default_factory=Limits)
    _fastest: dict[SearchSpace, Architecture] = field(default_factory=dict)

    def get_upper_bound_ms(self, architecture: Architecture) -> float:
        return self.predict_cost(architecture).latency_upper_ms

    def get_budget_usage(self, architecture: Architecture, budget_ms: float | None = None) -> float:
        """Return the largest fraction of the budget or of any limit that `architecture` uses. At most 1 fits."""
        cost = self.predict_cost(architecture)
        return max(cost.latency_upper_ms / (budget_ms or self.budget_ms), self.limits.get_max_usage(cost))

    def fit_input_size(self, architecture: Architecture, budget_fraction: float = 1.0) -> Architecture | None:
        """Return `architecture` at the largest size within the limits and `budget_fraction` of the budget, if any."""
        full_ms = self.budget_ms
        if budget_fraction < 1:  # if every size fits the budget, the fraction applies to the largest size's latency
            full_ms = min(full_ms, self.get_upper_bound_ms(architecture.with_size(self.sizes[-1])))
        size_count = bisect_right(
            self.sizes,
            1.0,
            key=lambda size: self.get_budget_usage(architecture.with_size(size), budget_fraction * full_ms),
        )
        return architecture.with_size(self.sizes[size_count - 1]) if size_count else None

    def fit_other_budget(self, architecture: Architecture, budget_ms: float) -> Architecture | None:
        """Return `architecture` at the largest size within the limits and `budget_ms`, if any."""
        return replace(self, budget_ms=budget_ms).fit_input_size(architecture)

    def find_fastest(self, space: SearchSpace) -> Architecture:
        """Return the architecture in `space` with the lowest budget usage, at the smallest input size."""
        if space not in self._fastest:
            per_family = (self._minimize_usage(space.select_family(family)) for family in space.families)
            self._fastest[space] = min(per_family, key=self.get_budget_usage)
        return self._fastest[space]

    def _minimize_usage(self, space: SearchSpace) -> Architecture:
        """Take the minimum of each numeric choice, then run two passes of coordinate descent over the others."""
        labels = {c.name: min(c.labels) if c.is_numeric else c.labels[0] for c in space.choices}
        for choice in 2 * [c for c in space.choices if c.path != "size" and not c.is_numeric]:
            labels = min(
                (labels | {choice.name: label} for label in choice.labels),
                key=lambda candidate: self.get_budget_usage(space.find_nearest(candidate).with_size(self.sizes[0])),
            )
        return space.find_nearest(labels).with_size(self.sizes[0])

    def sample_architecture(
        self,
        space: SearchSpace,
        rng: random.Random,
        preferred_labels: Mapping[str, Label],
        budget_fractions: Sequence[float] = BUDGET_FRACTIONS,
    ) -> Architecture:
        """Return a random architecture, sized to a random one of `budget_fractions`.

        `preferred_labels` (by choice name) are kept where they fit. After `MAX_ATTEMPTS`, the fastest is returned.
        """
        for attempt in range(MAX_ATTEMPTS):
            fixed = {**preferred_labels, **self.get_fallback_choices(space, attempt, rng)}

            def choose_label(choice: Choice, fixed: Mapping[str, Label] = fixed) -> Label:
                return fixed[choice.name] if fixed.get(choice.name) in choice.labels else rng.choice(choice.labels)

            if resized := self.fit_input_size(space.build_architecture(choose_label), rng.choice(budget_fractions)):
                return resized
        return self.find_fastest(space)

    def get_fallback_choices(self, space: SearchSpace, attempt: int, rng: random.Random) -> dict[str, Label]:
        """Return a random subset of the fastest architecture's labels, which grows from none to all with `attempt`."""
        labels = space.get_labels(self.find_fastest(space)) if attempt >= 2 else {}
        return {name: label for name, label in labels.items() if rng.random() < attempt / (MAX_ATTEMPTS - 2)}


def resize_trial(trial: Trial, size: tuple[int, int], solver: InputSizeSolver) -> Trial:
    architecture = trial.architecture.with_size(size)
    return trial.model_copy(update={"architecture": architecture, "cost": solver.predict_cost(architecture)})


def list_size_candidates(
    ranked_trials: Sequence[Trial], scores: Iterable[float], solver: InputSizeSolver
) -> Iterator[Trial]:
    """Return `ranked_trials`, and the first few at every smaller input size, by descending estimated mAP50-95.

    The smaller sizes serve a device that is slower than predicted. The estimate is proportional to the input's side
    length, which roughly holds for small inputs and is pessimistic for large ones.

    scores: proportional to each trial's expected mAP50-95. One above that of an earlier trial is lowered to it.
    """
    scored = list(zip(accumulate(scores, min), ranked_trials, strict=True))
    estimates = [(score, trial, trial.architecture.size) for score, trial in scored]
    for score, trial in scored[:_RESIZABLE_TRIAL_COUNT]:
        area = prod(trial.architecture.size)
        smaller_sizes = [size for size in reversed(solver.sizes) if prod(size) < area]
        estimates += [(score * sqrt(prod(size) / area), trial, size) for size in smaller_sizes]
    return (resize_trial(trial, size, solver) for _, trial, size in sorted(estimates, key=lambda item: -item[0]))

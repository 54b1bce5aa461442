"""The finalists and backbone families that can fit a run's budget."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from archsearch.errors import InputError
from archsearch.schemas.trial import Trial
from archsearch.search.input_size import InputSizeSolver
from archsearch.search.pareto import rank_within_budget, select_latest
from archsearch.space.architecture import Architecture, Constraints
from archsearch.space.families import FamilyName
from archsearch.space.search_space import SearchSpace

_MIN_INPUT_AREA = 224 * 224  # pixels; a backbone that cannot fit this input at full width is narrowed


@dataclass(frozen=True)
class SearchCandidates:
    space: SearchSpace
    solver: InputSizeSolver
    finalists: dict[str, Constraints]
    branches: dict[FamilyName, list[SearchSpace]]  # the family's subspace, then one for each constrained finalist
    baseline: Architecture | None  # at the largest input size that fits
    notes: tuple[str, ...]

    @property
    def budget_ms(self) -> float:
        return self.solver.budget_ms

    def needs_narrowing(self, family: FamilyName) -> bool:
        """Return whether the full backbone exceeds the budget at the first input size of `_MIN_INPUT_AREA` or more."""
        size = next((size for size in self.solver.sizes if size[0] * size[1] >= _MIN_INPUT_AREA), self.solver.sizes[-1])
        fastest = (self.solver.find_fastest(branch.with_full_backbones()) for branch in self.branches[family])
        return any(self.solver.get_budget_usage(architecture.with_size(size)) > 1 for architecture in fastest)

    @property
    def finalist_names(self) -> list[str]:
        """The first has the fewest constraints. It is the winner, for which successive halving searches."""
        return sorted(self.finalists, key=lambda name: len(self.finalists[name]))

    def get_finalist_spaces(self, name: str, family: FamilyName, full_stage_count: int) -> list[SearchSpace]:
        """Return `get_spaces` under the finalist's constraints, or [] if nothing of `family` meets them and fits."""
        branch = self.branches[family][0].constrain(self.finalists[name])
        if not (branch and self.solver.fit_input_size(self.solver.find_fastest(branch))):
            return []
        return replace(self, branches={family: [branch]}).get_spaces(family, full_stage_count)

    def get_baselines(self, family: FamilyName) -> list[Architecture]:
        return [self.baseline] if self.baseline and self.baseline.family == family else []

    def get_spaces(self, family: FamilyName, full_stage_count: int | None = None) -> list[SearchSpace]:
        """Return the subspaces to search: those with full backbones, and narrower ones if the budget requires them.

        With `full_stage_count`, subspaces that narrow only the stages after that many are included in any case.
        """
        branches, solver = self.branches[family], self.solver
        full_spaces = [branch.with_full_backbones() for branch in branches]
        if self.needs_narrowing(family):
            return branches + [space for space in full_spaces if solver.fit_input_size(solver.find_fastest(space))]
        return full_spaces + [b.with_full_backbones(full_stage_count) for b in branches if full_stage_count is not None]

    def get_extreme_architectures(self, family: FamilyName) -> list[Architecture]:
        """Return architectures that together contain every backbone stage that a search at this budget can propose."""
        branch = self.branches[family][0]
        space = branch if self.needs_narrowing(family) else branch.with_full_backbones()
        return [*space.covering_architectures, *map(self.solver.find_fastest, self.get_spaces(family))]

    def rank_trials(self, trials: Sequence[Trial], constraints: Constraints) -> list[Trial]:
        """Return the latest round's trials that fit the budget and satisfy `constraints`, best first.

        A baseline outside the search space is excluded.
        """
        excluded = self.baseline if self.baseline and not self.space.contains(self.baseline) else None
        ranked = rank_within_budget(select_latest(trials), self.budget_ms)
        return [t for t in ranked if t.architecture.satisfies(constraints) and t.architecture != excluded]


def select_candidates(
    space: SearchSpace, finalists: Mapping[str, Constraints], baseline: Architecture | None, solver: InputSizeSolver
) -> SearchCandidates:
    """Drop the finalists, families and baseline that cannot fit the budget.

    Raises `InputError` if no architecture in `space` satisfies a finalist's constraints, or if no finalist fits.
    """
    subspaces = {name: _constrain_space(space, name, constraints) for name, constraints in finalists.items()}
    branches: dict[FamilyName, list[SearchSpace]] = {}
    feasible, notes = {}, []
    for name, subspace in subspaces.items():
        for family in subspace.families:
            # A pretrained detector has none of the keys of a neck or a head, and so meets no constraint on them.
            branch = space.select_family(family).constrain(finalists[name])
            if branch and solver.fit_input_size(solver.find_fastest(branch)):
                feasible[name] = finalists[name]
                branches.setdefault(family, [space.select_family(family)]).extend([branch] if finalists[name] else [])
        if name not in feasible:
            notes.append(
                f"{name} is excluded: it needs at least {_format_cost(solver, solver.find_fastest(subspace))}."
            )
    if not feasible:
        fastest = min(map(solver.find_fastest, subspaces.values()), key=solver.get_budget_usage)
        key = "budget" if solver.get_upper_bound_ms(fastest) > solver.budget_ms else "limits"
        raise InputError(
            f"{key}: nothing fits {solver.budget_ms:.3g} ms{' within the limits' * (key == 'limits')}; "
            f"the fastest architecture in {space.source} needs {_format_cost(solver, fastest)}. "
            f"Raise the {key}, or add smaller options to the search space"
        )
    resized = solver.fit_input_size(baseline) if baseline and baseline.family in branches else None
    if baseline and not resized:
        notes.append("The baseline is excluded: it does not fit the budget, or its family is not searched.")
    return SearchCandidates(space, solver, feasible, branches, resized, tuple(notes))


def _format_cost(solver: InputSizeSolver, architecture: Architecture) -> str:
    cost = solver.predict_cost(architecture)
    limited_costs = (f"{name} {getattr(cost, name):,}" for name, limit in solver.limits if limit)
    return ", ".join([f"{cost.latency_upper_ms:.1f} ms (upper bound)", *limited_costs])


def _constrain_space(space: SearchSpace, finalist_name: str, constraints: Constraints) -> SearchSpace:
    for path, value in constraints.items():
        if path == "size":
            raise InputError(f"finalists.{finalist_name}: size: cannot be set per finalist; set the recipe's `size`")
        if (subspace := space.constrain({path: value})) is None:
            raise InputError(
                f"finalists.{finalist_name}: {path}: no architecture in {space.source} has {value!r} there and "
                "satisfies the preceding constraints; correct the value, or add it to the search space"
            )
        space = subspace
    return space

"""Where a search starts: the leading family, and each family's seed architectures and proposals of the prior."""

import random
from functools import cache, cached_property
from itertools import chain
from math import prod

from archsearch.search.proposals import propose_architectures
from archsearch.space.architecture import Architecture, Backbone
from archsearch.space.families import FamilyName, is_detector_family
from archsearch.space.search_space import SearchSpace, load_builtin_architecture
from archsearch.workflow.search.stage_weights import FamilyRole
from archsearch.workflow.supernets import SupernetStore
from archsearch.workflow.time_budget import RunLimits

# The winner's proposals in the leading family, and the steps of their local search, grow with the run.
_SECONDS_PER_TRIAL, _SECONDS_PER_PROPOSAL, _SECONDS_PER_STEP = 12, 300, 12
_MIN_PROPOSAL_COUNT, _MAX_PROPOSAL_COUNT, _MAX_STEP_COUNT = 2, 10, 400
_MIN_SECONDS_FOR_OTHER_FAMILIES = 600  # in a shorter run, a required family proposes nothing for the winner
_OTHER_STEP_FRACTION = 0.25  # for any other finalist or family, which gets one proposal
_OTHER_EXTRA_SPEED_WEIGHT = 3  # their training is short, so further samples gain several times as much
_MIN_DETECTOR_COUNT, _SECONDS_PER_DETECTOR = 2, 300
_MIN_AREA_FRACTION = 0.6  # of the largest input that any pretrained detector can have within the budget


class SearchSeeds:
    """Its results depend only on the run's inputs, so a resumed run has the same."""

    def __init__(self, supernets: SupernetStore, limits: RunLimits) -> None:
        self._supernets, self._candidates = supernets, supernets.candidates
        self._winner_name = self._candidates.finalist_names[0]
        self._run_seconds = limits.trials * _SECONDS_PER_TRIAL if limits.trials else limits.seconds
        self._get_spaces, self._get_proposals = cache(self._create_spaces), cache(self._create_proposals)

    def _create_spaces(self, name: str, family: FamilyName) -> list[SearchSpace]:
        return self._candidates.get_finalist_spaces(name, family, self._supernets.get_policy(family).frozen_stages)

    @cached_property
    def leading_family(self) -> FamilyName:
        """That of the best earlier model, or else the one whose seed has the highest prior, if possible pretrained."""
        supernets, name = self._supernets, self._winner_name
        families = [family for family in self._candidates.branches if self._get_spaces(name, family)]
        pretrained = [family for family in families if family in supernets.run_directory.state.pretrained]
        trained = (each.family for each in supernets.trained_architectures if each.family in families)
        detectors = (family for family in self._ranked_detectors if family in families)
        return next(chain(trained, detectors), None) or max(
            pretrained or families, key=lambda family: supernets.prior.predict_score(self._find_tapered(name, family))
        )

    @cached_property
    def _ranked_detectors(self) -> list[FamilyName]:
        """The pretrained ones, in the space's order, except that those limited to a much smaller input are last."""
        candidates, pretrained = self._candidates, self._supernets.run_directory.state.pretrained
        fitted = {
            family: candidates.solver.fit_input_size(candidates.solver.find_fastest(branches[0]))
            for family, branches in candidates.branches.items()
            if is_detector_family(family) and family in pretrained
        }
        areas = {family: prod(architecture.size) for family, architecture in fitted.items() if architecture}
        return sorted(areas, key=lambda family: -min(areas[family], _MIN_AREA_FRACTION * max(areas.values())))

    @property
    def preferred_architectures(self) -> list[Architecture]:
        """Those of earlier models, or else that of the leading pretrained detector. Only training outranks them."""
        if self._supernets.trained_architectures or self.leading_family not in self._ranked_detectors:
            return self._supernets.trained_architectures
        return self.list_seed_architectures(self.leading_family)

    def is_searched(self, family: FamilyName) -> bool:
        """Beside pretrained detectors, a family gets trials only if a finalist, a model or the time calls for it."""
        if self.leading_family not in self._ranked_detectors or self.get_role(family) != "optional":
            return True
        detectors = self._ranked_detectors[: max(_MIN_DETECTOR_COUNT, int(self._run_seconds / _SECONDS_PER_DETECTOR))]
        return family in detectors or bool(self._supernets.list_fixed_architectures(family))

    def _list_finalists(self, family: FamilyName) -> list[str]:
        """Return the finalists to search `family` for: any winner, then those that the leading family cannot give."""
        feasible = [name for name in self._candidates.finalist_names if self._get_spaces(name, family)]
        if family == self.leading_family:
            return feasible
        required = [name for name in feasible if not self._get_spaces(name, self.leading_family)]
        has_winner = self._winner_name in feasible and self._run_seconds >= _MIN_SECONDS_FOR_OTHER_FAMILIES
        return [self._winner_name] * has_winner + required or feasible[:1]

    def get_role(self, family: FamilyName) -> FamilyRole:
        if family == self.leading_family:
            return "leading"
        is_required = any(not self._get_spaces(name, self.leading_family) for name in self._list_finalists(family))
        return "required" if is_required else "optional"

    def _get_main_finalist(self, family: FamilyName) -> str:
        return self._list_finalists(family)[0 if family == self.leading_family else -1]

    def _find_tapered(self, name: str, family: FamilyName) -> Architecture:
        """Return the architecture nearest to `tapered` that the finalist can have."""
        space, tapered = self._get_spaces(name, family)[0], load_builtin_architecture("tapered")
        if is_detector_family(family):  # the first options, which by convention leave it unchanged
            labels = {choice.name: choice.labels[0] for choice in space.choices}
        else:
            labels = space.get_labels(tapered.model_copy(update={"backbone": Backbone(family=family)}).canonicalize())
        return self._candidates.solver.sample_architecture(space, random.Random(self._supernets.seed), labels, [1])

    def _create_proposals(self, name: str, family: FamilyName) -> list[Architecture]:
        count = min(_MAX_PROPOSAL_COUNT, max(_MIN_PROPOSAL_COUNT, int(self._run_seconds / _SECONDS_PER_PROPOSAL)))
        step_count = min(_MAX_STEP_COUNT, self._run_seconds / _SECONDS_PER_STEP)
        prior, extra_speed_weight = self._supernets.prior, 0
        if (name, family) != (self._winner_name, self.leading_family):
            count, step_count, extra_speed_weight = 1, _OTHER_STEP_FRACTION * step_count, _OTHER_EXTRA_SPEED_WEIGHT
        return propose_architectures(
            self._get_spaces(name, family)[:count],
            self._find_tapered(name, family),
            self._candidates.solver,
            lambda each: prior.predict_score(each) + extra_speed_weight * prior.predict_speed_effect(each),
            round(step_count),
            random.Random(f"{self._supernets.seed} {name} {family}"),
        )[:count]

    def list_seed_architectures(self, family: FamilyName) -> list[Architecture]:
        """Return the family's earlier models, its baseline, and its architecture nearest to `tapered`."""
        tapered = self._find_tapered(self._get_main_finalist(family), family)
        return list(dict.fromkeys([*self._supernets.list_fixed_architectures(family), tapered]))

    def list_start_architectures(self, family: FamilyName) -> list[Architecture]:
        """Return those that a new supernet mostly trains: the seed architectures, and the first proposal."""
        proposals = self._get_proposals(self._get_main_finalist(family), family)
        return list(dict.fromkeys(self.list_seed_architectures(family) + proposals[:1]))

    def list_proposals(self, family: FamilyName) -> list[Architecture]:
        """Return the architectures with the highest prior. At least one fits each finalist of the family."""
        return [each for name in self._list_finalists(family) for each in self._get_proposals(name, family)]

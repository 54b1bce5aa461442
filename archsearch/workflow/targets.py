"""Runs for other devices or budgets, which start from a finished run's supernets."""

import shutil
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import median

from archsearch.errors import InputError
from archsearch.report.comparison import write_comparison
from archsearch.schemas.profile import load_profile
from archsearch.schemas.recipe import Recipe, update_recipe
from archsearch.schemas.results import Summary
from archsearch.schemas.run_state import RunState
from archsearch.schemas.watcher import Watcher
from archsearch.search.candidates import SearchCandidates
from archsearch.search.input_size import InputSizeSolver
from archsearch.search.pareto import rank_within_budget, select_latest
from archsearch.search.study import Study
from archsearch.space.families import FamilyName
from archsearch.storage.results import COMPARISON_FILE
from archsearch.storage.run_directory import RunDirectory
from archsearch.utils.documents import compute_fingerprint
from archsearch.utils.filesystem import create_directory_atomically, create_file_atomically, write_file
from archsearch.utils.units import parse_duration
from archsearch.workflow.finished_run import FinishedRun, open_finished_run
from archsearch.workflow.inputs import load_inputs
from archsearch.workflow.run_context import Hardware, RunOptions
from archsearch.workflow.search.architecture_search import TOP_TRIAL_COUNT
from archsearch.workflow.search_run import run_search

_ADDITIONAL_TARGET_TIME = 0.6  # relative to the first target's time, which includes training the supernets


def run_all_targets(
    recipe: Recipe, run_directory: RunDirectory, start_time: float, hardware: Hardware, watcher: Watcher
) -> Summary:
    """Run the recipe's own target, and then each of its `targets` in a subdirectory."""
    inputs = load_inputs(recipe, run_directory)
    others = [inputs.select_candidates(load_profile(t.profile), t.budget) for t in recipe.targets.values()]
    seconds = parse_duration(recipe.time) / (1 + _ADDITIONAL_TARGET_TIME * len(others))
    summary = run_search(inputs, run_directory, RunOptions(seconds, start_time, hardware, others), watcher)
    summaries = {}
    for name, target in recipe.targets.items():
        source = SourceRun(open_finished_run(run_directory.path, recipe.data, hardware.device), serves_target=True)
        changes = {**dict(target), "time": f"{_ADDITIONAL_TARGET_TIME * seconds:.1f}s"}
        path = run_directory.path / "targets" / name
        summaries[name] = retarget_run(source, changes, RunDirectory(path), time.monotonic(), hardware, watcher)
    if summaries:
        write_comparison([summary, *summaries.values()], run_directory.path / COMPARISON_FILE)
    return summary.model_copy(update={"targets": summaries})


def retarget_run(
    source: "SourceRun",
    changes: Mapping[str, object],
    run_directory: RunDirectory,
    start_time: float,
    hardware: Hardware,
    watcher: Watcher,
) -> Summary:
    """changes: to the source's recipe, by key."""
    run, has_new_profile = source.run, "profile" in changes
    recipe = update_recipe(run.inputs.recipe, {"targets": {}, **({"ssh": None} if has_new_profile else {}), **changes})
    inputs = replace(
        run.inputs,
        recipe=recipe,
        device=load_profile(str(recipe.profile)) if has_new_profile else run.predictor.profile,
        stored_fingerprints={"space": run.inputs.fingerprints["space"]},
    )
    if not run.candidates.baseline:  # the supernets may be too narrow for it
        inputs = replace(inputs, recipe=recipe.model_copy(update={"baseline": None}), baseline=None)
    if run_directory.has_started and run_directory.state.fingerprints.get("source") != source.fingerprint:
        raise InputError(
            f"{run_directory.path}: holds a run that did not start from {run.summary.folder}; choose another --out"
        )
    options = RunOptions(parse_duration(recipe.time), start_time, hardware, inheritance=source)
    return run_search(inputs, run_directory, options, watcher)


@dataclass(frozen=True)
class SourceRun:
    """The `Inheritance` from a finished run."""

    run: FinishedRun
    serves_target: bool = False  # its supernets were trained for the new target too

    @property
    def fingerprint(self) -> str:
        """It stays the same when the run is moved or extended."""
        return compute_fingerprint(self.run.directory.state.fingerprints, self.run.study.trials[0])

    def create_state(self, fingerprints: dict[str, str], candidates: SearchCandidates) -> RunState:
        state, supernets = self.run.directory.state, self.run.supernets
        inherited = {
            family: supernet.model_copy(update={"further": self._needs_training(family, candidates)})
            for family, supernet in supernets.describe_latest(self.run.study.trials).items()
            if family in candidates.branches
        }
        return RunState(
            fingerprints=fingerprints | {"source": self.fingerprint},
            pretrained=tuple(family for family in inherited if family in state.pretrained),
            split_version=state.split_version,
            plan_version=2,
            steps_per_second=state.steps_per_second,
            trial_pictures=state.trial_pictures,
            frozen_stages={family: supernets.get_policy(family).frozen_stages for family in inherited},
            inherited=inherited,
        )

    def _needs_training(self, family: FamilyName, candidates: SearchCandidates) -> bool:
        """Whether what fits the new target is narrower, or has more or fewer MACs, than all the family's trials."""
        source, solver = self.run.candidates, candidates.solver
        if self.serves_target or (candidates.needs_narrowing(family) and not source.needs_narrowing(family)):
            return not self.serves_target
        trials = [trial for trial in self.run.study.trials if trial.architecture.family == family]
        best = rank_within_budget(select_latest(trials), source.budget_ms)[:TOP_TRIAL_COUNT]
        macs = [
            solver.predict_cost(sized).macs if (sized := solver.fit_input_size(t.architecture)) else 0 for t in best
        ]
        return not min(t.cost.macs for t in trials) <= median(macs or [0]) <= max(t.cost.macs for t in trials)

    def copy_results(self, run_directory: RunDirectory, solver: InputSizeSolver) -> None:
        if run_directory.study_path.exists():
            return
        rounds, study = {family: each.round for family, each in run_directory.state.inherited.items()}, self.run.study
        for family, number in rounds.items():
            content = self.run.directory.get_supernet_path(family, number).read_bytes()
            write_file(run_directory.get_supernet_path(family, number), content)
        if self.run.directory.has_teacher and not run_directory.has_teacher:
            with create_directory_atomically(run_directory.teacher_directory) as staging:
                source = self.run.directory.teacher_directory
                shutil.copytree(source, staging, copy_function=shutil.copyfile, dirs_exist_ok=True)
        for rank, bundle in enumerate(self.run.summary.bundles):
            donor = run_directory.donor_directory / f"{rank:03}"
            shutil.copytree(bundle, donor, copy_function=shutil.copyfile, dirs_exist_ok=True)
        current = [trial for trial in study.trials if trial.round == rounds.get(trial.architecture.family)]
        trials = [trial.model_copy(update={"cost": solver.predict_cost(trial.architecture)}) for trial in current]
        with create_file_atomically(run_directory.study_path) as partial_path:
            within_limits = (trial for trial in trials if solver.limits.get_max_usage(trial.cost) <= 1)
            Study(partial_path).import_trials(within_limits, study, solver.budget_ms)

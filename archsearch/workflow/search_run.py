"""A run's stages in order, from wherever its directory shows that it stopped."""

from collections.abc import Sequence
from importlib.metadata import version
from math import ceil

from archsearch.data.dataset import Dataset
from archsearch.report.data_builder import complete_report_data
from archsearch.report.page import write_report
from archsearch.schemas.recipe import Recipe
from archsearch.schemas.results import MIN_TRAINING_SAMPLES, ModelCard, Summary
from archsearch.schemas.search_results import TradeOffCurve
from archsearch.schemas.trial import Trial
from archsearch.schemas.watcher import Watcher
from archsearch.search.pareto import get_pareto_front
from archsearch.search.study import Study
from archsearch.search.trial_rows import build_trial_rows
from archsearch.storage.results import SUMMARY_FILE
from archsearch.storage.run_directory import RunDirectory
from archsearch.storage.trial_table import TRIALS_FILE, write_trials
from archsearch.utils.filesystem import remove_path, write_file
from archsearch.utils.units import FRAME_OVERHEAD_FRACTION, parse_duration
from archsearch.version import __version__
from archsearch.workflow.finalists import FinalistTraining, get_stage_title
from archsearch.workflow.inputs import RunInputs
from archsearch.workflow.run_context import RunContext, RunOptions, open_run, require_same_inputs
from archsearch.workflow.search.architecture_search import ArchitectureSearch
from archsearch.workflow.search.seeds import SearchSeeds
from archsearch.workflow.search.speed import estimate_speed
from archsearch.workflow.search.successive_halving import HALVING_STAGE, SuccessiveHalving, summarize_rungs
from archsearch.workflow.search.trade_off import TradeOffMeasurement
from archsearch.workflow.teacher.run_teacher import RunTeacher
from archsearch.workflow.time_budget import RunLimits, TimeBudget

_REPORTED_PACKAGES = ("torch", "timm", "optuna", "onnxruntime")
_FP16_NOTE = "loses over a point of mAP50-95 in fp16; its README builds it in fp32, which is slower than predicted."


def run_search(inputs: RunInputs, run_directory: RunDirectory, options: RunOptions, watcher: Watcher) -> Summary:
    """Search, train and export the most accurate detectors within the recipe's budget."""
    recipe = inputs.recipe
    require_same_inputs(inputs, run_directory)
    if (summary := run_directory.read_summary()) and not run_directory.is_shorter_than(recipe):
        remove_path(run_directory.scratch_directory)
        return summary
    with open_run(inputs, run_directory, options, watcher) as run:
        study, limits = Study(run_directory.study_path), RunLimits(options.seconds, recipe.steps, recipe.trials)
        seeds = SearchSeeds(run.supernets, limits)
        typical = seeds.list_seed_architectures(seeds.leading_family)[0]
        if not recipe.steps and not run_directory.state.speed:
            run_directory.update_state(speed=estimate_speed(run.supernets, typical))
        search = ArchitectureSearch(run.supernets, seeds, run.executor, study, options.seconds)
        finalists = FinalistTraining(
            run.supernets, seeds, run.fine_tuner, run.verifier, study, options.seconds, recipe.shares
        )
        trade_off = TradeOffMeasurement(run.supernets, run.executor, options.seconds)
        has_curve = run_directory.state.plan_version > 1
        has_halving = has_curve and not finalists.keeps_finalists
        teacher = RunTeacher(inputs, run.supernets, typical.size, limits)
        run.notes.extend(teacher.notes)
        stages = (
            teacher.list_stages()
            + search.list_stages()
            + [HALVING_STAGE] * has_halving
            + finalists.list_stages(typical)
        )
        stages += [trade_off.plan_stage(typical)] * has_curve
        time_budget = TimeBudget(stages, limits, options.start_time, run_directory, watcher)
        _announce_plan(recipe, run, time_budget, watcher)
        _announce_short_run(recipe, run, options.seconds, time_budget, watcher)

        teacher.run_stage(time_budget)
        trials = search.run_rounds(time_budget)
        notes = (
            SuccessiveHalving(run.supernets, seeds, run.executor, study).run_stage(time_budget) if has_halving else []
        )
        _write_trial_table(trials, run, watcher)
        selected = finalists.select_trials(trials)
        time_budget.update_stage(trade_off.plan_stage(next(iter(selected.values())).architecture))
        models = finalists.train_finalists(selected, time_budget)
        curve = trade_off.measure_curve(models, time_budget) if has_curve else None
        summary = _build_summary(run, study, models, curve, notes, time_budget.elapsed_seconds)
        return _write_results(summary, run, inputs.dataset)


def _announce_plan(recipe: Recipe, run: RunContext, time_budget: TimeBudget, watcher: Watcher) -> None:
    budget = f"{run.candidates.budget_ms:.3g} ms on {run.profile.device.name}"
    if "fps" in recipe.budget.lower():
        budget += f" ({recipe.budget}, less {FRAME_OVERHEAD_FRACTION:.0%} for resizing and NMS)"
    length = f"{recipe.steps:,} steps and {recipe.trials:,} trials" if recipe.steps else recipe.time
    previous = run.directory.previous_results
    origin = ", resumed" if run.directory.state.slots else f", continuing from {previous}" if previous else ""
    facts = {
        "Budget": budget,
        "Space": f"{recipe.space}: {run.candidates.space.combination_count:.2g} combinations",
        "Time": f"{length} on {run.executor}{origin}",
        "Output": str(run.directory.path),
    }
    watcher.planned(facts, time_budget.allocate_seconds())
    for note in (*run.notes, *run.verifier.notes):
        watcher.note(note)


def _announce_short_run(
    recipe: Recipe, run: RunContext, run_seconds: float, time_budget: TimeBudget, watcher: Watcher
) -> None:
    """Add a note if the winner of a new run will have too few samples. A model that is continued needs fewer."""
    state, title = run.directory.state, get_stage_title(run.candidates.finalist_names[0])
    if not state.speed or state.slots or run.supernets.trained_architectures:
        return
    # A run that is this short skips successive halving.
    seconds = time_budget.estimate_run_seconds(
        title, MIN_TRAINING_SAMPLES * state.speed.sample_seconds, [HALVING_STAGE.title]
    )
    if seconds > run_seconds:
        minutes = ceil(seconds / run_seconds * parse_duration(recipe.time) / 60)  # additional targets take a fraction
        watcher.note(
            f"{recipe.time} is too short for a usable model: at about {1 / state.speed.sample_seconds:.0f} samples/s, "
            f"the winner needs --time {minutes}m or more to train on {MIN_TRAINING_SAMPLES:,} samples."
        )


def _write_trial_table(trials: list[Trial], run: RunContext, watcher: Watcher) -> None:
    write_trials(run.directory.path, build_trial_rows(trials, run.directory.state.rungs, run.candidates))
    front = {trial.number: (trial.cost.latency_ms, trial.score.map50_95) for trial in get_pareto_front(trials)}
    watcher.front(front, run.directory.path / TRIALS_FILE)


def _build_summary(
    run: RunContext,
    study: Study,
    models: dict[str, ModelCard],
    curve: TradeOffCurve | None,
    search_notes: Sequence[str],
    seconds: float,
) -> Summary:
    notes = [*run.notes, *search_notes, *run.verifier.notes]
    notes += [f"{name} {_FP16_NOTE}" for name in models if models[name].needs_fp32]
    if failures := study.failures:
        notes.append(f"{len(failures)} of {len(study.records)} trials failed, the first with {failures[0]}.")
    return Summary(
        folder=run.directory.path,
        models=models,
        demo=run.is_demo,
        notes=notes,
        device=run.profile.device.name,
        budget_ms=run.candidates.budget_ms,
        latency_basis=run.profile.latency_basis,
        trials=len(study.trials),
        trial_pictures=run.directory.state.trial_pictures or 0,
        rungs=summarize_rungs(run.directory.state.halving),
        trade_off=curve,
        teacher=run.supernets.teacher_store.read_card(),
        seconds=round(seconds, 1),
        processor=str(run.executor),
        data=run.data_check,
        versions={"archsearch": __version__} | {package: version(package) for package in _REPORTED_PACKAGES},
    )


def _write_results(summary: Summary, run: RunContext, dataset: Dataset) -> Summary:
    complete_report_data(summary, dataset, run.predictor)
    write_report(summary)
    write_file(summary.folder / SUMMARY_FILE, summary.model_dump_json(indent=2))  # last: it marks the run as finished
    remove_path(run.directory.scratch_directory)
    return summary

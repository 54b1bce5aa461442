"""Exporting any trial of a finished run as a bundle."""

import time
from dataclasses import replace
from math import exp
from pathlib import Path

from archsearch.errors import InputError
from archsearch.schemas.results import ModelCard
from archsearch.schemas.trial import Trial
from archsearch.schemas.watcher import Watcher
from archsearch.search.input_size import resize_trial
from archsearch.search.pareto import rank_within_budget, select_latest
from archsearch.search.ranking import TrialRanking
from archsearch.storage.checkpoints import create_checkpoint_path
from archsearch.utils.documents import compute_fingerprint
from archsearch.utils.units import parse_budget_ms, parse_duration
from archsearch.workflow.export.bundle_exporter import BundleOutput
from archsearch.workflow.fine_tuning import FineTuner, initialize_from_trial
from archsearch.workflow.finished_run import FinishedRun

_SEED_OFFSET = 100


def select_trial(run: FinishedRun, number: int | None, max_latency: str | None) -> Trial:
    """Return the trial of that `number`, or else the best within `max_latency`, at the input size to export."""
    if max_latency:
        return _select_finalist(run, parse_budget_ms(max_latency)) or _select_other_trial(run, max_latency)
    if trial := next((t for t in (*_list_finalists(run), *run.study.trials) if t.number == number), None):
        return trial
    raise InputError(f"trial: {run.summary.folder} has no scored trial {number}; its trials.csv lists them")


def _list_finalists(run: FinishedRun) -> list[Trial]:
    """Return the finalists' trials, best first, with the input size and validation score of their bundles.

    A finalist may have a smaller input than its trial, because the device was slower than predicted.
    """
    trials: dict[int | None, Trial] = {trial.number: trial for trial in run.study.trials}
    return [
        resize_trial(trials[card.trial], card.size, run.candidates.solver).model_copy(
            update={"score": card.val.overall_score}
        )
        for card in map(run.summary.models.__getitem__, run.summary.ranked_names)
    ]


def _select_finalist(run: FinishedRun, budget_ms: float) -> Trial | None:
    """Return the best of the finalists that fit, and of the winner at the largest input size that fits.

    The prior estimates how much that size changes the winner's score.
    """
    finalists, solver, prior = _list_finalists(run), run.candidates.solver, run.supernets.prior
    winner, card = finalists[0], run.summary.models[run.summary.best_name]
    scores = {trial: trial.score.map50_95 for trial in rank_within_budget(finalists, budget_ms)}
    slowdown = max(1, (card.measured_ms or 0) / winner.cost.latency_upper_ms)
    if resized := solver.fit_other_budget(winner.architecture, budget_ms / slowdown):
        ratio = exp(prior.predict_score(resized) - prior.predict_score(winner.architecture))
        scores[resize_trial(winner, resized.size, solver)] = ratio * winner.score.map50_95
    return max(scores, key=scores.__getitem__, default=None)


def _select_other_trial(run: FinishedRun, max_latency: str) -> Trial:
    """Return the best trial of the highest rung that has one within `max_latency`. Rung 0 is ranked with the prior."""
    rungs, latest = run.directory.state.rungs, select_latest(run.study.trials)
    trials = [t for t in run.study.trials if t in latest or any(t.number in rung.scores for rung in rungs)]
    if feasible := rank_within_budget(trials, parse_budget_ms(max_latency)):
        return TrialRanking(run.supernets.prior, run.study.trials).rank_trials(feasible, rungs)[0]
    solver, winner = run.candidates.solver, _list_finalists(run)[0]
    fastest_ms = min(t.cost.latency_upper_ms for t in (*trials, resize_trial(winner, solver.sizes[0], solver)))
    raise InputError(
        f"under: no trial fits {max_latency}; the fastest needs {fastest_ms:.1f} ms (its upper bound). "
        "`archsearch retarget` searches for another budget"
    )


def export_trial_bundle(
    run: FinishedRun,
    trial: Trial,
    fine_tuner: FineTuner,
    output_directory: Path,
    duration: str | None,
    start_time: float,
    watcher: Watcher,
) -> ModelCard:
    """Fine-tune `trial` for `duration`, with the winner as its teacher. Without one, a finalist is not trained.

    It starts from its finalist's weights, which may be of another input size, or else from those of its highest rung.
    """
    summary, architecture = run.summary, trial.architecture
    name = next((name for name in summary.ranked_names if summary.models[name].trial == trial.number), None)
    request = initialize_from_trial(
        run.supernets,
        architecture,
        trial.round,
        BundleOutput(output_directory, trial_number=trial.number),
        trained_weights=run.directory.model_directory / name if name else run.directory.find_rung_weights(trial.number),
        donors=summary.bundles,
        teacher_bundle=None if name == summary.best_name else summary.bundles[0],
    )
    if name and not duration and architecture.size == summary.models[name].size:
        title, seconds = (
            f"Export trial {trial.number}, which is the finalist {name}",
            fine_tuner.exporter.estimate_seconds(architecture),
        )
    else:
        path = create_checkpoint_path(output_directory, compute_fingerprint(trial, duration, run.inputs.fingerprints))
        seconds = max(0, parse_duration(duration or "5m") - (time.monotonic() - start_time))
        title = f"Fine-tune and export trial {trial.number}" + ", resumed" * path.exists()
        training_seconds = fine_tuner.subtract_export_time(seconds, architecture)
        request = request.schedule_training(path, training_seconds, seed_offset=_SEED_OFFSET)
    watcher.begin(title, seconds)
    return fine_tuner.create_bundle(replace(request, name=f"trial {trial.number}"), watcher)

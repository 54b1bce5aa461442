"""Trials as the rows of trials.csv."""

from collections.abc import Sequence
from typing import Any

from archsearch.schemas.run_state import RungState
from archsearch.schemas.trial import Trial
from archsearch.search.candidates import SearchCandidates
from archsearch.search.pareto import get_pareto_front, select_latest
from archsearch.space.choices import get_label
from archsearch.utils.pareto import select_pareto_optimal


def build_trial_rows(
    trials: Sequence[Trial], rungs: Sequence[RungState], candidates: SearchCandidates
) -> list[dict[str, Any]]:
    """Return one row per trial. A choice's cell is empty if the architecture does not have that choice."""
    paths = dict.fromkeys(c.path for c in candidates.space.choices if c.path not in ("size", "backbone.family"))
    latest_numbers = {trial.number for trial in select_latest(trials)}
    rung_numbers = {trial: number for number, rung in enumerate(rungs, 1) for trial in rung.scores}  # the highest
    scores = {trial.number: trial.score for trial in trials} | {n: s for rung in rungs for n, s in rung.scores.items()}
    train_seconds = {number: rung.results[number].train_seconds for rung in rungs for number in rung.scores}
    fronts = [get_pareto_front(trials), *(_get_rung_front(trials, rung) for rung in rungs)]
    return [
        {
            "trial": trial.number,
            "family": trial.architecture.family,
            "map50": round(scores[trial.number].map50, 5),
            "map50_95": round(scores[trial.number].map50_95, 5),
            "latency_ms": trial.cost.latency_ms,
            "seconds": trial.seconds,
            "pareto": trial in fronts[rung_numbers.get(trial.number, 0)],
            "latency_upper_ms": trial.cost.latency_upper_ms,
            "fits": trial.cost.latency_upper_ms <= candidates.solver.budget_ms,
            "parameters": trial.cost.parameters,
            "macs": trial.cost.macs,
            "round": trial.round,
            "latest": trial.number in latest_numbers,
            "baseline": trial.architecture == candidates.baseline,
            "rung": rung_numbers.get(trial.number, 0),
            "train_seconds": train_seconds.get(trial.number, 0),
            "size": "{}x{}".format(*trial.architecture.size),
            **{path: get_label(trial.architecture.get_value(path)) for path in paths},
        }
        for trial in trials
    ]


def _get_rung_front(trials: Sequence[Trial], rung: RungState) -> list[Trial]:
    scores = rung.scores
    scored = (trial for trial in trials if trial.number in scores)
    return select_pareto_optimal(scored, lambda t: t.cost.latency_ms, lambda t: scores[t.number].map50_95)

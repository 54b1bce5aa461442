"""report.html: the report of one run, as a single file that works offline."""

import shlex
from pathlib import Path

from archsearch.report.effects import estimate_choice_effects
from archsearch.report.finalists import load_finalists
from archsearch.report.renderer import render_page
from archsearch.report.rungs import get_highest_rungs, select_shared_weight_rows
from archsearch.schemas.ablation import classify_effect
from archsearch.schemas.report_data import ReferenceCosts
from archsearch.schemas.results import Summary
from archsearch.schemas.search_results import Rung
from archsearch.storage.results import RECIPE_FILE, REPORT_FILE, get_reference_costs_path, read_ablation
from archsearch.storage.trial_table import TrialRow, read_trials
from archsearch.utils import limits
from archsearch.utils.documents import read_json_model, read_text


def write_report(summary: Summary, path: Path | None = None) -> None:
    """`path` defaults to report.html in the run's directory."""
    directory, costs_path = summary.folder, get_reference_costs_path(summary.folder)
    rows, models = read_trials(directory), load_finalists(summary)
    shared_weight_rows, highest_rungs = select_shared_weight_rows(rows, summary.rungs), get_highest_rungs(summary.rungs)
    trained_trials = {*highest_rungs, *(model.card.trial for model in models)}
    shown = {row.trial: row for row in rows if row.latest or row.trial in trained_trials}
    choice_paths = list(dict.fromkeys(choice_path for row in shown.values() for choice_path in row.choices))
    render_page(
        "run",
        path or directory / REPORT_FILE,
        run=summary,
        models=models,
        rows_by_trial=shown,
        shared_weight_rows=shared_weight_rows,
        highest_rungs=highest_rungs,
        reference_costs=read_json_model(ReferenceCosts, costs_path).models if costs_path.is_file() else {},
        choice_effects=estimate_choice_effects(shared_weight_rows),
        ablation=read_ablation(directory),
        classify_effect=classify_effect,
        trials={
            "paths": choice_paths,
            "rows": {
                row.trial: _serialize_row(row, highest_rungs.get(row.trial), choice_paths) for row in shown.values()
            },
        },
        quoted_directory=shlex.quote(str(directory.resolve())),
        recipe=read_text(directory / RECIPE_FILE, limits.MAX_YAML_BYTES),
    )


def _serialize_row(row: TrialRow, rung: Rung | None, choice_paths: list[str]) -> list[object]:
    """Return the values in the order that `showTrial` of trials.js unpacks."""
    options = [row.choices.get(path, "") for path in choice_paths]
    return [
        row.family,
        rung and rung.samples,
        (rung.scores[row.trial] if rung else row).map50_95,
        row.latency_ms,
        row.latency_upper_ms,
        row.parameters,
        row.macs,
        options,
    ]

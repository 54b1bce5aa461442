"""comparison.html: several runs on different devices, budgets or datasets."""

from collections.abc import Sequence
from pathlib import Path

from archsearch.report.finalists import load_finalists
from archsearch.report.renderer import render_page
from archsearch.report.rungs import select_shared_weight_rows
from archsearch.schemas.results import Summary
from archsearch.space.architecture import Architecture
from archsearch.space.search_space import load_architecture
from archsearch.storage.results import read_ablation
from archsearch.storage.trial_table import read_trials
from archsearch.utils.documents import flatten_document


def write_comparison(summaries: Sequence[Summary], path: Path) -> None:
    """Runs are labeled by directory name, or by path where names collide."""
    names = [summary.folder.resolve().name for summary in summaries]
    runs = {
        name if names.count(name) == 1 else str(summary.folder): summary
        for name, summary in zip(names, summaries, strict=True)
    }
    render_page(
        "comparison",
        path,
        runs=runs,
        best_models={name: load_finalists(summary)[0] for name, summary in runs.items()},
        descriptions=[_describe_architecture(load_architecture(summary.bundles[0])) for summary in runs.values()],
        shared_weight_rows={
            name: select_shared_weight_rows(read_trials(run.folder), run.rungs) for name, run in runs.items()
        },
        has_same_data=all(summary.data.splits == summaries[0].data.splits for summary in summaries),
        ablations={name: ablation for name, summary in runs.items() if (ablation := read_ablation(summary.folder))},
    )


def _format_value(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_format_value, value))
    return ("on" if value else "off") if isinstance(value, bool) else str(value)


def _describe_architecture(architecture: Architecture) -> dict[str, str]:
    other_keys = architecture.model_dump(
        exclude={"format": True, "size": True, "backbone": True, "head": {"anchor_sizes"}, "detector": {"network"}}
    )
    values = {
        "family": architecture.family,
        "input (H×W)": "{}×{}".format(*architecture.size),
        "backbone depths": [stage.depth for stage in architecture.stages],
        "backbone widths": [stage.width for stage in architecture.stages],
        **{path: architecture.get_value(path) for path in flatten_document(other_keys)},
    }
    return {name: _format_value(value) for name, value in values.items() if value not in (None, [])}

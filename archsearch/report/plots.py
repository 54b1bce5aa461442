"""The report's figures, as Plotly JSON. Plotly parses text as HTML, so every name is escaped."""

import html
from collections.abc import Mapping, Sequence
from itertools import cycle
from operator import attrgetter
from typing import Any

from archsearch.report.finalists import Finalist
from archsearch.schemas.report_data import Interval, ReferenceCost
from archsearch.schemas.results import Summary
from archsearch.schemas.search_results import Rung, TradeOffCurve
from archsearch.storage.trial_table import TrialRow
from archsearch.utils.pareto import select_pareto_optimal
from archsearch.utils.units import format_duration

Json = dict[str, Any]
# The first six are from the Okabe-Ito palette, which is distinguishable with color blindness.
_COLORS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#7a6bbd", "#8c6d31")
_TEXT_COLOR, _GRAY, _LIGHT_GRAY, _GRID_COLOR, _RED = "#1c2733", "#8a96a3", "#c3ccd6", "#eceff3", "#b3261e"
# By cost attribute: the axis title, and the divisor that converts to its unit.
_COST_AXES = {
    "latency_ms": ("predicted latency (ms)", 1),
    "macs": ("GMAC", 1e9),
    "parameters": ("million parameters", 1e6),
}
_MAP_TITLE = "validation mAP50-95 (%)"
_RANKING_TITLE = "shared-weight ranking score (not accuracy)"
_RUNG_DODGE = 0.2  # the relative width over which the points of one rung are spread, so that their intervals show
_MAX_CURVES = 16


def _escape_name(name: str) -> str:
    return html.escape(name, quote=False)


def _build_axis(title: str, **overrides: Any) -> Json:
    return {
        "title": {"text": title, "standoff": 8},
        "gridcolor": _GRID_COLOR,
        "linecolor": _GRAY,
        "zeroline": False,
        "automargin": True,
        "rangemode": "tozero",
        **overrides,
    }


def _build_figure(traces: list[Json], x_axis: Json, y_axis: Json, height: int, **overrides: Any) -> Json:
    return {
        "data": traces,
        "layout": {
            "xaxis": x_axis,
            "yaxis": y_axis,
            "height": height,
            "margin": {"l": 8, "r": 8, "t": 22, "b": 8},
            "font": {"family": "system-ui, sans-serif", "size": 12, "color": _TEXT_COLOR},
            "legend": {"orientation": "h", "yref": "container", "y": 0, "yanchor": "bottom"},
            "hovermode": "closest",
            "colorway": _COLORS,
            **overrides,
        },
    }


def _build_budget_layout(budget_ms: float) -> Json:
    line = {"type": "line", "x0": budget_ms, "x1": budget_ms, "yref": "paper", "y0": 0, "y1": 1}
    label = {"x": budget_ms, "yref": "paper", "y": 1, "yanchor": "bottom", "text": "budget", "showarrow": False}
    return {
        "shapes": [line | {"line": {"dash": "dash", "color": _RED, "width": 1.5}}],
        "annotations": [label | {"font": {"color": _RED}}],
    }


def _build_error_bars(below: Sequence[float], above: Sequence[float]) -> Json:
    return {"array": above, "arrayminus": below, "symmetric": False, "color": _GRAY, "thickness": 1, "width": 3}


def _build_upper_bound_bars(costs: Sequence[Any]) -> Json:
    return _build_error_bars([0] * len(costs), [cost.latency_upper_ms - cost.latency_ms for cost in costs])


def _build_trial_trace(rows: Sequence[TrialRow], cost_key: str, **style: Any) -> Json:
    return {
        "x": [round(getattr(row, cost_key) / _COST_AXES[cost_key][1], 3) for row in rows],
        "y": [round(100 * row.map50_95, 2) for row in rows],
        "customdata": [row.trial for row in rows],
        "hovertemplate": "trial %{customdata}: ranking score %{y:.1f} at %{x:.3g}<extra></extra>",
        "mode": "markers",
        **style,
    }


def _build_score_series(scores: Sequence[float], intervals: Sequence[Interval]) -> Json:
    """Return the y values and error bars, in percent, of `scores` and their `intervals`, which are fractions."""
    below, above = (
        [round(100 * abs(interval[side] - score), 2) for interval, score in zip(intervals, scores, strict=True)]
        for side in (0, 1)
    )
    return {"y": [round(100 * score, 2) for score in scores], "error_y": _build_error_bars(below, above)}


def _build_finalist_trace(model: Finalist, color: str, name: str) -> Json:
    card = model.card
    interval = model.report_data.val_map50_95 if model.report_data else (card.val.map50_95, card.val.map50_95)
    return {
        "x": [card.latency_ms],
        **_build_score_series([card.val.map50_95], [interval]),
        "error_x": _build_upper_bound_bars([card]),
        "name": f"{_escape_name(name)}, trained for {format_duration(card.training_seconds)}",
        "mode": "markers",
        "hovertemplate": "%{fullData.name}: %{y:.1f} at %{x:.3g} ms<extra></extra>",
        "marker": {"symbol": "star", "size": 16, "color": color, "line": {"width": 1, "color": _TEXT_COLOR}},
    }


def _build_trade_off_trace(curve: TradeOffCurve, color: str, name: str) -> Json:
    points = curve.points
    return {
        "x": [point.latency_ms for point in points],
        **_build_score_series([point.score.map50_95 for point in points], [point.score.interval for point in points]),
        "error_x": _build_upper_bound_bars(points),
        "name": f"{_escape_name(name)}, by input size",
        "text": ["  {}×{}, {}".format(*point.size, format_duration(point.train_seconds)) for point in points],
        "textposition": "bottom right",
        "cliponaxis": False,
        "mode": "lines+markers+text",
        "hovertemplate": "%{text}: %{y:.1f} at %{x:.3g} ms<extra></extra>",
        "line": {"color": color, "width": 1.5},
        "marker": {"size": 8},
    }


def plot_trade_off(summary: Summary, models: Sequence[Finalist]) -> Json:
    """Plot the trained models against latency: the trade-off curve, the finalists, and the teacher's score."""
    curve = summary.trade_off
    traces = [_build_trade_off_trace(curve, _COLORS[0], curve.finalist)] if curve else []
    traces += [
        _build_finalist_trace(model, color, model.name) for model, color in zip(models, cycle(_COLORS), strict=False)
    ]
    layout = _build_budget_layout(summary.budget_ms)
    if teacher := summary.teacher:
        score = round(100 * teacher.val.map50_95, 2)
        line = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": score, "y1": score}
        label = {"xref": "paper", "x": 0, "xanchor": "left", "y": score, "yanchor": "bottom", "showarrow": False}
        text = f"teacher: {score:.1f}, trained for {format_duration(teacher.training_seconds)}"
        layout["shapes"].append(line | {"line": {"dash": "dot", "color": _TEXT_COLOR, "width": 1.5}})
        layout["annotations"].append(label | {"text": text})
    axes = _build_axis(_COST_AXES["latency_ms"][0]), _build_axis(_MAP_TITLE)
    return _build_figure(traces, *axes, 460, showlegend=True, **layout)


def plot_successive_halving(rungs: Sequence[Rung]) -> Json:
    """Plot a line for each fine-tuned trial: its score in each rung that it reached, against training samples."""
    trials, traces = sorted({trial for rung in rungs for trial in rung.scores}), []
    for index, trial in enumerate(trials):
        reached_rungs = [rung for rung in rungs if trial in rung.scores]
        scores = [rung.scores[trial] for rung in reached_rungs]
        dodge = 1 + _RUNG_DODGE * ((index + 0.5) / len(trials) - 0.5)
        traces.append(
            {
                "x": [round(rung.samples * dodge, 1) for rung in reached_rungs],
                **_build_score_series([score.map50_95 for score in scores], [score.interval for score in scores]),
                "name": f"trial {trial}",
                "customdata": [trial] * len(scores),
                "text": [f"{rung.samples:,}" for rung in reached_rungs],
                "mode": "lines+markers",
                "hovertemplate": "trial %{customdata}: %{y:.1f} after %{text} samples<extra></extra>",
            }
        )
    ticks = [rung.samples for rung in rungs]
    x_axis = _build_axis("training samples", type="log", tickvals=ticks, tickformat=",d")
    return _build_figure(traces, x_axis, _build_axis(_MAP_TITLE, rangemode="normal"), 380, showlegend=True)


def _build_front_trace(rows: Sequence[TrialRow], cost_key: str, color: str, **style: Any) -> Json:
    front = select_pareto_optimal((row for row in rows if row.latest), attrgetter(cost_key), attrgetter("map50_95"))
    return _build_trial_trace(front, cost_key, line={"color": color, "width": 1.5, "shape": "hv"}, **style)


def plot_ranking_scores(rows: Sequence[TrialRow], cost_key: str, budget_ms: float) -> Json:
    """Plot rung-0 `rows` against a key of `_COST_AXES`. Only the latency figure has the budget and a legend."""
    latest_rows, is_latency = [row for row in rows if row.latest], cost_key == "latency_ms"
    front_style = {"name": "Pareto front", "mode": "lines", "hovertemplate": None, "hoverinfo": "skip"}
    traces = [_build_front_trace(rows, cost_key, _TEXT_COLOR, **front_style)]
    for family, color in zip(dict.fromkeys(row.family for row in latest_rows), cycle(_COLORS), strict=False):
        family_rows = [row for row in latest_rows if row.family == family]
        marker = {
            "color": color,
            "size": 8 if is_latency and len(latest_rows) < 1000 else 5,
            "opacity": 0.75,
            "symbol": ["circle" if row.latency_upper_ms <= budget_ms else "circle-open" for row in family_rows],
        }
        traces.append(_build_trial_trace(family_rows, cost_key, name=_escape_name(family), marker=marker))
    baseline = _build_trial_trace(
        [row for row in latest_rows if row.baseline],
        cost_key,
        name="baseline",
        marker={"symbol": "square-open", "size": 13, "color": _TEXT_COLOR},
    )
    return _build_figure(
        [*traces, baseline],
        _build_axis(_COST_AXES[cost_key][0]),
        _build_axis(_RANKING_TITLE if is_latency else "shared-weight ranking score"),
        400 if is_latency else 280,
        **(_build_budget_layout(budget_ms) if is_latency else {"showlegend": False}),
    )


def _build_comparison_figure(traces: list[Json], y_title: str) -> Json:
    x_axis = _build_axis(_COST_AXES["latency_ms"][0], type="log", dtick="D2", tickformat="~g")
    return _build_figure(traces, x_axis, _build_axis(y_title), 420, showlegend=True)


def plot_trained_comparison(runs: Mapping[str, Summary], best_models: Mapping[str, Finalist]) -> Json:
    """Plot the best model and any trade-off curve of each run. Both mappings are by run name."""
    traces = []
    for (name, run), color in zip(runs.items(), cycle(_COLORS), strict=False):
        traces += [_build_trade_off_trace(run.trade_off, color, name)] if run.trade_off else []
        traces.append(_build_finalist_trace(best_models[name], color, name))
    return _build_comparison_figure(traces, _MAP_TITLE)


def plot_ranking_comparison(rows_by_run: Mapping[str, Sequence[TrialRow]]) -> Json:
    """Plot the Pareto front of each run's rung-0 rows."""
    traces = [
        _build_front_trace(rows, "latency_ms", color, name=_escape_name(name), mode="lines+markers")
        for (name, rows), color in zip(rows_by_run.items(), cycle(_COLORS), strict=False)
    ]
    return _build_comparison_figure(traces, _RANKING_TITLE)


def plot_reference_latencies(
    references: Mapping[str, ReferenceCost], models: Sequence[Finalist], budget_ms: float
) -> Json:
    costs: Json = {**{f"{model.names[0]} (this run)": model.card for model in models}, **references}
    names = sorted(costs, key=lambda name: -costs[name].latency_ms)
    trace = {
        "type": "bar",
        "orientation": "h",
        "x": [costs[name].latency_ms for name in names],
        "y": [_escape_name(name) for name in names],
        "error_x": _build_upper_bound_bars([costs[name] for name in names]),
        "hovertext": ["{}×{}".format(*costs[name].size) for name in names],
        "hovertemplate": "%{x:.1f} ms at %{hovertext}<extra></extra>",
        "marker": {"color": [_LIGHT_GRAY if name in references else _COLORS[0] for name in names]},
    }
    axes = _build_axis(_COST_AXES["latency_ms"][0]), _build_axis("", type="category", ticksuffix=" ", dtick=1)
    return _build_figure([trace], *axes, 80 + 24 * len(names), **_build_budget_layout(budget_ms))


def plot_precision_recall(curves: Mapping[str, Sequence[float]]) -> Json:
    """curves: by class, the precision at recalls 0, 0.01 … 1. At most `_MAX_CURVES` are drawn, of the lowest AP."""
    shown = sorted(curves, key=lambda name: sum(curves[name]))[:_MAX_CURVES]
    traces = [
        {"y": curve, "x0": 0, "dx": 0.01, "name": _escape_name(name), "mode": "lines"}
        for name, curve in curves.items()
        if name in shown
    ]
    axes = _build_axis("recall", range=[0, 1]), _build_axis("precision", range=[0, 1.02])
    return _build_figure(traces, *axes, 340, showlegend=True)


def plot_training_curves(models: Sequence[Finalist]) -> tuple[Json, Json]:
    """Return the figures of the training loss and of validation mAP50-95."""
    loss_traces, score_traces = [], []
    for model, color in zip(models, cycle(_COLORS), strict=False):
        card, style = model.card, {"name": _escape_name(model.names[0]), "line": {"color": color}}
        step = 100 / max(1, len(card.losses))
        loss_traces.append({"y": card.losses, "x0": step, "dx": step, "mode": "lines", **style})
        points = [(point.progress, point.map50_95) for point in card.milestones] or [(1, card.val.map50_95)]
        score_traces.append(
            {"x": [100 * x for x, _ in points], "y": [100 * y for _, y in points], "mode": "lines+markers", **style}
        )
    x_axis = _build_axis("training progress (%)", range=[0, 103])
    return (
        _build_figure(loss_traces, x_axis, _build_axis("loss"), 300, showlegend=True),
        _build_figure(score_traces, x_axis, _build_axis(_MAP_TITLE), 300, showlegend=True),
    )

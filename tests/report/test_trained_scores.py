"""Pages and console output present only the scores of trained models as accuracy."""

import json
import re

import pytest

from archsearch.cli import views
from archsearch.report.bundle_page import write_bundle_report
from archsearch.report.comparison import write_comparison
from archsearch.report.page import write_report
from archsearch.schemas.ablation import Ablation
from archsearch.schemas.results import Summary
from archsearch.space.search_space import load_architecture
from archsearch.storage.results import get_ablation_path, read_report_data, read_summary

TEACHER = {
    "kind": "fine-tuned",
    "name": "<img src=x onerror=alert(1)>[bold]",
    "val": {"map50": 0.95, "map50_95": 0.678},
    "val_image_count": 200,
    "training_seconds": 68,
    "unlabeled": {"frames": 1200, "near_duplicates": 31, "held_out_matches": 12, "boxes": 3400},
}
TEACHER_PHRASES = ["fine-tuned ViT", "1m08s", "67.8", "1,200", "3,400 boxes model-labelled", "test images (12)"]


def make_score(map50_95):
    return {"map50": 0.9, "map50_95": map50_95, "interval": (map50_95 - 0.02, map50_95 + 0.03)}


def make_point(budget_ms, size, train_seconds, map50_95):
    latencies = {"budget_ms": budget_ms, "latency_ms": 0.55 * budget_ms, "latency_upper_ms": 0.95 * budget_ms}
    return {**latencies, "size": size, "train_seconds": train_seconds, "score": make_score(map50_95)}


@pytest.fixture
def earlier_summary(copy_stored):
    """A run of 0.3.0. Trials 2 to 5 are on the latest supernet, and score 43.6, 44.2, 42.5 and 43.6."""
    return read_summary(copy_stored("0.3.0") / "run")


@pytest.fixture
def summary(earlier_summary):
    """The same run, with a teacher, a trade-off curve, and two rungs of trials 3 and 5."""
    document = earlier_summary.model_dump()
    document["models"]["best"] |= {"training_seconds": 125, "teacher": TEACHER}
    rungs = [
        {"number": 1, "samples": 1000, "image_count": 64, "scores": {3: make_score(0.46), 5: make_score(0.47)}},
        {"number": 2, "samples": 3000, "image_count": 64, "scores": {5: make_score(0.52)}},
    ]
    points = [make_point(1, (96, 128), 140, 0.31), make_point(4, (192, 256), 185, 0.58)]
    trade_off = {"finalist": "best", "image_count": 64, "points": points}
    changes = {"folder": earlier_summary.folder, "rungs": rungs, "trade_off": trade_off, "teacher": TEACHER}
    return Summary.model_validate(document | changes)


def render_report(summary):
    write_report(summary)
    return (summary.folder / "report.html").read_text("utf-8")


def read_figure(page, plot_id):
    return json.loads(re.search(f'id="{plot_id}" style=.*?application/json">(.*?)</script>', page, re.DOTALL)[1])


def test_the_trade_off_plot_has_only_trained_models_with_their_times_and_the_teacher(summary):
    figure = read_figure(render_report(summary), "trade-off")
    curve, finalist = figure["data"]
    assert (curve["y"], curve["error_y"]["arrayminus"], curve["error_y"]["array"]) == ([31, 58], [2, 2], [3, 3])
    assert [text.strip() for text in curve["text"]] == ["96×128, 2m20s", "192×256, 3m05s"]
    assert finalist["name"] == "best, trained for 2m05s"
    assert finalist["y"] == pytest.approx([100 * summary.models["best"].val.map50_95], abs=0.01)
    assert figure["layout"]["shapes"][-1]["y0"] == 67.8


def test_fine_tuned_trials_are_plotted_by_rung_and_never_among_the_ranking_scores(summary):
    page = render_report(summary)
    halving = {trace["name"]: trace["y"] for trace in read_figure(page, "halving")["data"]}
    assert halving == {"trial 3": [46], "trial 5": [47, 52]}
    write_comparison([summary, summary], summary.folder / "comparison.html")
    comparison = (summary.folder / "comparison.html").read_text("utf-8")
    for text, plot_id in [(page, "front"), (page, "macs"), (page, "parameters"), (comparison, "front")]:
        figure = read_figure(text, plot_id)
        assert {trial for trace in figure["data"] for trial in trace["customdata"]} == {2, 4}
        assert "shared-weight ranking score" in figure["layout"]["yaxis"]["title"]["text"]


def test_a_run_whose_trials_were_all_fine_tuned_has_no_ranking_plot(summary):
    rung = summary.rungs[0].model_copy(update={"scores": dict.fromkeys(range(6), summary.rungs[0].scores[3])})
    page = render_report(summary.model_copy(update={"rungs": (rung,)}))
    assert 'id="halving"' in page and 'id="front"' not in page


def test_an_earlier_run_has_no_budget_table_and_plots_only_its_finalist(earlier_summary):
    page = render_report(earlier_summary)
    assert 'id="budgets"' not in page and 'id="halving"' not in page and "trained no model for another budget" in page
    assert [len(trace["y"]) for trace in read_figure(page, "trade-off")["data"]] == [1]


def test_the_console_and_the_bundle_page_state_training_times_and_the_teacher(summary, capsys, tmp_path):
    card, bundle = summary.models["best"], summary.bundles[0]
    views.print_summary(summary)
    run_output = capsys.readouterr().out
    assert re.search(r"4 ms +192x256 +2.2 \(3.8\) +58.0 \(56.0 to 61.0\) +3m05s", run_output)
    views.print_bundle(card, bundle)
    report_data = read_report_data(summary.folder, "best")
    write_bundle_report(tmp_path / "page.html", card, load_architecture(bundle), report_data, summary.data)
    page = (tmp_path / "page.html").read_text("utf-8")
    for text in (run_output, capsys.readouterr().out, page):
        assert [phrase for phrase in ["2m05s", *TEACHER_PHRASES] if phrase not in text] == []
    assert TEACHER["name"] in run_output and TEACHER["name"] not in page


@pytest.mark.parametrize(("quick", "conclusion"), [(True, "ranks higher"), (False, "better")])
def test_a_quick_ablation_describes_the_ranking_and_not_accuracy(earlier_summary, capsys, quick, conclusion):
    change = {"mean": 0.02, "interval": (0.01, 0.03), "each": [0.02], "within_noise": False}
    effect = {"choice": "APM", "before": "off", "after": "on", "trials": [3], "latency_ms": 1, "latency_backed": True}
    effects = [effect | {"map50": change, "map50_95": change}]
    ablation = Ablation(quick=quick, steps=0 if quick else 9, pictures=64, effects=effects, left_out=())
    get_ablation_path(earlier_summary.folder, quick).write_text(ablation.model_dump_json())
    views.print_ablation(ablation, earlier_summary.folder)
    section = re.search(r'<table class="ablation">.*?</p>', render_report(earlier_summary), re.DOTALL)[0]
    for text in (capsys.readouterr().out, section):
        assert conclusion in text and ("mAP" in text, "not of accuracy" in text) == (not quick, quick)


@pytest.mark.slow
def test_the_page_shows_the_budgets_the_rungs_and_the_fidelity_of_a_trial(summary, open_page):
    write_report(summary)
    page = open_page(summary.folder / "report.html")
    assert all(phrase in page.locator("#teacher").inner_text() for phrase in [TEACHER["name"], *TEACHER_PHRASES])
    last_budget = page.locator("#budgets tr:last-child td").all_inner_texts()
    assert last_budget == ["4 ms", "192×256", "2.2 (3.8)", "90.0", "58.0", "56.0 to 61.0", "3m05s"]
    assert page.locator("#rungs td:last-child").all_inner_texts() == ["52.0", "–"]
    assert page.locator("#finalists td:last-child").all_inner_texts() == ["2m05s"]
    for trial, expected in [(5, "mAP50-95 52.0 after fine-tuning on 3,000 samples"), (4, "ranking score 42.5")]:
        page.evaluate(f"showTrial({trial})")
        assert expected in page.locator("#trial p").inner_text()

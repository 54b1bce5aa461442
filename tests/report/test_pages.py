import shlex

import pytest

import archsearch
from archsearch import InputError
from archsearch.report.rungs import select_shared_weight_rows
from archsearch.storage.results import read_summary
from archsearch.storage.trial_table import read_trials


def test_the_page_shows_the_best_model_and_escapes_class_names(resumed_run, open_page):
    page, classes = open_page(resumed_run.directory / "report.html"), resumed_run.summary["data"]["classes"]
    best = resumed_run.summary["models"]["best"]
    assert f"{100 * best['test']['map50']:.1f}\n95% interval" in page.locator(".metrics div").first.inner_text()
    assert page.locator("#finalists td:first-child").all_inner_texts() == list(resumed_run.summary["models"])
    assert "<script>" in classes and page.locator("#classes td:first-child").all_inner_texts() == classes
    assert set(classes) <= set(page.locator(".legendtext").all_text_contents())
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 100) && document.images.length") >= 6
    page.set_viewport_size({"width": 380, "height": 700})
    page.wait_for_timeout(1000)  # the plots are laid out again
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_the_error_analysis_is_of_the_validation_split_and_escapes_class_names(resumed_run, open_page):
    page, data = open_page(resumed_run.directory / "report.html"), resumed_run.summary["data"]
    assert f"On the {data['splits']['val']['images']} validation images" in page.locator("#errors + p").inner_text()
    assert page.locator(".confusion td:first-child").all_inner_texts() == [*sorted(data["classes"]), "none"]
    counts = [
        int(text) for text in page.locator(".confusion tr:not(:last-child) .heat").all_inner_texts() if text != "·"
    ]
    assert sum(counts) == data["splits"]["val"]["boxes"]


def test_a_click_on_a_point_shows_its_architecture_and_the_command_that_exports_it(resumed_run, open_page):
    page = open_page(resumed_run.directory / "report.html")
    rows = select_shared_weight_rows(read_trials(resumed_run.directory), read_summary(resumed_run.directory).rungs)
    row = min((row for row in rows if row.latest), key=lambda row: row.latency_ms)
    page.locator("#front").scroll_into_view_if_needed()
    boxes = [point.bounding_box() for point in page.locator("#front .point").all()]
    x, y = min((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) for box in boxes if box["width"] < 10)
    page.mouse.click(x, y, delay=150)
    page.get_by_text(f"Trial {row.trial}: {row.family}").wait_for()
    shown = dict(zip(*(page.locator(f"#trial {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True))
    assert all(shown[path] == option for path, option in row.choices.items() if not path.startswith("backbone"))
    command = shlex.split(page.locator("#trial pre").inner_text())
    assert command[:5] == ["archsearch", "export", str(resumed_run.directory), "--trial", str(row.trial)]


def test_several_runs_are_compared_without_importing_torch(resumed_run, stored, open_page, shell, tmp_path):
    result = shell("report", resumed_run.directory, stored / "run", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert result.returncode == 0 and "torch" not in result.stderr
    page = open_page(tmp_path / "comparison.html")
    assert page.locator("#best-models th").all_inner_texts() == ["", resumed_run.directory.name, "run"]
    assert "different images" in page.locator(".note").first.inner_text()


def test_a_report_overwrites_only_another_report(stored, tmp_path):
    for _ in range(2):
        archsearch.make_report(stored / "run", out=tmp_path / "page.html")
    (tmp_path / "page.html").write_text("not a report")
    with pytest.raises(InputError, match="is not a report"):
        archsearch.make_report(stored / "run", out=tmp_path / "page.html")
    with pytest.raises(InputError, match="not the directory of a finished run"):
        archsearch.make_report(tmp_path)


def test_a_trial_table_saved_by_a_spreadsheet_loads_unchanged(stored, tmp_path):
    text = (stored / "run/trials.csv").read_text().replace("True", "TRUE").replace("False", "FALSE")
    (tmp_path / "trials.csv").write_text(text, "utf-8-sig", newline="\r\n")
    assert read_trials(tmp_path) == read_trials(stored / "run")

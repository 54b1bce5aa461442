import html
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import archsearch
from archsearch import InputError
from archsearch.cli.views import print_bundle
from archsearch.data.dataset import ImageRecord
from archsearch.evaluation.error_analysis import analyze_errors
from archsearch.evaluation.error_matching import classify_detections
from archsearch.inference.detections import Detections
from archsearch.report.bundle_page import write_bundle_report
from archsearch.report.confusion_matrix import lay_out_confusion_matrix
from archsearch.report.error_images import build_error_report
from archsearch.space.search_space import load_architecture
from archsearch.storage.results import read_report_data, read_summary

STORED = Path(__file__).parents[1] / "stored/0.3.0"
RUN, DATA = STORED / "run", STORED / "data"


@pytest.fixture
def background_directory(scenes, tmp_path):
    """Eight images without label files. They show objects, so the model has false positives."""
    return shutil.copytree(scenes / "test/images", tmp_path / "plain")


def test_eval_of_a_run_directory_prints_and_writes_the_analysis(invoke_cli, tmp_path):
    page = tmp_path / "new/errors.html"
    result = json.loads(invoke_cli("eval", RUN, "--data", DATA, "--json").stdout)
    stdout = invoke_cli("eval", RUN, "--data", DATA, "--report", page).stdout
    errors, summary = result["errors"], read_summary(RUN)
    assert errors["map50"] == pytest.approx(summary.models["best"].val.map50, abs=0.001)
    assert sum(cell["count"] for cell in errors["confusion"] if cell["label"]) == summary.data.splits["val"].boxes
    text = html.unescape(page.read_text("utf-8"))
    assert errors["advice"] and all(sentence in stdout and sentence in text for sentence in errors["advice"])
    assert "Confusion matrix" in text and Path(errors["worst_images"][0]["file"]).name in text


@pytest.mark.parametrize("has_empty_labels", [False, True])
def test_eval_counts_false_positives_on_data_without_boxes(invoke_cli, background_directory, has_empty_labels):
    paths, page = sorted(background_directory.iterdir()), background_directory.with_name("page.html")
    for path in paths if has_empty_labels else ():
        path.with_suffix(".txt").touch()
    expected = sum(map(len, archsearch.load(RUN, confidence=0.05)(paths)))
    result = archsearch.evaluate(RUN, data=background_directory, confidence=0.05)
    assert result.errors.background.per_image == expected / 8 > 0 and not hasattr(result, "map50")
    assert any("has no label files" in note for note in result.notes) != has_empty_labels
    stdout = invoke_cli("eval", RUN, "--data", background_directory, "--confidence", 0.05, "--report", page).stdout
    assert f"without boxes: {expected / 8:.2f}" in stdout and f"<b>{expected / 8:.2f}</b>" in page.read_text("utf-8")


def test_background_images_are_added_to_a_labeled_set_unless_they_may_have_labels(background_directory):
    alone, merged = (archsearch.evaluate(RUN, data=data) for data in (DATA, [DATA, background_directory]))
    assert merged.images == alone.images + 8 and merged.errors.background.images >= 8
    (background_directory / "labels.csv").write_text("file,x,y")
    for data in (background_directory, DATA / "images"):
        with pytest.raises(InputError, match="no labels for them"):
            archsearch.evaluate(RUN, data=data)


def test_tiles_enlarge_the_objects_at_the_input(invoke_cli):
    whole, tiled = (
        json.loads(invoke_cli("eval", RUN, "--data", DATA, "--json", *options).stdout)["errors"]
        for options in ([], ["--tile"])
    )
    assert tiled["per_size"]["under 8 px"]["objects"] < whole["per_size"]["under 8 px"]["objects"]
    assert tiled["map50"] != whole["map50"]


def test_an_invalid_report_path_is_refused_before_anything_is_written(tmp_path):
    (tmp_path / "notes.html").write_text("not a report")
    for path, message in (
        (tmp_path / "notes.html", "is not a report"),
        (tmp_path / "notes.html/page.html", "not a writable directory"),
        (tmp_path, "path of an .html file"),
        (RUN / "report.html", "is reserved"),
    ):
        with pytest.raises(InputError, match=message):
            archsearch.evaluate(RUN, data=DATA, report=path, coco=tmp_path / "coco")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["not a report"]


def test_a_run_without_a_stored_analysis_gets_the_command_that_writes_one(tmp_path):
    text = archsearch.make_report(RUN, out=tmp_path / "page.html").read_text("utf-8")
    assert "--report errors.html" in text and "Confusion matrix" not in text


def test_the_page_of_a_bundle_escapes_and_summarizes_hundreds_of_classes(tmp_path, capsys):
    classes, labels = [f"<b>{index}" for index in range(300)], np.arange(300)
    boxes = np.column_stack([labels, 0 * labels, labels + 1, 0 * labels + 9]).astype(float)
    image = ImageRecord(str(DATA / "images/0000.jpg"), (300, 300), boxes, labels, 0 * labels)
    detections = Detections(boxes, np.full(300, 0.9), np.where(labels == 299, 150, labels))
    result = classify_detections([image], [detections], classes, 0.5, 100)
    errors = build_error_report(analyze_errors(result, (300, 300)), result)
    matrix = lay_out_confusion_matrix(errors.analysis)
    assert np.shape(matrix.counts) == (18, 18) and np.sum(matrix.counts) == 300
    assert matrix.counts[matrix.names.index("<b>299")][matrix.names.index("<b>150")] == 1

    summary, page = read_summary(RUN), tmp_path / "report.html"
    report_data = read_report_data(RUN, "best").model_copy(update={"val_errors": errors})
    write_bundle_report(page, summary.models["best"], load_architecture(summary.bundles[0]), report_data, summary.data)
    body = page.read_text("utf-8").partition("\n<script>")[0]
    assert "&lt;b&gt;299" in body and "284 others" in body and "<b>299" not in body
    print_bundle(summary.models["best"], tmp_path)
    assert f"The report: {page}" in capsys.readouterr().out

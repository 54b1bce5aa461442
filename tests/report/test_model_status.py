import json
import shutil

import jinja2
import pytest

from archsearch.cli import views
from archsearch.report.comparison import write_comparison
from archsearch.report.page import write_report
from archsearch.schemas.results import ModelCard
from archsearch.storage.results import read_summary

ZERO_SCORES = {"map50": 0.004, "map50_95": 0, "per_class": {}, "confidence": 0.5}
LOW_SCORES = ZERO_SCORES | {"map50": 0.15}
DENSE_SCORES = ZERO_SCORES | {"map50": 0.8, "detection_limits": {"per_class": 1000, "per_image": 1200}}
FP16_CHECK = {"pictures": 64, "fp32": {"map50": 1, "map50_95": 1}, "fp16": {"map50": 1, "map50_95": 1}}


def render_outputs(run_directory, changes, capsys):
    """Apply `changes` to the best model's card, and return the summary and each text that presents it."""
    document = json.loads((run_directory / "summary.json").read_text())
    document["models"]["best"] |= {"val_image_count": 30, "fp16_check": FP16_CHECK} | changes
    (run_directory / "summary.json").write_text(json.dumps(document))
    summary, outputs = read_summary(run_directory), {}
    views.print_summary(summary)
    outputs["run"] = capsys.readouterr().out
    views.print_bundle(summary.models["best"], run_directory)
    outputs["train"] = capsys.readouterr().out
    write_report(summary)
    other = read_summary(shutil.copytree(run_directory, run_directory.with_name("other")))
    write_comparison([summary, other], run_directory / "comparison.html")
    outputs |= {name: (run_directory / f"{name}.html").read_text("utf-8") for name in ("report", "comparison")}
    templates = jinja2.Environment(loader=jinja2.PackageLoader("archsearch.export", "."))
    outputs["readme"] = templates.get_template("README.md.jinja").render(card=summary.models["best"])
    return summary, outputs


@pytest.mark.parametrize(
    ("changes", "status", "phrases"),
    [
        ({"val": ZERO_SCORES}, "failed", ["must not be deployed", "Validation mAP50 is 0.4", "data check"]),
        ({"test": ZERO_SCORES}, "failed", ["must not be deployed", "Test mAP50 is 0.4", "data check"]),
        ({"val_image_count": 8}, "unreliable", ["cannot be trusted", "(8, minimum 30)", "Label more"]),
        ({"val": LOW_SCORES, "training_pictures": 96}, "unreliable", ["cannot be trusted", "96 samples", "--time"]),
        ({"training_pictures": 96}, "ok", []),
        ({"val": DENSE_SCORES}, "ok", ["1,000 detections per class and 1,200 per image"]),
    ],
)
def test_every_output_states_the_status_its_cause_and_the_remedy(stored, capsys, changes, status, phrases):
    summary, outputs = render_outputs(stored / "run", changes, capsys)
    assert [(name, phrase) for name, text in outputs.items() for phrase in phrases if phrase not in text] == []
    assert ("The model to deploy" in outputs["run"], "Deploy <code>" in outputs["report"]) == (status == "ok",) * 2
    document = json.loads(summary.model_dump_json())
    card = document["models"]["best"]
    assert (document["status"], card["status"], bool(card["warnings"])) == (status, status, status != "ok")
    assert ModelCard.model_validate(card) == summary.models["best"]
    assert type(summary).model_validate(document).models == summary.models


def test_stored_results_without_an_image_count_get_a_status(stored):
    assert "(6, minimum 30)" in read_summary(stored / "run").models["best"].warnings[0]
    card = json.loads((stored / "run/models/best/model.json").read_text())
    assert ModelCard.model_validate(card | {"fp16_check": FP16_CHECK | {"pictures": 8}}).status == "unreliable"

"""Files that released versions wrote stay usable. Add a project to tests/stored for each new format."""

import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch

import archsearch
from archsearch.data.loader import load_dataset
from archsearch.execution.jobs import DetectorTraining
from archsearch.schemas.profile import load_profile
from archsearch.space.search_space import load_architecture
from archsearch.storage.trial_table import read_trials
from archsearch.utils import builtin_files


@pytest.fixture(params=sorted(path.name for path in (Path(__file__).parents[1] / "stored").iterdir()))
def project(request, copy_stored):
    return copy_stored(request.param)


def read_stored_card(project):
    return json.loads((project / "run/summary.json").read_text())["models"]["best"]


def test_a_stored_architecture_and_profile_give_the_stored_cost(project):
    run_directory, stored_card = project / "run", read_stored_card(project)
    architecture_path = run_directory / "models/best/architecture.yaml"
    inspection = archsearch.inspect(architecture_path, classes=4, profile=run_directory / "profile.yaml")
    assert all(getattr(inspection, key) == stored_card[key] for key in ("parameters", "macs", "latency_ms"))


def test_a_stored_measured_profile_predicts_latency(project):
    assert load_profile(project / "measured.yaml").setup.runtime == "onnxruntime"
    inspection = archsearch.inspect(project / "run/models/best", profile=project / "measured.yaml")
    assert 0 < inspection.latency_ms <= inspection.latency_upper_ms


def test_a_stored_bundle_reproduces_its_score_and_can_be_fine_tuned(project, tmp_path):
    bundle, data, stored_map50 = (
        project / "run/models/best",
        project / "data",
        read_stored_card(project)["val"]["map50"],
    )
    assert archsearch.evaluate(bundle, data=data).map50 == pytest.approx(stored_map50, abs=0.001) and stored_map50 > 0.3
    assert archsearch.train(bundle, data=data, out=tmp_path / "model", epochs=1).val.map50 > stored_map50 / 2


def test_a_stored_run_is_opened_reported_exported_and_retargeted(project, tmp_path):
    run_directory, stored_card = project / "run", read_stored_card(project)
    summary = archsearch.run(run_directory / "recipe.yaml", out=run_directory)
    assert summary.models["best"].val.map50 == stored_card["val"]["map50"]
    assert "95% interval" in archsearch.make_report(run_directory).read_text("utf-8")
    card = archsearch.export_trial(run_directory, trial=stored_card["trial"], out=tmp_path / "model")
    assert card.val.map50 == pytest.approx(stored_card["val"]["map50"], abs=0.001)
    assert load_architecture(tmp_path / "model") == load_architecture(run_directory / "models/best")
    retargeted = archsearch.retarget(run_directory, profile="v100", out=tmp_path / "v100", time="1s")
    assert retargeted.models["best"].val.map50 > 0.05


def test_an_interrupted_run_of_0_3_0_resumes_at_its_last_stage_with_its_split(copy_stored, invoke_cli, tmp_path):
    project = copy_stored("0.3.0")
    run_directory, stored_card = project / "interrupted", read_stored_card(project)
    stored_trials = read_trials(run_directory)
    result = invoke_cli("run", project / "recipe.yaml", "--out", run_directory)
    assert result.returncode == 0 and result.stdout.count("  done in ") == 1
    assert read_trials(run_directory) == stored_trials
    summary = archsearch.run(project / "recipe.yaml", out=run_directory)
    card = summary.models["best"]
    assert (card.trial, card.training_pictures) == (stored_card["trial"], stored_card["training_pictures"])
    assert card.val.map50 == pytest.approx(stored_card["val"]["map50"], abs=0.05)
    assert "95% interval" in (run_directory / "report.html").read_text("utf-8")

    archsearch.evaluate(summary.bundles[0], data=project / "data", coco=tmp_path / "coco")
    scored_images = json.loads((tmp_path / "coco/ground_truth.json").read_text())["images"]
    stored_splits = json.loads((project / "splits.json").read_text())
    assert {image["file_name"] for image in scored_images} == set(stored_splits["val"])


@pytest.mark.parametrize("name", ["run", pytest.param("interrupted", marks=pytest.mark.slow), "taught"])
def test_a_run_of_0_5_0_keeps_its_split_which_todays_rules_would_change(copy_stored, tmp_path, name):
    project = copy_stored("0.5.0")
    expected = set(json.loads((project / "splits.json").read_text())["val"])
    assert expected != {Path(image.path).name for image in load_dataset(project / "data").get_split("val")}
    best = archsearch.run(project / name / "recipe.yaml", out=project / name).models["best"]
    card = archsearch.export_trial(project / name, trial=best.trial, out=tmp_path / "model")
    for index, bundle in enumerate([project / name, tmp_path / "model"]):
        evaluation = archsearch.evaluate(bundle, data=project / "data", coco=tmp_path / str(index))
        scored_images = json.loads((tmp_path / f"{index}/ground_truth.json").read_text())["images"]
        assert {image["file_name"] for image in scored_images} == expected
        assert [evaluation.map50_95, card.val.map50_95] == pytest.approx([best.val.map50_95] * 2, abs=0.002)


@pytest.mark.parametrize("model", ["int8", "variants/model.fp16.onnx"])
def test_a_converted_model_of_0_5_0_reproduces_its_score_and_is_exported_again(copy_stored, tmp_path, model):
    project = copy_stored("0.5.0")
    card = json.loads((project / Path(model).parts[0] / "model.json").read_text())
    expected = card["precisions"].get("fp16", card)["val"]["map50"]
    assert archsearch.evaluate(project / model, data=project / "data").map50 == pytest.approx(expected, abs=0.01)
    exported = archsearch.export_model(project / model, out=tmp_path / "model", profile="cpu_onnxruntime")
    assert exported.classes == tuple(card["classes"])


def test_extending_a_stored_run_continues_from_its_bundles_weights(stored, monkeypatch):
    stored_card, fine_tune, initial_weights, final_weights = read_stored_card(stored), DetectorTraining.__call__, [], []
    stored_weights = safetensors.torch.load((stored / "run/models/best/weights.safetensors").read_bytes())

    def record_weights(self, *arguments):
        initial_weights.append({name: tensor.cpu().clone() for name, tensor in self.detector.state_dict().items()})
        weights, state = fine_tune(self, *arguments)
        final_weights.append(weights)
        return weights, state

    monkeypatch.setattr(DetectorTraining, "__call__", record_weights)
    summary = archsearch.run(stored / "run/recipe.yaml", out=stored / "run", time="14s")
    assert len(initial_weights) == 1
    torch.testing.assert_close(initial_weights[0], stored_weights, rtol=0, atol=0)
    assert any(not torch.equal(final_weights[0][name], weight) for name, weight in stored_weights.items())
    assert summary.models["best"].val.map50_95 >= stored_card["val"]["map50_95"]
    assert (stored / "run/earlier/1/models/best/model.onnx").is_file()


def test_a_run_without_report_data_is_reported_after_its_images_have_moved(stored):
    (stored / "data").rename(stored / "moved")
    assert "Intervals and images are missing" in archsearch.make_report(stored / "run").read_text("utf-8")
    assert "are missing" not in archsearch.make_report(stored / "run", data=stored / "moved").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("has_space_copy", [True, False])
def test_a_run_is_extended_after_a_release_adds_a_choice_to_its_builtin_space(
    tiny_recipe, tmp_path, monkeypatch, has_space_copy
):
    builtin_root, run_directory = builtin_files.list_builtin_files("recipes")["cpu"].parents[1], tmp_path / "run"
    for kind in ("search_spaces", "hardware_profiles"):
        shutil.copytree(builtin_root / kind, tmp_path / kind)
    monkeypatch.setattr(builtin_files, "_BUILTIN_DIRECTORY", tmp_path)
    space_path = shutil.copyfile(tiny_recipe.with_name("space.yaml"), tmp_path / "search_spaces/underwater.yaml")
    options = {"out": run_directory, "space": "underwater"}
    first = archsearch.run(tiny_recipe, time="2s", **options)
    space_path.write_text(space_path.read_text().replace("neck: {", "neck: {taper: {one_of: [1.0, 0.5]}, "))
    if not has_space_copy:
        (run_directory / "space.yaml").unlink()
    assert archsearch.run(tiny_recipe, time="2s", **options) == first
    assert archsearch.run(tiny_recipe, time=f"{first.seconds + 3}s", **options).trials > first.trials
    assert ("neck.taper" in (run_directory / "trials.csv").read_text()) != has_space_copy
    assert archsearch.retarget(run_directory, profile="v100", out=tmp_path / "v100", time="1s").trials > 0

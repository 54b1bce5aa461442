"""A pretrained detector in each command."""

import json
import shutil

import numpy as np
import pytest

import archsearch
from archsearch import InputError
from archsearch.space.families import DETECTOR_FILES
from archsearch.space.search_space import load_architecture
from archsearch.storage.trial_table import read_trials
from archsearch.workflow.compression import Compression
from archsearch.workflow.export import int8_recovery

from onnx_detectors import write_detector


@pytest.fixture(scope="module")
def classes(scenes):
    return (scenes / "classes.txt").read_text().splitlines()


@pytest.fixture
def source(tmp_path, classes):
    write_detector(tmp_path / "my model.onnx", classes=classes)
    return tmp_path / "my model.onnx"


@pytest.fixture(scope="module")
def bundle(tmp_path_factory, scenes):
    """A bundle whose source file no longer exists."""
    directory = tmp_path_factory.mktemp("imported")
    write_detector(directory / "mine.onnx")
    archsearch.train(directory / "mine.onnx", data=scenes, out=directory / "bundle", epochs=20, size="96x128", lr=4e-3)
    (directory / "mine.onnx").unlink()
    return directory / "bundle"


def read_card(bundle):
    return json.loads((bundle / "model.json").read_text())


def test_an_onnx_file_trains_to_a_bundle_that_states_its_license(bundle, classes):
    card = read_card(bundle)
    assert (card["family"], card["weights_license"], card["classes"]) == ("onnx:mine", "Example-1.0", classes)
    assert card["val"]["map50"] > 0.1
    assert "Example-1.0" in (bundle / "README.md").read_text()
    assert archsearch.load(bundle).run_network(np.zeros((1, 3, 96, 128), np.float32)).shape == (1, 8, 12 * 16 + 6 * 8)


def test_its_bundle_trains_further_without_the_source_file(bundle, scenes, tmp_path):
    card = archsearch.train(bundle, data=scenes, out=tmp_path / "more", epochs=1, lr=1e-5)
    assert card.val.map50 == pytest.approx(read_card(bundle)["val"]["map50"], abs=0.05)
    assert archsearch.inspect(bundle).macs == card.macs


@pytest.mark.parametrize(
    ("runtime", "precision"),
    [("onnxruntime", "int8"), ("openvino", "fp32"), ("openvino", "int8"), ("ncnn", "fp16"), ("tensorrt", "fp16")],
)
def test_its_bundle_exports_to_each_runtime(bundle, tmp_path, runtime, precision):
    card = archsearch.export_model(bundle, runtime=runtime, precision=precision, out=tmp_path / "exported", time="5s")
    assert card.val.map50 == pytest.approx(read_card(bundle)["val"]["map50"], abs=0.05)


def test_int8_recovery_of_a_network_with_many_layers_starts_with_the_first_ones(bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(int8_recovery, "_MAX_RANKED_LAYER_COUNT", 10)
    monkeypatch.setattr(int8_recovery, "_LEADING_LAYER_COUNT", 2)
    monkeypatch.setattr(
        int8_recovery.Int8Recovery, "_get_loss", lambda self, model: 1 - len(model.calibration.float_layers) / 4
    )
    card = archsearch.export_model(bundle, runtime="openvino", precision="int8", out=tmp_path / "exported")
    convolutions = [layer.name for layer in load_architecture(bundle).network.layers if layer.operator == "conv"]
    assert set(card.export_check.float_layers) == set(convolutions[:4])


def test_an_architecture_file_selects_the_levels_the_activation_and_apm(source, scenes, tmp_path):
    source.rename(tmp_path / "mine.onnx")
    text = "size: 96\napm: true\nbackbone: {family: 'onnx:mine'}\ndetector: {levels: [8], activation: relu}"
    (tmp_path / "a.yaml").write_text(text)
    archsearch.train(tmp_path / "a.yaml", data=scenes, out=tmp_path / "bundle", epochs=1)
    architecture = load_architecture(tmp_path / "bundle")
    assert (architecture.apm, architecture.levels) == (True, (8,))
    assert not {layer.activation for layer in architecture.network.layers} & {"silu", "mish", "hardswish"}
    archsearch.train(tmp_path / "bundle", data=scenes, out=tmp_path / "more", epochs=1)
    (tmp_path / "a.yaml").write_text(text.replace("[8]", "[4, 8]"))
    with pytest.raises(InputError, match=r"detector\.levels: onnx:mine predicts at the strides \[8, 16\]"):
        archsearch.inspect(tmp_path / "a.yaml")


def test_pruning_resumes_between_rounds_and_reaches_its_latency(source, scenes, tmp_path, monkeypatch):
    options = {"data": scenes, "epochs": 2, "size": 128, "profile": "cpu_onnxruntime", "prune": 0.3}
    expected, compress = archsearch.train(source, out=tmp_path / "expected", **options), Compression._compress
    full_ms = archsearch.inspect(source, size=128, profile="cpu_onnxruntime").latency_ms
    assert 0.6 * full_ms < expected.latency_ms <= 0.7 * full_ms

    def interrupt_fourth_round(self, detector, index):
        if index == 3:
            raise KeyboardInterrupt
        return compress(self, detector, index)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Compression, "_compress", interrupt_fourth_round)
        archsearch.train(source, out=tmp_path / "resumed", **options)
    resumed = archsearch.train(source, out=tmp_path / "resumed", **options)
    assert (resumed.training_pictures, resumed.macs) == (expected.training_pictures, expected.macs)


@pytest.mark.parametrize(("model", "message"), [("plain", "is for pretrained detectors"), (None, r"at most \d+%")])
def test_impossible_pruning_is_refused_before_training(source, scenes, tmp_path, model, message):
    with pytest.raises(InputError, match=f"prune: {message}"):
        archsearch.train(model or source, data=scenes, out=tmp_path / "bundle", prune=0.9, size=64)
    assert not (tmp_path / "bundle").exists()


def test_a_pt_file_is_refused_with_the_way_to_convert_it(tmp_path):
    (tmp_path / "best.pt").write_bytes(b"PK")
    with pytest.raises(InputError, match=r"best\.pt: is a pickle.*format=onnx"):
        archsearch.inspect(tmp_path / "best.pt")


def test_an_onnx_file_is_a_teacher_if_it_has_the_classes(source, scenes, tmp_path):
    options = {"data": scenes, "epochs": 1, "size": 96, "pretrained": False}
    assert archsearch.train("tapered", out=tmp_path / "a", teacher=source, **options).teacher.name == source.name
    write_detector(source)
    with pytest.raises(InputError, match=r"teacher: .* does not detect"):
        archsearch.train("tapered", out=tmp_path / "b", teacher=source, **options)


@pytest.mark.slow
@pytest.mark.parametrize("ray", [None, "local"])
def test_a_run_starts_from_an_onnx_file_and_needs_it_no_longer(source, tiny_recipe, tmp_path, ray):
    options = {"start_from": source, "out": tmp_path / "run", "steps": 40, "trials": 8}
    summary = archsearch.run(tiny_recipe, ray=ray, **options)
    assert "onnx:my_model" in {row.family for row in read_trials(tmp_path / "run")}
    source.unlink()
    assert archsearch.run(tiny_recipe, **options).models == summary.models
    trial = next(row.trial for row in read_trials(tmp_path / "run") if row.family == "onnx:my_model")
    assert (
        archsearch.export_trial(tmp_path / "run", trial=trial, time="2s", out=tmp_path / "trial").family
        == "onnx:my_model"
    )
    retargeted = archsearch.retarget(tmp_path / "run", budget="20ms", time="5s", out=tmp_path / "retargeted")
    assert "onnx:my_model" in {row.family for row in read_trials(retargeted.folder)}


@pytest.mark.slow
def test_a_run_starts_from_a_bundle_of_an_imported_detector(bundle, scenes, tiny_recipe, tmp_path):
    summary = archsearch.run(tiny_recipe, start_from=bundle, data=scenes, out=tmp_path / "run", steps=40, trials=8)
    assert summary.models["best"].family == "onnx:mine"


@pytest.mark.slow
def test_a_short_run_trains_the_first_built_in_detector_and_extends(published_weights, tiny_recipe, tmp_path):
    project = shutil.copytree(tiny_recipe.parent, tmp_path / "project")
    (project / "space.yaml").write_text("size: 128\nbackbone: {family: {one_of: [yolox_nano, picodet_xs]}}")
    options = {"out": tmp_path / "run", "pretrained": True, "finalists": {"best": {}}, "baseline": "picodet_xs"}
    summary = archsearch.run(project / "recipe.yaml", time="20s", **options)
    assert summary.models["best"].family == "yolox_nano"
    assert {row.family for row in read_trials(tmp_path / "run")} == {"yolox_nano", "picodet_xs"}
    assert archsearch.run(project / "recipe.yaml", time=f"{summary.seconds + 20}s", **options).seconds > summary.seconds


@pytest.mark.parametrize("family", DETECTOR_FILES)
def test_inspect_takes_each_built_in_detector(published_weights, invoke_cli, family):
    result = invoke_cli("inspect", family, "--size", "416", "--classes", "80", "--json")
    # In millions, as their makers publish them.
    published_parameters = {"picodet_xs": 0.70, "picodet_s": 1.18, "picodet_m": 3.46, "picodet_s_esnet": 0.99}
    published_parameters |= {"nanodet_plus_m": 1.17, "yolox_nano": 0.91, "yolox_tiny": 5.06}
    assert json.loads(result.stdout)["parameters"] == pytest.approx(1e6 * published_parameters[family], rel=0.03)

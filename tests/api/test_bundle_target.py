"""A bundle's device, runtime, precision and latency agree, and it holds nothing that should not be deployed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import archsearch
from archsearch import InputError

STORED = Path(__file__).parents[1] / "stored/0.3.0"
DATA = STORED / "data"


def get_target(card):
    return card.device, str(card.deployment), card.latency_ms


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    """For a Raspberry Pi 5, under a name that no built-in profile has. That profile's file is deleted."""
    root = tmp_path_factory.mktemp("target")
    text = (Path(archsearch.__file__).parents[1] / "hardware_profiles/raspberry_pi_5.yaml").read_text()
    (root / "board.yaml").write_text(
        text.replace("name: Raspberry Pi 5", "name: Our board") + "setup: {runtime: ncnn, ssh: me@our-board}\n"
    )
    archsearch.train(STORED / "run", data=DATA, out=root / "bundle", epochs=1, profile=root / "board.yaml")
    (root / "board.yaml").unlink()
    return root / "bundle"


def test_training_a_bundle_keeps_its_device_runtime_and_precision(bundle, tmp_path):
    expected_ms = archsearch.inspect(bundle, profile="raspberry_pi_5").latency_ms
    card = archsearch.train(bundle, data=DATA, out=tmp_path / "model", epochs=1)
    assert get_target(card) == ("Our board", "ncnn fp16", expected_ms) and card.model_file.endswith(".param")


def test_an_export_for_another_runtime_has_a_matching_prediction_or_none(bundle, tmp_path, invoke_cli):
    card = archsearch.export_model(bundle, out=tmp_path / "unknown", runtime="onnxruntime")
    assert get_target(card) == (None, "onnxruntime fp32", None)
    result = invoke_cli("train", tmp_path / "unknown", "--data", DATA, "--epochs", 1, "--out", tmp_path / "trained")
    assert "No latency is predicted" in result.stdout and " ms" not in (tmp_path / "trained/README.md").read_text()
    with pytest.raises(InputError, match="give --profile"):
        archsearch.train(tmp_path / "trained", data=DATA, out=tmp_path / "other", budget="20ms")
    card = archsearch.export_model(tmp_path / "trained", out=tmp_path / "orin", profile="jetson_orin_nano")
    expected_ms = archsearch.inspect(bundle, profile="jetson_orin_nano").latency_ms
    assert get_target(card) == ("Jetson Orin Nano", "tensorrt fp16", expected_ms)
    with pytest.raises(InputError, match="predicts for tensorrt fp16"):
        archsearch.export_model(bundle, out=tmp_path / "other", profile="jetson_orin_nano", runtime="ncnn")


def test_an_export_keeps_the_path_of_the_training_data(bundle, tmp_path):
    other_data = shutil.copytree(DATA, tmp_path / "other")
    assert archsearch.export_model(bundle, out=tmp_path / "model", data=other_data).data == (str(DATA),)


def test_a_bundle_has_no_image_of_the_dataset_and_no_ssh_host(bundle):
    assert "our-board" not in (bundle / "profile.yaml").read_text()
    assert "Error analysis" in (bundle / "report.html").read_text()
    assert not any(b"data:image/jpeg;base64,/9j" in path.read_bytes() for path in bundle.iterdir())


def test_a_failed_model_is_written_and_exits_with_status_1(invoke_cli, tmp_path):
    arguments = ["--data", DATA, "--epochs", 1, "--no-pretrained", "--lr", 1e-9, "--out", tmp_path / "model", "--json"]
    result = invoke_cli("train", STORED / "run", *arguments)
    assert (result.returncode, json.loads(result.stdout)["status"]) == (1, "failed")


def test_the_bundles_script_takes_a_confidence_and_fails_on_an_unreadable_source(bundle):
    def run_script(*arguments):
        return subprocess.run([sys.executable, "detect.py", "model.onnx", *arguments], cwd=bundle, capture_output=True)

    detections = json.loads(run_script(DATA / "images/0000.jpg", "--confidence", "0.02").stdout)["detections"]
    assert 0.02 <= detections[-1]["score"] < json.loads((bundle / "model.json").read_text())["confidence"]
    assert run_script("missing.jpg").returncode == 2


def test_an_empty_value_is_refused_and_does_not_select_other_data(tmp_path):
    with pytest.raises(InputError, match='"" is not a path'):
        archsearch.train(STORED / "run", data=DATA, out=tmp_path / "model", unlabeled="", teacher=None)
    (tmp_path / "recipe.yaml").write_text("format: 1\nprofile: v100\nbudget: 5ms\ndata:\n")
    with pytest.raises(InputError, match="data: is empty"):
        archsearch.run(tmp_path / "recipe.yaml", out=tmp_path / "run")
    with pytest.raises(InputError, match="omit --teacher none"):
        archsearch.train(STORED / "run", data=DATA, out=tmp_path / "model", unlabeled=DATA, teacher=None)


def test_a_bundles_readme_has_the_commands_that_work_on_each_board(bundle):
    readme = (bundle / "README.md").read_text()
    assert readme.index("-m venv") < readme.index("pip install") and "\ntrtexec " in readme
    assert "Picamera2" in readme and "nvarguscamerasrc" in readme


@pytest.mark.parametrize("command", ["train", "eval", "export", "run", "retarget", "data"])
def test_an_empty_data_option_is_not_the_working_directory(invoke_cli, tmp_path, command):
    run, output = STORED / "run", ["--out", tmp_path / "out"]
    arguments = {"eval": [run], "run": ["gpu", *output], "retarget": [run, "--budget", "9ms", *output]}
    options = ["check", ""] if command == "data" else [*arguments.get(command, [run, *output]), "--data", ""]
    result = invoke_cli(command, *options, cwd=DATA)
    assert result.returncode == 2 and ('"" is not a path' in result.stderr or "is empty" in result.stderr)

"""`export` of a finished model, on the run that version 0.3.0 stored."""

import json
import pickle
import shutil
import subprocess
import sys
from unittest.mock import Mock

import cv2
import numpy as np
import pytest
import torch

import archsearch
from archsearch import InputError
from archsearch.errors import ExportError
from archsearch.evaluation.bundle_evaluation import EvaluationData
from archsearch.export.exporters import conversion
from archsearch.export.onnx_exporter import export_onnx, fold_batch_norms
from archsearch.export.quantization import compute_output_distance
from archsearch.export.weights import load_detector
from archsearch.models.untrained import generate_noise
from archsearch.schemas.deployment import Deployment, ExportCheck
from archsearch.space.search_space import load_architecture
from archsearch.utils.documents import dump_yaml
from archsearch.workflow.export.deployment import ConvertedModel, ExportImages
from archsearch.workflow.export.int8_recovery import Int8Recovery

MODEL_FILES = {
    ("onnxruntime", "int8"): "model.int8.onnx",
    ("openvino", "int8"): "model.xml",
    ("ncnn", "fp16"): "model.ncnn.param",
    ("tensorrt", "fp16"): "model.fp16.onnx",
}
INT8 = Deployment(precision="int8")


@pytest.fixture(scope="module")
def project(copy_stored):
    return copy_stored("0.3.0")


@pytest.fixture(scope="module")
def image_path(project):
    return next((project / "data").rglob("*.jpg"))


@pytest.fixture(scope="module", params=MODEL_FILES, ids="-".join)
def exported(request, project, invoke_cli):
    """The bundle, its model.json, and the command's stdout."""
    (runtime, precision), bundle = request.param, project / "-".join(request.param)
    result = invoke_cli("export", project / "run", "--runtime", runtime, "--precision", precision, "--out", bundle)
    assert result.returncode == 0, result.stderr
    card = json.loads((bundle / "model.json").read_text("utf-8"))
    assert (card["runtime"], card["precision"], card["model_file"]) == (*request.param, MODEL_FILES[request.param])
    return bundle, card, result.stdout


def test_the_stored_and_printed_scores_are_those_that_eval_gives(exported, project):
    bundle, card, stdout = exported
    score, fp32_score = (
        archsearch.evaluate(path, data=project / "data").map50_95 for path in (bundle, project / "run")
    )
    check = card["export_check"]
    assert (card["val"]["map50_95"], check["fp32_val"]["map50_95"]) == pytest.approx((score, fp32_score), abs=1e-3)
    assert (
        score == pytest.approx(fp32_score, abs=0.02) and f"mAP50-95 is {100 * check['val']['map50_95']:.1f}" in stdout
    )
    is_timed = card["runtime"] != "tensorrt"
    assert bool(check["latency_ms"] and check["fp32_latency_ms"]) == ("times the speed" in stdout) == is_timed


def test_load_runs_the_bundles_runtime_from_its_directory_its_file_or_a_pickle(exported, image_path):
    bundle, card, _ = exported
    models = [archsearch.load(bundle), archsearch.load(bundle / card["model_file"])]
    for model in [*models, pickle.loads(pickle.dumps(models[0]))]:
        assert (model.runtime, model.confidence) == (
            card["runtime"].replace("tensorrt", "onnxruntime"),
            card["confidence"],
        )
        assert len(model(image_path)) and np.array_equal(model(image_path).boxes, models[0](image_path).boxes)
        assert not model.stretch_contrast  # as in the bundle of 0.3.0


def test_the_bundles_script_runs_its_runtime_on_an_image_a_video_and_a_camera(exported, image_path, tmp_path):
    bundle, card, _ = exported
    image, video_path = cv2.imread(str(image_path)), tmp_path / "dive.avi"
    writer = cv2.VideoWriter(str(video_path), cv2.VideoWriter_fourcc(*"MJPG"), 10, image.shape[1::-1])
    for _ in range(2):
        writer.write(image)
    writer.release()
    fake_camera = (
        f"import cv2; real = cv2.VideoCapture; cv2.VideoCapture = lambda s: real({str(video_path)!r} if s == 0 else s)"
    )
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules['archsearch'] = None\n{fake_camera}")
    command = [sys.executable, "detect.py", card["model_file"], image_path, video_path, "0"]
    output = subprocess.check_output(command, cwd=bundle, env={"PYTHONPATH": str(tmp_path), "HOME": str(tmp_path)})
    results = [json.loads(line) for line in output.splitlines()]
    assert [result.get("frame") for result in results] == [None, 0, 1, 0, 1] and results[-1]["detections"]
    boxes = np.array([detection["box"] for detection in results[0]["detections"]])
    assert boxes == pytest.approx(archsearch.load(bundle)(image_path).boxes, abs=2)
    assert card["model_file"] in (bundle / "README.md").read_text("utf-8")


def test_an_export_can_be_exported_again_without_its_data_except_in_int8(project, tmp_path):
    source = shutil.copytree(project / "run/models/best", tmp_path / "alone")
    first = archsearch.export_model(source, out=tmp_path / "first", runtime="openvino")
    assert first.export_check.val is None and "not scored" in first.export_check.findings[0]
    second = archsearch.export_model(tmp_path / "first/model.xml", out=tmp_path / "second", precision="fp16")
    assert str(second.deployment) == "openvino fp16" and (tmp_path / "second/weights.safetensors").is_file()
    with pytest.raises(InputError, match="give --data"):
        archsearch.export_model(source, out=tmp_path / "third", precision="int8")
    assert not (tmp_path / "third").exists()
    (tmp_path / "first/model.bin").write_bytes(b"truncated")
    with pytest.raises(InputError, match="export it again"):
        archsearch.load(tmp_path / "first")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--runtime", "ncnn", "--precision", "int8"], "ncnn has no int8 export"),
        (["--runtime", "tflite"], "runtime"),
        (["--precision", "int4"], "precision"),
    ],
)
def test_invalid_options_are_refused(project, invoke_cli, tmp_path, arguments, message):
    result = invoke_cli("export", project / "run", "--out", tmp_path / "out", *arguments)
    assert result.returncode == 2 and message in result.stderr and not (tmp_path / "out").exists()


def test_a_conversion_that_changes_the_output_is_an_error(project, tmp_path, monkeypatch):
    def convert_wrongly(model, precision):
        stem_weights = max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))
        stem_weights.raw_data = bytes(len(stem_weights.raw_data))
        return exporter.convert_model(model, precision)

    exporter = conversion.EXPORTERS["openvino"]
    monkeypatch.setitem(conversion.EXPORTERS, "openvino", exporter._replace(convert_model=convert_wrongly))
    with pytest.raises(ExportError, match="differs"):
        archsearch.export_model(project / "run", out=tmp_path / "out", runtime="openvino")


@pytest.mark.parametrize(
    "name", ["NVIDIA Jetson Nano Developer Kit", "jetson_tx1", "quill", "lanai-3636", "NVIDIA Tegra X2"]
)
def test_int8_gets_a_note_for_a_jetson_without_it_by_its_device_tree_name(copy_stored, tmp_path, name):
    path = copy_stored("0.3.0") / "run/summary.json"
    path.write_text(json.dumps(json.loads(path.read_text("utf-8")) | {"device": name}))
    with pytest.raises(InputError, match="has no scored trial"):
        archsearch.export_trial(
            path.parent, out=tmp_path, trial=999, runtime="tensorrt", precision="int8", watcher=(watcher := Mock())
        )
    assert "has no INT8" in watcher.note.call_args.args[0]


def test_a_finalist_with_a_smaller_input_than_its_trial_is_exported_as_it_is(copy_stored, tmp_path):
    run = copy_stored("0.3.0") / "run"
    summary, path = json.loads((run / "summary.json").read_text("utf-8")), run / "models/best/architecture.yaml"
    summary["models"] = {"best": summary["models"]["best"] | {"size": [96, 128]}}
    (run / "summary.json").write_text(json.dumps(summary))
    path.write_text(dump_yaml(load_architecture(path).with_size((96, 128))))
    card = archsearch.export_trial(run, out=tmp_path, trial=summary["models"]["best"]["trial"])
    assert (card.size, card.training_pictures) == ((96, 128), summary["models"]["best"]["training_pictures"])


def test_a_slow_or_inaccurate_export_has_a_warning():
    scores = {name: {"map50": 0.5, "map50_95": value} for name, value in (("val", 0.294), ("fp32_val", 0.3))}
    accuracy, speed = ExportCheck(precision="int8", latency_ms=10, fp32_latency_ms=9, **scores).warnings
    assert "loses 0.6" in accuracy and "not faster" in speed
    assert not ExportCheck(precision="int8", latency_ms=5, fp32_latency_ms=9).warnings


@pytest.fixture(scope="module")
def sensitive_model(project):
    """A detector, and its ONNX model, whose stem has one large channel that the next layer scales back."""
    bundle = project / "run/models/best"
    classes = archsearch.load(bundle).classes
    detector, data = (
        fold_batch_norms(load_detector(bundle, len(classes))),
        EvaluationData(project / "data", classes, bundle),
    )
    following = next(module for module in detector.stage0_0.modules() if isinstance(module, torch.nn.Conv2d))
    channel = detector.requires_grad_(False).stem.conv.bias.argmax()
    for tensor in (detector.stem.conv.weight, detector.stem.conv.bias):
        tensor[channel] *= 300
    following.weight[:, channel] /= 300
    source = export_onnx(detector, classes, generate_noise(1, detector.architecture.size))
    images = ExportImages(*(data.select_split(split).images for split in ("train", "val")))
    return detector, ConvertedModel(source, Deployment(), images)


def test_int8_accuracy_is_recovered_by_leaving_the_sensitive_layers_in_floating_point(sensitive_model):
    _, reference = sensitive_model
    expected = reference.val.scores.map50_95
    assert reference.convert_to(INT8).val.scores.map50_95 < expected - 0.05
    recovered = Int8Recovery(reference, lambda: None, seconds=600).convert_model(INT8)
    assert "stage0_0" in recovered.calibration.float_layers
    assert recovered.val.scores.map50_95 == pytest.approx(expected, abs=0.02)


@pytest.mark.slow
def test_fine_tuning_reduces_the_int8_error_if_no_layer_may_stay_in_floating_point(sensitive_model):
    detector, reference = sensitive_model
    initial, recovery = reference.convert_to(INT8), Int8Recovery(reference, lambda: detector, 3600, max_slowdown=0)
    [fine_tuned] = recovery._generate_attempts(initial, deadline=float("inf"))
    inputs = reference.inputs  # the validation images are too few for a stable ratio
    expected, before, after = (
        np.concatenate([model.model.run_network(image) for image in inputs])
        for model in (reference, initial, fine_tuned)
    )
    assert fine_tuned.fine_tuning_steps and not fine_tuned.calibration.float_layers
    assert compute_output_distance(after, expected) < 0.9 * compute_output_distance(before, expected)


def test_fine_tuning_runs_on_the_cpu_if_the_device_is_mps(sensitive_model):
    detector, reference = sensitive_model
    recovery = Int8Recovery(reference, lambda: detector, 1, device="mps")
    assert recovery._fine_tune(reference.convert_to(INT8), detector, deadline=0).fine_tuning_steps


def test_a_run_whose_runtime_is_missing_is_refused_before_it_starts(scenes, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ncnn", None)
    with pytest.raises(InputError, match="pip install"):
        archsearch.run("raspberry_pi_5", data=scenes, out=tmp_path / "run")
    assert not any(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("profile", "model_file"), [("raspberry_pi_5", "model.ncnn.param"), ("cpu_onnxruntime_int8", "model.int8.onnx")]
)
def test_a_run_deploys_in_the_runtime_and_precision_of_its_profile(tiny_recipe, tmp_path, profile, model_file):
    summary = archsearch.run(tiny_recipe, profile=profile, budget="100ms", out=tmp_path / "run")
    card = summary.models[summary.best_name]
    assert card.model_file == model_file and card.export_check.latency_ms
    evaluation = archsearch.evaluate(tmp_path / "run", data=tiny_recipe.with_name("data"))
    assert evaluation.map50_95 == pytest.approx(card.val.map50_95, abs=1e-6)
    assert model_file in (tmp_path / "run/report.html").read_text("utf-8")

"""Every command, from its arguments to its output."""

import json
import os
from pathlib import Path

import onnxruntime
import pytest

import archsearch
from archsearch.schemas.profile import load_profile
from archsearch.schemas.recipe import load_recipe
from archsearch.space.search_space import load_architecture
from archsearch.storage.trial_table import read_trials

from commands import has_finished
from formats import write_yolo


@pytest.fixture(scope="session")
def get_stdout(invoke_cli):
    """A function that runs a command, which must succeed."""

    def run_command(*arguments, **options):
        result = invoke_cli(*arguments, **options)
        assert has_finished(result), result.stderr
        return result.stdout

    return run_command


@pytest.fixture
def project(copy_stored):
    return copy_stored("0.3.0")


def read_card(bundle):
    return json.loads((bundle / "model.json").read_text("utf-8"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "jetson_10w", "--budget", "33"],
        ["run", "jetson_10w", "--set", "budgt=33ms"],
        ["run", "jetson_10w", "--set", "budget"],
        ["run", "missing.yaml"],
        ["retarget", "missing", "--budget", "20ms", "--out", "out"],
        ["export", "missing", "--trial", "0", "--out", "out"],
        ["ablate", "missing"],
        ["report", "missing"],
        ["train", "missing.yaml", "--data", "missing", "--out", "out"],
        ["eval", "missing.onnx", "--data", "missing"],
        ["predict", "missing.onnx", "a.jpg", "--out", "out"],
        ["inspect", "missing.yaml"],
        ["sample", "missing.yaml", "--out", "out"],
        ["profile", "--runtime", "unknown", "--out", "out.yaml"],
        ["data", "check", "missing", "--json"],
        ["init", "missing"],
    ],
    ids=" ".join,
)
def test_invalid_input_gives_one_line_and_exit_status_2(invoke_cli, tmp_path, arguments):
    result = invoke_cli(*arguments, cwd=tmp_path)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert not any(tmp_path.iterdir())


def test_a_subprocess_reports_invalid_input_in_the_same_way(shell, tmp_path):
    result = shell("data", "check", "missing", "--json", cwd=tmp_path)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)


def test_help_imports_no_slow_library(shell):
    import_log = shell("--help", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported_modules = {line.split()[-1] for line in import_log.splitlines()}
    assert "typer" in imported_modules
    assert not imported_modules & {"torch", "numpy", "pydantic", "cv2"}


def test_version_prints_the_package_version(get_stdout):
    assert get_stdout("--version") == f"archsearch {archsearch.__version__}\n"


def test_run_exports_each_finalist_of_each_target_and_returns_the_summary_when_repeated(
    get_stdout, tiny_recipe, tmp_path
):
    arguments = ["run", tiny_recipe, "--out", tmp_path, "--budget", "20ms", "--seed", 1, "--set", "steps=8"]
    arguments += ["--set", "trials=4", "--set", "targets={gpu: {profile: v100, budget: 0.45ms}}"]
    stdout = get_stdout(*arguments)
    summary = json.loads(get_stdout(*arguments, "--json"))
    assert (list(summary["models"]), summary["budget_ms"]) == (["best", "other"], 20)
    assert summary["trials"] == len(read_trials(tmp_path))
    assert load_architecture(tmp_path / "models/other").family == "mobilenet_v2"
    assert read_card(tmp_path / "targets/gpu/models/best")["latency_upper_ms"] <= 0.45
    for path in (tmp_path / "report.html", tmp_path / "comparison.html"):
        assert path.is_file() and str(path) in stdout


def test_retarget_writes_a_run_for_another_device(get_stdout, project, tmp_path):
    options = ["--profile", "v100", "--budget", "5ms", "--time", "1s", "--out", tmp_path, "--json"]
    summary = json.loads(get_stdout("retarget", project / "run", *options))
    assert "V100" in summary["device"] and summary["budget_ms"] == 5
    assert read_card(tmp_path / "models/best") == summary["models"]["best"]


def test_export_writes_a_trial_for_another_device(get_stdout, project, tmp_path):
    get_stdout(
        "export", project / "run", "--trial", 0, "--time", "1s", "--profile", "raspberry_pi_4", "--out", tmp_path
    )
    card = read_card(tmp_path)
    assert (card["trial"], card["device"], card["model_file"]) == (0, "Raspberry Pi 4", "model.ncnn.param")


def test_ablate_prints_each_effect_and_adds_it_to_the_report(get_stdout, project):
    stdout = get_stdout("ablate", project / "run", "--quick", "--architectures", 1)
    assert "APM: off to on" in stdout
    assert "Quick mode" in (project / "run/report.html").read_text("utf-8")


def test_report_writes_a_page_for_one_run_and_a_comparison_for_several(get_stdout, project, stored, tmp_path):
    page = Path(json.loads(get_stdout("report", project / "run", "--json"))["report"])
    assert page == project / "run/report.html" and page.is_file()
    assert "comparison.html" in get_stdout("report", project / "run", stored / "run", cwd=tmp_path)
    assert (tmp_path / "comparison.html").is_file()


def test_train_applies_its_epochs_size_and_dropped_classes(get_stdout, project, tmp_path):
    options = ["--data", project / "data", "--epochs", 1, "--size", "96x128", "--drop", "scallop", "--no-pretrained"]
    stdout = get_stdout("train", project / "run/models/best/architecture.yaml", *options, "--out", tmp_path)
    card = read_card(tmp_path)
    assert (card["size"], card["classes"]) == ([96, 128], ["urchin", "starfish", "holothurian"])
    assert stdout.splitlines()[-1].split() == ["archsearch", "inspect", str(tmp_path)]


def test_eval_prints_the_score_of_each_class(get_stdout, project):
    card = read_card(project / "run/models/best")
    stdout = get_stdout("eval", project / "run/models/best", "--data", project / "data", "--split", "test")
    rows = [line.split()[:2] for line in stdout.splitlines()]
    assert all([name, f"{100 * score['map50']:.1f}"] in rows for name, score in card["test"]["per_class"].items())


def test_predict_writes_the_annotated_image_and_its_detections(get_stdout, project, tmp_path):
    image_path = project / "data/images/0000.jpg"
    stdout = get_stdout("predict", project / "run/models/best", image_path, "--confidence", 0.5, "--out", tmp_path)
    [prediction] = json.loads((tmp_path / "predictions.json").read_text())["pictures"]
    assert min(detection["score"] for detection in prediction["detections"]) >= 0.5
    assert str(tmp_path) in stdout and (tmp_path / "0000.jpg").is_file()


def test_inspect_gives_the_counts_of_the_reference_detector(get_stdout):
    arguments = ["inspect", "plain", "--classes", 7, "--size", 480]
    inspection = json.loads(get_stdout(*arguments, "--json"))
    assert (inspection["parameters"], inspection["macs"]) == pytest.approx((1.37e6, 1.22e9), rel=0.005)
    block_total_ms = sum(block["latency_ms"] for block in inspection["blocks"].values())
    assert block_total_ms == pytest.approx(inspection["latency_ms"], 1e-3)
    assert f"{inspection['parameters']:,}" in get_stdout(*arguments)


def test_sample_writes_seeded_architectures_with_their_predicted_latencies(get_stdout, tmp_path):
    options = ["--count", 2, "--seed", 3, "--onnx", "--profile", "jetson_nano_10w"]
    get_stdout("sample", "underwater", "--out", tmp_path / "a", *options)
    architectures = archsearch.sample("underwater", out=tmp_path / "b", count=2, seed=3)
    predictions = json.loads((tmp_path / "a/predictions.json").read_text())
    assert list(predictions) == ["000", "001"]
    for name, latency_ms in predictions.items():
        assert load_architecture(tmp_path / f"a/{name}.yaml") == architectures[name]
        assert archsearch.inspect(tmp_path / f"a/{name}.yaml").latency_ms == latency_ms
        session = onnxruntime.InferenceSession(tmp_path / f"a/{name}.onnx")
        assert session.get_inputs()[0].shape == [1, 3, *architectures[name].size]


def test_an_existing_empty_output_directory_keeps_its_inode(tmp_path):
    inode = tmp_path.stat().st_ino
    archsearch.sample("underwater", out=tmp_path, count=2)
    assert tmp_path.stat().st_ino == inode
    assert sorted(path.name for path in tmp_path.iterdir()) == ["000.yaml", "001.yaml"]


def test_profile_measures_the_requested_number_of_networks(get_stdout, tiny_recipe, tmp_path):
    options = ["--threads", 1, "--networks", 5, "--space", tiny_recipe.with_name("space.yaml")]
    stdout = get_stdout("profile", "--runtime", "onnxruntime", *options, "--out", tmp_path / "cpu.yaml")
    profile = load_profile(tmp_path / "cpu.yaml")
    assert (len(profile.measurements), profile.device.threads) == (5, 1)
    assert str(tmp_path / "cpu.yaml") in stdout


def test_data_check_counts_images_boxes_and_classes(get_stdout, scenes):
    check = json.loads(get_stdout("data", "check", scenes, "--json"))
    label_count = sum(len(path.read_text().splitlines()) for path in scenes.glob("*/labels/*.txt"))
    assert (check["images"], check["boxes"], len(check["classes"])) == (136, label_count, 4)


def test_file_names_that_are_not_utf_8_are_read_and_escaped(tmp_path):
    prefix = os.fsdecode("海参".encode("gbk"))
    write_yolo(tmp_path)
    for path in tmp_path.glob("*/train/[ab].*"):
        path.rename(path.with_stem(prefix + path.stem))
    (tmp_path / f"labels/train/{prefix}b.txt").unlink()
    check = json.loads(archsearch.check_data(tmp_path).model_dump_json())
    assert (check["images"], check["boxes"]) == (4, 4)
    assert check["problems"][0]["examples"][0].startswith("images/train/\\xba")


def test_characters_outside_the_encoding_of_stdout_are_escaped(shell, tmp_path):
    result = shell("data", "check", write_yolo(tmp_path / "海"), env={"PYTHONIOENCODING": "ascii"})
    assert (result.returncode, "\\u6d77" in result.stdout) == (0, True)


def test_list_names_the_builtin_files(get_stdout):
    assert {"jetson_10w", "underwater", "plain", "jetson_nano_10w"} <= set(get_stdout("list").split())


def test_init_writes_a_recipe_that_uses_its_copy_of_the_space(get_stdout, tmp_path):
    assert str(tmp_path / "cpu.yaml") in get_stdout("init", "cpu", "--out", tmp_path)
    assert load_recipe(tmp_path / "cpu.yaml", {}).space == str(tmp_path / "space.yaml")
    assert sorted(path.name for path in tmp_path.glob("*.json")) == ["recipe.schema.json", "space.schema.json"]

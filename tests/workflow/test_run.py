"""The results of an end-to-end run, and the commands that take its bundles."""

import csv
import json
import shlex
import shutil

import cv2
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import archsearch
from archsearch import InputError
from archsearch.space.search_space import load_architecture

from formats import write_file

FINALISTS = ["best", "ulo_like", "yolov4_mbv2_like"]
BUNDLE_FILES = [
    "README.md",
    "architecture.yaml",
    "curves.svg",
    "detect.py",
    "metrics.csv",
    "model.json",
    "model.onnx",
    "profile.yaml",
    "split.json",
    "weights.safetensors",
]


@pytest.fixture
def best_bundle(resumed_run):
    return resumed_run.directory / "models/best"


def test_every_finalist_is_a_bundle_that_meets_the_budget_and_its_constraints(resumed_run):
    assert list(resumed_run.summary["models"]) == FINALISTS
    for name, card in resumed_run.summary["models"].items():
        bundle = resumed_run.directory / "models" / name
        assert sorted(path.name for path in bundle.iterdir()) == BUNDLE_FILES
        assert card["latency_ms"] < card["latency_upper_ms"] <= 33
        assert card["latency_ms"] == archsearch.inspect(bundle).latency_ms
    ulo, v4 = (load_architecture(resumed_run.directory / "models" / name) for name in FINALISTS[1:])
    assert (ulo.family, ulo.neck.convolution, ulo.head.decoupled) == ("ghost", "ghost", True)
    assert (v4.family, v4.neck.convolution, v4.neck.spp, v4.neck.bottom_up) == ("mobilenet_v2", "separable", True, True)


def test_a_resumed_run_does_not_repeat_completed_stages(resumed_run):
    assert len(resumed_run.stages_done_before_kill) >= 3
    assert not [title for title in resumed_run.stages_done_before_kill if title in resumed_run.stdout]


def test_the_trial_table_lists_every_trial_starting_with_the_baseline(resumed_run):
    with (resumed_run.directory / "trials.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [int(row["trial"]) for row in rows] == list(range(resumed_run.summary["trials"]))
    assert {"map50", "map50_95", "latency_ms", "seconds", "pareto", "apm", "neck.fusion.0"} <= rows[0].keys()
    assert {row["family"] for row in rows} == {"ghost", "mobilenet_v2", "mobilenet_v4"}
    assert rows[0]["baseline"] == "True"


def test_piped_output_has_no_control_characters_and_quotes_its_commands(resumed_run, best_bundle):
    assert "\x1b" not in resumed_run.stdout and "\r" not in resumed_run.stdout
    assert "ghost has no ImageNet weights" in resumed_run.stdout
    assert shlex.split(resumed_run.stdout.splitlines()[-1]) == ["archsearch", "inspect", str(best_bundle)]


def test_a_finished_run_returns_its_summary_and_rejects_another_recipe(resumed_run, invoke_cli):
    assert json.loads(invoke_cli(*resumed_run.arguments, "--json").stdout) == resumed_run.summary
    result = invoke_cli(*resumed_run.arguments, "--budget", "20ms")
    assert result.returncode == 2
    assert "budget was 33ms, and is now 20ms" in result.stderr


@pytest.mark.parametrize("split", ["val", "test"])
def test_eval_reproduces_the_scores_of_the_summary(resumed_run, best_bundle, shell, split):
    scores = json.loads(shell("eval", best_bundle, "--data", resumed_run.data, "--split", split, "--json").stdout)
    assert scores["map50"] == pytest.approx(resumed_run.summary["models"]["best"][split]["map50"])
    assert scores["map50"] > 0


def test_eval_matches_classes_by_name_and_rejects_unknown_classes(resumed_run, best_bundle, scenes, tmp_path):
    reordered_data = shutil.copytree(resumed_run.data, tmp_path / "reordered")
    write_file(reordered_data / "classes.txt", "\n".join(reversed(resumed_run.summary["data"]["classes"])))
    for path in reordered_data.glob("*/labels/*.txt"):
        write_file(path, "".join(f"{3 - int(line[0])}{line[1:]}\n" for line in path.read_text().splitlines()))
    result = archsearch.evaluate(best_bundle / "model.onnx", data=reordered_data)
    assert result.model_dump()["per_class"] == resumed_run.summary["models"]["best"]["val"]["per_class"]
    with pytest.raises(InputError, match=r"has boxes of the classes urchin, .* but the model has <script>"):
        archsearch.evaluate(best_bundle, data=scenes)


def test_eval_writes_coco_json_that_pycocotools_scores_equally_and_times_each_step(resumed_run, best_bundle, tmp_path):
    result = archsearch.evaluate(best_bundle, data=resumed_run.data, coco=tmp_path / "coco", confidence=0.001)
    ground_truth = COCO(tmp_path / "coco/ground_truth.json")
    reference = COCOeval(ground_truth, ground_truth.loadRes(str(tmp_path / "coco/detections.json")), "bbox")
    reference.evaluate()
    reference.accumulate()
    reference.summarize()
    assert result.map50 == pytest.approx(reference.stats[1])
    assert result.voc_ap == pytest.approx(reference.eval["precision"][0, ::10, :, 0, -1].mean())
    assert result.recall == pytest.approx(reference.eval["recall"][0, :, 0, -1].mean())
    assert list(result.speed_ms) == ["read", "letterbox", "network", "nms"] and min(result.speed_ms.values()) > 0


def test_fp16_and_fp32_are_compared_on_the_same_images(resumed_run):
    card = resumed_run.summary["models"]["best"]
    assert card["fp16_check"]["fp32"]["map50"] == pytest.approx(card["val"]["map50"])
    assert 0 < abs(card["fp16_check"]["fp16"]["map50_95"] - card["val"]["map50_95"]) < 0.01


def test_predict_reports_and_skips_a_corrupt_image_without_importing_torch(resumed_run, best_bundle, shell, tmp_path):
    image_directory = shutil.copytree(resumed_run.data / "test/images", tmp_path / "images")
    write_file(image_directory / "0000.jpg", "corrupt")
    arguments = ["predict", best_bundle, image_directory, "--out", tmp_path / "out"]
    result = shell(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert "0000.jpg: is not a readable image" in result.stdout
    assert len(list((tmp_path / "out").glob("*.jpg"))) == 7
    assert "onnxruntime" in result.stderr and "torch" not in result.stderr


def test_predict_annotates_every_frame_of_a_video(resumed_run, best_bundle, tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "dive.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (384, 288))
    for path in sorted((resumed_run.data / "test/images").iterdir()):
        writer.write(cv2.imread(str(path)))
    writer.release()
    predictions = archsearch.predict(best_bundle, tmp_path / "dive.avi", out=tmp_path / "out")
    assert [prediction.frame for prediction in predictions.pictures] == list(range(8))
    assert cv2.VideoCapture(str(tmp_path / "out/dive.mp4")).get(cv2.CAP_PROP_FRAME_COUNT) == 8


def test_boxes_are_in_the_coordinates_of_the_original_image(resumed_run, best_bundle):
    model = archsearch.load(best_bundle)
    image = cv2.resize(cv2.imread(str(resumed_run.data / "test/images/0000.jpg"), cv2.IMREAD_COLOR_RGB), (192, 144))
    upscaled_image = image.repeat(3, 0).repeat(3, 1)
    assert model(upscaled_image, 0.001).boxes[:5] == pytest.approx(3 * model(image, 0.001).boxes[:5])


def test_train_fine_tunes_a_bundle_on_other_classes_within_a_budget(best_bundle, scenes, tmp_path):
    card = archsearch.train(best_bundle, data=scenes, out=tmp_path / "model", time="3s", budget="9ms")
    assert archsearch.load(tmp_path / "model").classes == ("urchin", "starfish", "scallop", "holothurian")
    assert card.latency_upper_ms <= 9

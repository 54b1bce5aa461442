"""Every command asks one record which images a model has seen."""

import json
import shutil
from pathlib import Path

import pytest

import archsearch
from archsearch import InputError
from archsearch.data.demo import write_scenes
from archsearch.data.loader import load_dataset

PARENT = Path(__file__).parents[1] / "stored/0.3.0/run/models/best"


def copy_samples(source, target, count):
    """`source` and `target` are directories of splits."""
    for kind in ("images", "labels"):
        for path in sorted((source / kind).iterdir())[:count]:
            shutil.copy(path, target / kind / f"copy{path.name}")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """`first` is a model of `old`. The validation split of `new` has 6 own images, and 5 that it was trained on."""
    root = tmp_path_factory.mktemp("seen")
    write_scenes(root / "old", {"train": 16, "val": 6}, seed=1)
    write_scenes(root / "new", {"train": 16, "val": 6}, seed=2)
    copy_samples(root / "old/train", root / "new/val", 5)
    archsearch.train(PARENT, data=root / "old", out=root / "first", epochs=1)
    return root


def test_training_a_bundle_is_not_scored_on_its_training_images(project, tmp_path):
    card = archsearch.train(project / "first", data=project / "new", out=tmp_path / "model", epochs=1)
    evaluation = archsearch.evaluate(tmp_path / "model", data=project / "new")
    assert card.val_image_count == evaluation.images == 6 and card.val.map50 == pytest.approx(evaluation.map50)


def test_a_teachers_training_images_and_unlabeled_images_are_not_scored(project, tmp_path):
    write_scenes(tmp_path / "extra", {"test": 8}, seed=3)
    unlabeled = sorted((tmp_path / "extra/test/images").iterdir())[:3]
    options = {"teacher": project / "first", "unlabeled": unlabeled, "epochs": 1}
    assert archsearch.train(PARENT, data=project / "new", out=tmp_path / "model", **options).val_image_count == 6
    copy_samples(project / "old/train", tmp_path / "extra/test", 10)
    evaluation = archsearch.evaluate(tmp_path / "model", data=tmp_path / "extra")
    assert (evaluation.images, evaluation.notes) == (5, ("images that the model was trained on, left out: 13",))


def test_a_run_keeps_its_split_after_its_teacher_is_deleted(project, tiny_recipe, tmp_path):
    teacher = shutil.copytree(project / "first", tmp_path / "teacher")
    summary = archsearch.run(
        tiny_recipe, data=project / "new", teacher=teacher, out=tmp_path / "run", steps=4, trials=2
    )
    shutil.rmtree(teacher)
    card = archsearch.export_trial(tmp_path / "run", trial=summary.models["best"].trial, out=tmp_path / "model")
    assert summary.data.splits["val"].images == card.val_image_count == 6


def test_a_model_that_has_seen_every_validation_image_is_refused(project, tmp_path):
    with pytest.raises(InputError, match="was trained on every validation image"):
        archsearch.train(project / "first", data=project / "old/train", out=tmp_path / "model", epochs=1)


@pytest.mark.parametrize("save", ["yolo", "coco"])
def test_predicted_labels_are_scored_only_once_they_are_corrected(project, tmp_path, save):
    write_scenes(tmp_path / "extra", {"test": 12}, seed=4)
    archsearch.predict(PARENT, tmp_path / "extra/test/images", out=tmp_path / "out", save=save)
    labels = tmp_path / "out/dataset"
    with pytest.raises(InputError, match="uncorrected predictions"):
        archsearch.evaluate(PARENT, data=labels)
    assert len(load_dataset([project / "old", labels]).get_split("train")) == 16 + 12
    if save == "yolo":
        next((labels / "train/labels").iterdir()).write_text("0 0.5 0.5 0.2 0.2\n")
    else:
        document = json.loads((path := labels / "annotations/instances_default.json").read_text())
        document["annotations"][0]["bbox"][2] -= 1
        path.write_text(json.dumps(document))
    assert archsearch.evaluate(PARENT, data=labels).images == 1
    (labels / "model_labels.jsonl").unlink()
    assert archsearch.evaluate(PARENT, data=labels).images == 12


def test_a_split_of_automatically_split_data_is_selected_for_a_model_without_a_record(tmp_path):
    data, model = PARENT.parents[2] / "data", shutil.copy(PARENT / "model.onnx", tmp_path)
    expected = len(load_dataset(data).get_split("test"))
    assert archsearch.evaluate(model, data=data, split="test").images == expected < 56
    write_scenes(tmp_path / "held_out", {"test": 12}, seed=5)
    assert archsearch.evaluate(model, data=tmp_path / "held_out", split="test").images == 12

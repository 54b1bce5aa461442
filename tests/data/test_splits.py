from pathlib import Path

import numpy as np
from PIL import Image

from archsearch import check_data
from archsearch.data.aspect_ratio import match_aspect_ratio
from archsearch.data.dataset import ImageRecord
from archsearch.data.loader import load_dataset
from archsearch.data.subsets import select_stratified_subset

from formats import SAMPLES, Sample, count_problems, render_image, write_file, write_voc, write_yolo

FISH = ("fish", 10, 10, 30, 30)


def make_record(labels=(), size=(60, 80)):
    return ImageRecord("", size, np.zeros((len(labels), 4)), np.array(labels, int), np.zeros(len(labels)))


def test_frames_of_one_clip_are_in_one_split(tmp_path):
    samples = [Sample(f"{clip}-{frame}", "", [FISH]) for clip in range(20) for frame in range(5)]
    write_voc(tmp_path, samples)
    rng = np.random.default_rng(0)
    for sample in samples:
        scene = np.array(render_image(sample._replace(name=sample.name.split("-")[0])))
        frame = (scene + rng.normal(0, 4, scene.shape)).clip(0, 255).astype(np.uint8)
        Image.fromarray(frame).save(tmp_path / "JPEGImages" / f"{sample.name}.jpg")
    dataset = load_dataset(tmp_path)
    assert len({(Path(image.path).name.split("-")[0], image.split) for image in dataset.images}) == 20
    assert [len(dataset.get_split(name)) for name in ("train", "val", "test")] == [70, 20, 10]


def test_every_class_stays_in_training(tmp_path):
    samples = [Sample(str(n), "", [FISH, (f"rare {n}", 1, 1, 9, 9)] if n < 12 else [FISH]) for n in range(20)]
    dataset = load_dataset(write_voc(tmp_path, samples))
    assert {label for image in dataset.get_split("train") for label in image.labels} == set(range(13))
    assert dataset.get_split("val")


def test_a_declared_test_split_is_never_used_for_validation(tmp_path):
    samples = [Sample(str(n), "train" if n < 10 else "test", [FISH]) for n in range(13)]
    dataset = load_dataset(write_yolo(tmp_path, samples))
    assert sorted(Path(image.path).stem for image in dataset.get_split("test")) == ["10", "11", "12"]
    assert (len(dataset.get_split("train")), len(dataset.get_split("val"))) == (8, 2)


def test_a_validation_split_equal_to_the_training_directory_is_replaced(tmp_path):
    write_yolo(tmp_path, [Sample(str(n), "train", [FISH]) for n in range(10)])
    write_file(tmp_path / "data.yaml", "train: images/train\nval: images/train\nnames: [fish]")
    dataset = load_dataset(tmp_path)
    assert [len(dataset.get_split(name)) for name in ("train", "val", "test")] == [7, 2, 1]


def test_a_stratified_subset_is_deterministic_and_keeps_rare_classes():
    records = [make_record([0]) for _ in range(500)] + [make_record([0, 1]) for _ in range(5)]
    subset = select_stratified_subset(records, 20)
    assert subset == select_stratified_subset(records, 20)
    assert (len(subset), sum(1 in image.labels for image in subset)) == (20, 5)


def test_the_input_size_matches_the_images_aspect_ratio():
    assert match_aspect_ratio((384, 384), [make_record(size=(1080, 1920))]) == (288, 512)
    assert match_aspect_ratio((384, 384), [make_record(size=(768, 1024)), make_record(size=(1024, 768))]) == (384, 384)
    mostly_portrait_sizes = [(640, 480)] * 68 + [(480, 640)] * 19 + [(640, 360)] * 9 + [(360, 640)] * 4
    assert match_aspect_ratio((512, 512), [make_record(size=size) for size in mostly_portrait_sizes]) == (576, 448)


def test_check_data_reports_leaks_similar_class_names_and_box_sizes(tmp_path):
    samples = [
        *SAMPLES[:2],
        SAMPLES[0]._replace(name="e"),
        SAMPLES[2]._replace(size=(60, 80)),
        Sample("d", "test", [("Urchins", 40, 30, 60, 45)]),
    ]
    root = write_yolo(tmp_path / "set", samples, ["fish", "urchin", "Urchins"])
    Image.open(root / "images/train/a.jpg").save(root / "images/test/d.jpg", quality=50)
    result = check_data(root, sheet=tmp_path / "sheet.jpg")
    examples = {example for problem in result.problems for example in problem.examples}
    assert {"urchin and Urchins", str(root / "images/train/a.jpg")} <= examples
    assert count_problems(result)["classes without a box in val"] == 2
    assert result.splits["train"].per_class == {"fish": 1, "urchin": 1, "Urchins": 0}
    assert (result.box_sizes[0].size, result.box_sizes[0].median) == ((96, 128), 28)  # 17.5 px, times 96 / 60
    assert Image.open(tmp_path / "sheet.jpg").width == 1600

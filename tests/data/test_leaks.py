"""No held-out image, copy of one or frame of its video reaches training, however the images are divided."""

import csv
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps

from archsearch import check_data
from archsearch.data.duplicates import match_hashes
from archsearch.data.loader import load_dataset, read_datasets
from archsearch.data.splits.assignment import split_and_merge
from archsearch.data.splits.record import SplitRecord
from archsearch.data.splits.selection import select_images
from archsearch.data.unlabeled import sample_unlabeled_frames

from formats import Sample, count_problems, format_yolo_labels, render_image, write_file, write_yolo

FISH, URCHIN = ("fish", 10, 10, 30, 30), ("urchin", 40, 20, 60, 50)
TRANSFORMS = {
    "copy": lambda image: image,
    "resize": lambda image: image.resize((256, 192)),
    "mirror": ImageOps.mirror,
    "letterbox": lambda image: ImageOps.pad(image, (320, 320), color=(114, 114, 114)),
}


def write_sample(root, split, name, source, transform="copy", boxes=(FISH,)):
    """The pixels depend only on `source` and `transform`."""
    image = TRANSFORMS[transform](render_image(Sample(source, "", [], (240, 320))))
    labels = format_yolo_labels(Sample(name, split, boxes, image.size[::-1]))
    write_file(root / split / "labels" / f"{name}.txt", labels)
    write_file(root / "classes.txt", "fish\nurchin")
    image.save(path := write_file(root / split / "images" / f"{name}.jpg", ""))
    return path


def write_declared(root):
    for number in range(30):
        write_sample(root, "train" if number < 20 else "val" if number < 25 else "test", f"{number}", f"a{number}")
    return root


def get_splits_by_video(dataset):
    splits = defaultdict(set)
    for image in dataset.images:
        splits[Path(image.path).stem.partition("dive")[2].partition("_")[0]].add(image.split)
    return splits


@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_relabeled_copy_in_a_dataset_without_splits_has_its_originals_split(tmp_path, transform):
    for number in range(25, 30):
        write_sample(tmp_path / "b", "", f"new {number - 25}", f"a{number}", transform, [FISH, URCHIN])
    paths = [write_declared(tmp_path / "a"), tmp_path / "b"]
    for data in (paths, paths[::-1]):
        check_data(data, splits=(table := tmp_path / f"{data[0].name}.csv"))
        rows = list(csv.DictReader(table.read_text().splitlines()))
        assert len(rows) == 35 and {row["split"] for row in rows if "new" in row["path"]} == {"test"}


@pytest.mark.parametrize("transform", ["resize", "mirror", "letterbox"])
def test_a_declared_training_copy_of_a_held_out_image_is_not_trained_on(tmp_path, transform):
    copy_path = write_sample(write_declared(tmp_path), "train", "other", "a27", transform)
    dataset = load_dataset(tmp_path)
    assert len(dataset.images) == 30 and dataset.omitted_files == ((str(copy_path), None),)
    assert count_problems(dataset) == {"training images that are copies of a held-out image, not trained on": 1}


@pytest.mark.parametrize("is_declared", [False, True])
def test_frames_of_one_video_in_two_datasets_have_one_split(tmp_path, is_declared):
    for video in range(10):
        for frame in range(4):
            split = ("val" if video < 3 else "train") * is_declared
            write_sample(tmp_path / "a", split, f"dive{video}_{60 * frame:06}", f"a{video} {frame}")
            if video % 2:
                split = ("train" if video < 9 else "val") * is_declared
                write_sample(tmp_path / "b", split, f"dive{video}_frame_{frame}", f"b{video} {frame}")
    splits = get_splits_by_video(load_dataset([tmp_path / "a", tmp_path / "b"]))
    assert all(len(video_splits) == 1 for video_splits in splits.values())
    assert {"val"} in splits.values() and {"train"} in splits.values()


@pytest.mark.parametrize("prefix", ["{:08x}-", "{:08x}-1234-4321-abcd-0123456789ab_", "{}__"])
def test_a_labeling_tools_prefix_does_not_change_a_frames_split(tmp_path, prefix):
    numbers = iter(np.random.default_rng(0).integers(2**32, size=60))
    for name in (f"dive{video}_{frame:06}" for video in range(10) for frame in range(0, 360, 60)):
        write_sample(tmp_path / "plain", "", name, name)
        write_sample(tmp_path / "prefixed", "", prefix.format(next(numbers)) + name, name)
    expected, actual = (get_splits_by_video(load_dataset(tmp_path / name)) for name in ("plain", "prefixed"))
    assert actual == expected and sum(map(len, actual.values())) == 10


def test_identical_images_with_different_labels_are_used_as_the_first_dataset_has_them(tmp_path):
    write_sample(tmp_path / "b", "", "corrected", "a21", boxes=[FISH, URCHIN])
    write_declared(tmp_path / "a")
    for names, expected in (("ab", 5), ("ba", 6)):
        dataset = load_dataset([tmp_path / name for name in names])
        assert len(dataset.images) == 30 and sum(len(image.boxes) for image in dataset.get_split("val")) == expected
        assert count_problems(dataset) == {"identical images with different labels, used as the first has them": 1}


def test_an_image_gets_each_class_from_the_dataset_that_labels_it(tmp_path):
    write_yolo(tmp_path / "a", [Sample(str(n), "", [FISH]) for n in range(10)], ["fish"])
    write_yolo(tmp_path / "b", [Sample(str(n), "", [URCHIN]) for n in range(5, 15)], ["urchin"])
    result = {
        int(Path(image.path).stem): (image.labels.tolist(), set(image.unlabeled_classes))
        for image in load_dataset([tmp_path / "a", tmp_path / "b"]).images
    }
    assert (len(result), result[0], result[5], result[14]) == (15, ([0], {1}), ([0, 1], set()), ([1], {0}))
    problems = count_problems(check_data([tmp_path / "a", tmp_path / "b"]))
    assert problems["classes that a dataset does not label, ignored in its images"] == 2


def test_a_static_camera_keeps_its_training_images_and_its_scores(tmp_path):
    for number in range(20):
        path = write_sample(tmp_path, "train" if number < 15 else "val", str(number), "scene")
        ImageOps.expand(Image.open(path), 1, (number * 12, 0, 0)).save(path)
    dataset = load_dataset(tmp_path)
    assert len(dataset.get_split("train")) == 15 and "too similar to separate" in dataset.problems[0].what
    assert len(select_images(read_datasets(tmp_path), "val", SplitRecord.from_images(dataset.images)).images) == 5


def test_empty_label_files_are_named_as_the_cause(tmp_path):
    write_yolo(tmp_path, [Sample(f"frame_{number}", "", []) for number in range(30)])
    descriptions = [problem.what for problem in check_data(tmp_path).problems]
    assert "no label file has a box" in descriptions[0] and not any("similar" in text for text in descriptions)


def test_near_duplicates_are_found_among_many_hashes():
    rng = np.random.default_rng(0)
    references = rng.integers(2**64, size=20_000, dtype=np.uint64)
    flips = np.bitwise_or.reduce(np.uint64(1) << rng.integers(64, size=(5, 20_000), dtype=np.uint64))
    assert (match_hashes(references ^ flips, references) == np.arange(20_000)).mean() > 0.999
    assert (match_hashes(~references, references) == -1).mean() > 0.999


ROLES = ("parent", "teacher", "first", "second", "unlabeled", "evaluation")
PLACEMENTS = st.tuples(
    st.sampled_from(ROLES),
    st.integers(0, 11),  # the video
    st.integers(0, 2),  # the first frame
    st.sampled_from(["train", "val", "test"]),
    st.sampled_from(list(TRANSFORMS)),
    st.sampled_from(["plain", "prefixed", "renamed"]),
)


@settings(max_examples=15, phases=[Phase.generate])
@given(st.lists(PLACEMENTS, min_size=15, max_size=40), st.sets(st.sampled_from(ROLES)))
def test_no_scored_image_or_neighbor_of_one_was_trained_on(tmp_path_factory, placements, declared_roles):
    """A renamed file is a copy of its source image. One that keeps its name is also a frame of its video."""
    root, origins = tmp_path_factory.mktemp("leaks"), {}
    for role in ROLES:
        for number in range(14):  # so that no video has half of the images, and must be cut
            split = ("val" if number < 2 else "train") * (role in declared_roles)
            origins[str(write_sample(root / role, split, f"{role}{number}_1", f"{role}{number}"))] = {(role, number)}
    video_splits = {}  # one dataset that declares two splits for a video asks for both
    for index, (role, video, first_frame, split, transform, naming) in enumerate(placements):
        split = video_splits.setdefault((role, video), split) * (role in declared_roles)
        for frame in (first_frame, first_frame + 1):
            name = f"dive{video}_{frame:04}"
            names = {"plain": name, "prefixed": f"ab{index:03}{frame:03}-{name}", "renamed": f"IMG_{index}{frame}"}
            path = write_sample(root / role, split, names[naming], name, transform)
            origins[str(path)] = {name} if naming == "renamed" else {name, video}

    def list_origins(images):
        return {origin for image in images for origin in origins[image.path]}

    record, trained_on = SplitRecord(), set()
    for role in ("teacher", "parent"):
        dataset = load_dataset(root / role)
        record = record.merge(SplitRecord.from_images(dataset.images))
        trained_on |= list_origins(dataset.get_split("train"))
    dataset = split_and_merge(read_datasets([root / "first", root / "second"]), record)
    files = sorted((root / "unlabeled").rglob("*.jpg"))
    frames, _ = sample_unlabeled_frames(files, dataset, 100, 320, root / "frames")
    trained_on |= list_origins(dataset.get_split("train"))
    trained_on |= {origin for frame in frames for origin in origins[str(files[int(Path(frame.path).stem[:6])])]}
    record = record.merge(SplitRecord.from_images([*dataset.images, *frames]))
    scored = [image for image in dataset.images if image.split != "train"]
    for role in set(ROLES):
        for split in ("val", "test"):
            scored += select_images(read_datasets(root / role), split, record).images
    assert scored
    assert [image.path for image in scored if origins[image.path] & trained_on] == []
    shutil.rmtree(root)

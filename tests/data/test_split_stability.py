"""An automatic split is a function of each image's group."""

import zlib
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from archsearch.data.dataset import Dataset, ImageRecord
from archsearch.data.loader import load_dataset
from archsearch.data.splits.assignment import split_and_merge
from archsearch.data.splits.sequences import parse_frames

NAME_PATTERNS = ["{0}", "IMG_{0:04}", "frame_{1}", "dive{2}_{0:05}", "dive{2}/frame_{3}", "{4:x}_jpg.rf.{0}"]


def make_names(pattern, numbers):
    return [pattern.format(n, 30 * n, n // 12, n % 12, zlib.crc32(bytes(n))) + ".jpg" for n in numbers]


def get_splits(names, hashes=None, excluded="train"):
    """Every image has one box and, unless `hashes` gives one, a unique perceptual hash."""
    images = []
    for name, frame in zip(names, parse_frames(names), strict=True):
        default_hash = int(np.random.default_rng(zlib.crc32(name.encode())).integers(2**63))
        box = (np.array([[1, 1, 9, 9]], np.float32), np.zeros(1, np.int32), np.zeros(1, np.int8))
        images.append(
            ImageRecord(f"/data/{name}", (60, 80), *box, None, (hashes or {}).get(name, default_hash), frame=frame)
        )
    dataset = split_and_merge([Dataset(Path("/data"), "YOLO", ("fish",), tuple(images))])
    splits = {image.path: image.split for image in dataset.images}
    return {name: splits.get(f"/data/{name}", excluded) for name in names}


@given(st.sampled_from(NAME_PATTERNS), st.integers(0, 5000), st.integers(120, 300), st.integers(1, 200))
def test_adding_images_changes_no_other_images_split(pattern, start, count, added_count):
    names = make_names(pattern, range(start, start + count + added_count))
    before = get_splits(names[:count])
    assert before.items() <= get_splits(names).items()
    assert before.items() <= get_splits([*names[:count], *make_names("new_{0}", range(added_count % 40))]).items()


@given(st.sampled_from(NAME_PATTERNS), st.integers(120, 300), st.integers(0, 119))
def test_removing_an_image_changes_no_other_images_split(pattern, count, index):
    names = make_names(pattern, range(count))
    assert get_splits(names[:index] + names[index + 1 :]).items() <= get_splits(names).items()


@pytest.mark.parametrize("pattern", NAME_PATTERNS)
def test_a_large_dataset_is_split_70_20_10(pattern):
    counts = Counter(get_splits(make_names(pattern, range(3000))).values())
    assert [counts[split] / 3000 for split in ("train", "val", "test")] == pytest.approx([0.7, 0.2, 0.1], abs=0.03)


@given(st.sampled_from(NAME_PATTERNS), st.integers(0, 5000), st.integers(2, 60))
def test_a_small_dataset_has_validation_images_and_trains_on_at_least_half(pattern, start, count):
    counts = Counter(get_splits(make_names(pattern, range(start, start + count))).values())
    assert counts["val"] >= 1 and 2 * counts["train"] >= count


@pytest.mark.parametrize(
    "copies",
    [
        ["{}_png.rf.0a1b{}.jpg", "{}_png.rf.ffe{}.jpg", "{}_png.rf.77c{}d.jpg"],
        ["{}.jpg", "{}_flip.jpg", "{}_aug_2.jpg", "{}-rot90.jpg", "{} - Copy.jpg"],
    ],
)
def test_copies_of_one_source_image_are_in_one_split(copies):
    sources = {copy.format(f"reef{n}", 7 * n): n for n in range(50) for copy in copies}
    splits = get_splits(list(sources))
    assert len({(sources[name], split) for name, split in splits.items()}) == 50 and "val" in splits.values()


@pytest.mark.parametrize("pattern", ["dive{}_{:06}.jpg", "dive{}/images/{}.jpg", "GOPR00{}_MP4-{}_jpg.rf.9f.jpg"])
def test_frames_of_one_video_are_in_one_split(pattern):
    videos = {pattern.format(video, frame): video for video in range(7) for frame in range(90)}
    splits = get_splits(list(videos))
    assert len({(videos[name], split) for name, split in splits.items()}) == 7 and "val" in splits.values()


@pytest.mark.parametrize("step", [1, 25])
def test_a_single_video_is_cut_into_blocks_of_consecutive_frames(step):
    splits = list(get_splits([f"dive_{step * frame}.jpg" for frame in range(1000, 2000)], excluded=None).values())
    has_training_neighbor = ["train" in splits[max(0, n - 1) : n + 2] for n in range(1000) if splits[n] == "val"]
    assert len(has_training_neighbor) == 200 and sum(has_training_neighbor) <= (20 if step == 1 else 0)


def test_a_near_duplicate_joins_its_original_without_moving_it():
    names = make_names("IMG_{0:04}", range(100))
    before = get_splits(names)
    for original in names[::7]:
        after = get_splits([*names, "attachment.jpg"], {original: 0b1111, "attachment.jpg": 0b0111})
        assert after == before | {"attachment.jpg": before[original]}


def test_few_validation_frames_of_ruie_have_a_neighbor_in_train(public_data):
    dataset = load_dataset(public_data / "ruie")
    train, val = ({int(Path(image.path).stem) for image in dataset.get_split(split)} for split in ("train", "val"))
    assert len(val) >= 50 and sum(bool({number - 1, number + 1} & train) for number in val) <= 3

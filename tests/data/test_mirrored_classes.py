import cv2
import numpy as np
import pytest

from archsearch.data.augmentation import AugmentationConfig, BatchSampler
from archsearch.data.dataset import ImageRecord
from archsearch.data.image_cache import ImageCache
from archsearch.data.loader import load_dataset
from archsearch.data.mirrored_classes import find_mirrored_labels, find_mirrored_names
from archsearch.schemas.dataset import Augmentation


def create_scenes(draw_object, class_count=2):
    """Return 60 records of one object each, and their cache. `draw_object` returns the box's left edge."""
    rng, images, records = np.random.default_rng(0), {}, []
    for index in range(60):
        image = images[str(index)] = cv2.resize(rng.integers(30, 120, (5, 5, 3), np.uint8), (96, 96))
        left, top, label = int(rng.integers(70)), int(rng.integers(70)), index % class_count
        left = draw_object(image, left, top, label)
        box = np.array([[left, top, left + 24, top + 24]], np.float32)
        records.append(ImageRecord(str(index), (96, 96), box, np.array([label]), np.zeros(1, np.int8), "train"))
    return records, ImageCache(96, lambda record: images[record.path])


def draw_letter(letters):
    def draw_object(image, left, top, label):
        glyph = cv2.putText(np.zeros((24, 24), np.uint8), "F", (4, 20), cv2.FONT_HERSHEY_SIMPLEX, 0.8, 255, 2)
        glyphs = {"F": glyph, "mirrored": glyph[:, ::-1], "upside down": glyph[::-1]}
        image[top : top + 24, left : left + 24][glyphs[letters[label]] > 0] = 250
        return left

    return draw_object


def draw_on_one_side(image, left, top, label):
    left = left // 3 + 48 * label
    cv2.circle(image, (left + 12, top + 12), 11, (250, 250, 250), -1)
    return left


def get_flipped_labels(sampler):
    plan = sampler.plan_batch(np.random.default_rng(0), 64, (96, 96), (96, 96), AugmentationConfig())
    return {int(sampler.records[index].labels[0]) for index in plan.record_indices[plan.transforms[..., 0, 0] < 0]}


def test_only_images_of_classes_that_are_mirror_images_are_never_flipped():
    records, cache = create_scenes(draw_letter(["F", "upside down", "mirrored"]), 3)
    assert get_flipped_labels(BatchSampler(records, cache)) == {1}
    assert get_flipped_labels(BatchSampler(records, cache, settings=Augmentation(flip=0.5))) == {0, 1, 2}
    assert get_flipped_labels(BatchSampler(records, cache, settings=Augmentation(flip=0))) == set()


def test_classes_that_differ_only_by_their_side_of_the_image_are_mirrored():
    assert find_mirrored_labels(*create_scenes(draw_on_one_side)) == {0, 1}


def test_names_that_differ_only_by_a_side_are_mirrored():
    assert find_mirrored_names(["LeftHand", "right_hand", "right whale", "port", "cleft", "Starboard"]) == {0, 1, 3, 5}


@pytest.mark.parametrize("name", ["aquarium", "ruie", "bccd"])
def test_no_class_of_the_public_datasets_is_mirrored(public_data, name):
    assert not find_mirrored_labels(load_dataset(public_data / name).get_split("train"), ImageCache(512))


def test_settings_can_turn_off_every_augmentation():
    settings = Augmentation(flip=0, mosaic=0, object_crop=0, scale=1, aspect=1, rotation=0, brightness=0, color=0)
    records, cache = create_scenes(draw_on_one_side)
    sampler, config = BatchSampler(records, cache, settings=settings), AugmentationConfig().increase_strength(1)
    plan = sampler.plan_batch(np.random.default_rng(0), 4, (96, 96), (96, 96), config)
    assert np.array_equal(sampler.render_images(plan), [cache(records[index]) for index in plan.record_indices[:, 0]])

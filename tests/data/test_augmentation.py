import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from archsearch.data.augmentation import AugmentationConfig, BatchSampler
from archsearch.data.dataset import BoxKind, ImageRecord
from archsearch.data.image_cache import ImageCache


def write_red_box_image(directory, size, box, kind=BoxKind.NORMAL):
    image = np.zeros((*size, 3), np.uint8)
    image[box[1] : box[3], box[0] : box[2], 0] = 200
    Image.fromarray(image).save(directory / "red.png")
    return ImageRecord(str(directory / "red.png"), size, np.array([box], np.float32), np.array([0]), np.array([kind]))


@pytest.mark.parametrize(
    "config", [AugmentationConfig(), AugmentationConfig(mosaic_probability=1), AugmentationConfig(mosaic_probability=0)]
)
@given(
    seed=st.integers(0, 2**31),
    crop_size=st.sampled_from([(128, 160), (96, 96)]),
    cached_side=st.sampled_from([160, 999]),
)
def test_augmented_boxes_match_their_objects(tmp_path_factory, config, seed, crop_size, cached_side):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(150, 300, 2).tolist())
    corner = rng.integers(0, 80, 2)
    record = write_red_box_image(tmp_path_factory.mktemp("red"), size, [*corner, *(corner + rng.integers(30, 70, 2))])
    sampler = BatchSampler([record], ImageCache(cached_side))
    images = sampler.render_images(batch := sampler.plan_batch(rng, 6, (128, 160), crop_size, config))
    is_red = images[..., 0].astype(int) - images[..., 1] > 70
    assert len(batch.boxes)
    for box, batch_index in zip(batch.boxes, batch.batch_indices, strict=True):
        left, top, right, bottom = box.round().astype(int)
        assert 0 <= left < right <= crop_size[1] and 0 <= top < bottom <= crop_size[0]
        assert is_red[batch_index, top + 1 : bottom - 1, left + 1 : right - 1].all()
        if not config.mosaic_probability:
            rows, columns = is_red[batch_index].nonzero()
            assert box == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=1.2)


@given(seed=st.integers(0, 2**31))
def test_a_rotated_box_bounds_an_elliptical_object(tmp_path_factory, seed):
    record = write_red_box_image(tmp_path_factory.mktemp("red"), (200, 240), [70, 80, 150, 110])
    rows, columns = np.indices(record.size) + 0.5
    is_inside = ((columns - 110) / 40) ** 2 + ((rows - 95) / 15) ** 2 <= 1
    Image.fromarray((is_inside[..., None] * [200, 0, 0]).astype(np.uint8)).save(record.path)
    config = AugmentationConfig(mosaic_probability=0, object_crop_probability=1).increase_strength(1)
    sampler = BatchSampler([record], ImageCache(240))
    batch = sampler.plan_batch(np.random.default_rng(seed), 4, (200, 240), (320, 320), config)
    assert len(batch.boxes) == 4
    for box, crop in zip(batch.boxes, sampler.render_images(batch).astype(int), strict=True):
        rows, columns = (crop[..., 0] - crop[..., 1] > 70).nonzero()
        assert box == pytest.approx([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=1.5)


@pytest.mark.parametrize(("box", "crop_size"), [([0, 0, 20, 20], (256, 256)), ([0, 0, 90, 60], (384, 640))])
def test_the_crop_size_grows_for_large_objects(tmp_path, box, crop_size):
    assert (
        BatchSampler([write_red_box_image(tmp_path, (60, 100), box)], ImageCache(64)).get_crop_size((384, 640), 256)
        == crop_size
    )


def test_crowd_boxes_are_excluded_from_batches(tmp_path):
    sampler = BatchSampler([write_red_box_image(tmp_path, (64, 64), [8, 8, 40, 40], BoxKind.CROWD)], ImageCache(64))
    batch = sampler.plan_batch(np.random.default_rng(0), 2, (64, 64), (64, 64), AugmentationConfig())
    assert batch.boxes.shape == (0, 4)


@pytest.mark.parametrize(("max_bytes", "is_cached"), [(32 * 32 * 3, True), (32 * 32 * 3 - 1, False)])
def test_the_cache_stores_downscaled_images_up_to_max_bytes(tmp_path, max_bytes, is_cached):
    record, cache = write_red_box_image(tmp_path, (64, 64), [8, 8, 40, 40]), ImageCache(32, max_bytes=max_bytes)
    assert (cache(record) is cache(record)) == is_cached

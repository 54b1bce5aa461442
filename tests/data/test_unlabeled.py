import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

from archsearch.data import unlabeled
from archsearch.data.dataset import Dataset, ImageRecord
from archsearch.data.readers.reader import inspect_images
from archsearch.data.unlabeled import compute_unlabeled_fingerprint, list_unlabeled_files, sample_unlabeled_frames
from archsearch.errors import InputError
from archsearch.inference.images import read_image
from archsearch.inference.video.reader import VideoReader, open_video_file
from archsearch.inference.video.writer import open_video_writer

from videos import write_frames


def make_scene(seed, height=96, width=128):
    """Scenes of different seeds have unrelated perceptual hashes."""
    pattern = np.random.default_rng(seed).integers(0, 256, (8, 8, 3), np.uint8)
    return cv2.resize(pattern, (width, height), interpolation=cv2.INTER_CUBIC)


def write_image(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(path, **options)
    return path


def write_video(path, seeds, fps=10):
    write_frames(path, map(make_scene, seeds), fps)
    return path


def identify_scenes(images, seed_count):
    scenes = np.array([make_scene(seed, 12, 16) for seed in range(seed_count)], np.int16)
    return [int(np.abs(scenes - cv2.resize(image, (16, 12))).sum((1, 2, 3)).argmin()) for image in images]


def read_records(records):
    return [read_image(Path(record.path)) for record in records]


@pytest.fixture
def sample_frames(tmp_path):
    """A function that samples `files`. Its keywords give the scene seeds of the dataset's splits."""

    def sample_files(files, max_count, max_side=128, **seeds_by_split):
        images = []
        for split, seeds in seeds_by_split.items():
            for seed in seeds:
                path = str(write_image(tmp_path / split / f"{seed}.jpg", make_scene(seed, 300, 400), quality=40))
                info, empty = inspect_images([path])[path], np.empty(0)
                images.append(ImageRecord(path, info.size, empty, empty, empty, split, info.hashes[0]))
        shutil.rmtree(tmp_path / "frames", ignore_errors=True)
        dataset = Dataset(tmp_path, "YOLO", ("fish",), tuple(images))
        records, counts = sample_unlabeled_frames(files, dataset, max_count, max_side, tmp_path / "frames")
        assert sorted(map(str, (tmp_path / "frames").iterdir())) == [record.path for record in records]
        assert counts.frames == len(records)
        return records, counts

    return sample_files


def test_directories_are_listed_recursively_in_name_order_without_hidden_or_repeated_files(tmp_path):
    for name in ("b/z.MP4", "b/._z.MP4", "a.jpg", "notes.txt", ".cache/c.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_unlabeled_files([tmp_path, tmp_path / "a.jpg"]) == [tmp_path / "a.jpg", tmp_path / "b/z.MP4"]


@pytest.mark.parametrize(
    ("name", "reason"), [("missing", "no such file"), (".", "contains no image"), ("notes.txt", "is not a video")]
)
def test_a_path_without_images_or_videos_is_an_input_error(tmp_path, name, reason):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match=f"^unlabeled: .*{reason}.*; give an image, a video"):
        list_unlabeled_files([tmp_path / name])


def test_the_fingerprint_depends_on_content_and_not_on_path_or_time(tmp_path):
    first, second = tmp_path / "a.mp4", tmp_path / "b.mp4"
    first.write_bytes(bytes(100_000))
    second.write_bytes(bytes(100_000))
    os.utime(second, (0, 0))
    expected = compute_unlabeled_fingerprint([first])
    assert compute_unlabeled_fingerprint([second]) == expected
    for content in (bytes(100_001), bytes(99_999) + b"x"):
        second.write_bytes(content)
        assert compute_unlabeled_fingerprint([second]) != expected


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".ts"])
def test_seeking_returns_the_requested_frames(tmp_path, suffix):
    with open_video_file(write_video(tmp_path / f"a{suffix}", range(300))) as reader:
        frames = {frame.number: frame.image for frame in reader.read_frames_at([0, 3, 150, 151, 299, 400])}
    assert list(frames) == identify_scenes(frames.values(), 300) == [0, 3, 150, 151, 299]


def test_a_stream_without_a_frame_count_is_sampled(tmp_path, sample_frames):
    contents = [write_image(tmp_path / "frame.jpg", make_scene(seed)).read_bytes() for seed in range(200)]
    (tmp_path / "a.mjpeg").write_bytes(b"".join(contents))
    records, _ = sample_frames([tmp_path / "a.mjpeg"], 2)
    assert np.diff(identify_scenes(read_records(records), 200)).tolist() == [100]


def test_videos_are_sampled_evenly_by_duration_and_deterministically(tmp_path, sample_frames):
    files = [write_video(tmp_path / "a.mp4", range(100), fps=5), write_video(tmp_path / "b.mp4", range(100, 300), 20)]
    records, _ = sample_frames(files, 15, max_side=64)
    seeds = np.array(identify_scenes(read_records(records), 300))
    assert np.histogram(seeds, [0, 50, 100, 300])[0].tolist() == [5, 5, 5]  # 10 seconds each
    assert {(record.size, record.split, len(record.boxes)) for record in records} == {((48, 64), "train", 0)}
    assert {image.shape for image in read_records(records)} == {(48, 64, 3)}
    assert [record.path for record in sample_frames(files, 15)[0]] == [record.path for record in records]


def test_a_static_video_gives_one_frame_within_a_bounded_number_of_attempts(tmp_path, sample_frames):
    _, counts = sample_frames([write_video(tmp_path / "a.mp4", [0] * 200)], 10)
    assert (counts.frames, counts.near_duplicates) == (1, 39)


def test_rejected_images_are_counted_by_reason(tmp_path, sample_frames):
    files = [write_image(tmp_path / f"{index}.png", make_scene(seed)) for index, seed in enumerate([0, 1, 2, 3, 3, 4])]
    files.append(write_image(tmp_path / "blank.png", np.full((96, 128, 3), 20, np.uint8)))
    for name in ("corrupt.jpg", "corrupt.mp4"):
        (tmp_path / name).write_bytes(b"not an image")
    files += [tmp_path / name for name in ("corrupt.jpg", "corrupt.mp4", "deleted.jpg")]
    records, counts = sample_frames(files, 20, train=[0], val=[1], test=[2])
    assert identify_scenes(read_records(records), 5) == [3, 4]
    assert (counts.near_duplicates, counts.held_out_matches, counts.blank_frames) == (2, 2, 1)
    assert counts.unreadable_files == 3


def test_rejected_images_are_replaced(tmp_path, sample_frames):
    files = [write_image(tmp_path / f"{seed}.png", make_scene(seed)) for seed in range(40)]
    records, _ = sample_frames(files, 10, train=range(10))
    assert len(records) == 10 and min(identify_scenes(read_records(records), 40)) >= 10


def test_a_held_out_image_is_recognized_after_exif_rotation_and_in_16_bits(tmp_path, sample_frames):
    exif = Image.Exif()
    exif[0x0112] = 6  # Orientation: rotate clockwise to display
    gray_image = cv2.cvtColor(make_scene(1), cv2.COLOR_RGB2GRAY).astype(np.uint16) * 8 + 3000
    files = [write_image(tmp_path / "a.jpg", np.rot90(make_scene(0)), exif=exif)]
    files.append(write_image(tmp_path / "b.png", gray_image))
    assert sample_frames(files, 5, val=[0, 1])[1].held_out_matches == 2


@pytest.mark.parametrize("max_count", [12, 200])
def test_frames_within_two_seconds_of_a_held_out_frame_are_excluded(tmp_path, sample_frames, max_count):
    records, counts = sample_frames([write_video(tmp_path / "a.mp4", range(200))], max_count, val=[51], test=[140])
    seeds, allowed_seeds = identify_scenes(read_records(records), 200), {*range(31), *range(72, 120), *range(161, 200)}
    assert set(seeds) <= allowed_seeds and len(seeds) == min(max_count, len(allowed_seeds))
    assert counts.held_out_matches >= max_count * 0.3


def test_decoding_is_bounded_by_max_count_and_not_by_the_length_of_the_video(tmp_path, sample_frames, monkeypatch):
    video, decoded_indices = write_video(tmp_path / "a.mp4", range(1000)), []

    read_frames_at = VideoReader.read_frames_at

    def record_indices(reader, indices):
        decoded_indices.extend(indices)
        return read_frames_at(reader, indices)

    monkeypatch.setattr(VideoReader, "read_frames_at", record_indices)
    monkeypatch.setattr(unlabeled, "_SCAN_PIXELS_PER_FRAME", 96 * 128 // 2)  # 128 frames in total
    assert len(sample_frames([video], 10, val=[5000])[0]) == 10
    assert len(decoded_indices) <= 10 + 128


@pytest.mark.parametrize("transform", ["mirror", "letterbox", "pillarbox and mirror"])
def test_a_mirrored_or_letterboxed_copy_of_a_held_out_image_is_excluded(tmp_path, sample_frames, transform):
    padding = {"letterbox": ((50, 50), (0, 0), (0, 0)), "pillarbox and mirror": ((0, 0), (70, 70), (0, 0))}
    images = [np.pad(make_scene(seed, 300, 400), padding.get(transform, 0), constant_values=114) for seed in range(20)]
    images = [image[:, ::-1] if "mirror" in transform else image for image in images]
    files = [write_image(tmp_path / f"copy {chr(97 + seed)}.jpg", image) for seed, image in enumerate(images)]
    _, counts = sample_frames(files, 20, val=range(15))
    assert (counts.held_out_matches, counts.frames) == (15, 5)


def test_images_that_continue_a_held_out_frame_are_excluded_whatever_their_names(tmp_path, sample_frames):
    def write_fade(first_seed, start):
        first, last = make_scene(first_seed), make_scene(first_seed + 1)
        frames = (cv2.addWeighted(first, 1 - step / 19, last, step / 19, 0) for step in range(20))
        return [write_image(tmp_path / f"out{start + step:05}.jpg", frame) for step, frame in enumerate(frames)]

    records, counts = sample_frames([*write_fade(0, 0), *write_fade(2, 20)], 40, val=[0])
    assert counts.held_out_matches == 20 and set(identify_scenes(read_records(records), 4)) == {2, 3}


def test_a_video_that_predict_has_drawn_on_is_not_used(tmp_path, sample_frames):
    with open_video_writer(tmp_path / "a.mp4", 10) as write_frame:
        write_frame(make_scene(0), 0)
    _, counts = sample_frames([tmp_path / "a.mp4"], 5)
    assert (counts.frames, counts.unreadable_files) == (0, 1)

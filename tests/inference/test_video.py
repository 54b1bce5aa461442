"""A video is read as it was recorded."""

import struct
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

import archsearch
from archsearch import InputError
from archsearch.inference.images import read_image
from archsearch.inference.video.reader import open_video_file
from archsearch.utils import limits

from videos import write_frames

BUNDLE = Path(__file__).parents[1] / "stored/format-1/run/models/best"


def make_frames(count):
    return [np.full((48, 64, 3), 4 * index, np.uint8) for index in range(count)]


def run_prediction(path, **options):
    return archsearch.predict(BUNDLE, path, out=path.with_name("out"), confidence=0.99, **options)


def read_first_frame(path):
    with open_video_file(path) as reader:
        return next(reader.read_frames()).image


def test_a_16_bit_video_has_the_pixels_of_the_same_png(tmp_path):
    image = np.tile(np.arange(7200, 7264, dtype=np.uint16), (48, 1))
    cv2.imwrite(str(tmp_path / "a.png"), image)
    frame = read_first_frame(write_frames(tmp_path / "a.mkv", [image], codec="ffv1", pixel_format="gray16le"))
    assert np.array_equal(frame, read_image(tmp_path / "a.png")) and np.ptp(frame) == 255


def test_frames_that_an_edit_list_hides_are_not_missing(tmp_path):
    content = bytearray((path := write_frames(tmp_path / "a.mp4", make_frames(50))).read_bytes())
    movie_rate, media_rate = (
        struct.unpack_from(">I", content, content.rindex(box) + 16)[0] for box in (b"mvhd", b"mdhd")
    )
    struct.pack_into(">II", content, content.rindex(b"elst") + 12, movie_rate, media_rate)  # the second of two seconds
    path.write_bytes(content)
    predictions = run_prediction(path)
    assert [picture.seconds for picture in predictions.pictures] == pytest.approx(np.arange(25) / 25)
    assert not predictions.skipped and abs(read_first_frame(tmp_path / "out/a.mp4").mean() - 100) < 4


def test_a_variable_frame_rate_keeps_its_timestamps_and_its_duration(tmp_path):
    milliseconds = [*range(0, 400, 40), *range(400, 3400, 300)]
    predictions = run_prediction(write_frames(tmp_path / "a.mkv", make_frames(20), milliseconds=milliseconds))
    assert [round(1000 * picture.seconds) for picture in predictions.pictures] == milliseconds
    with av.open(tmp_path / "out/a.mp4") as container:
        assert [round(1000 * frame.time) for frame in container.decode(video=0)] == milliseconds
        assert container.duration == 3_400_000 and not predictions.skipped


def test_pixels_are_made_square_and_the_frame_upright(tmp_path):
    def configure(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)
        stream.set_display_rotation(-90)  # clockwise, as a phone held upright records

    (image := make_frames(1)[0])[:8] = 255
    frame = read_first_frame(write_frames(tmp_path / "a.mp4", [image], configure=configure))
    assert frame.shape == (96, 48, 3) and frame[:, -6:].min() > 200 > frame[:, :36].max()


@pytest.mark.parametrize(("name", "expected"), [("MOV001.MOD", "MOV001.mp4"), ("GX010001.MP4", "GX010001.mp4")])
def test_a_video_is_recognized_by_its_content_and_keeps_its_name(tmp_path, name, expected):
    (tmp_path / "card").mkdir()
    write_frames(tmp_path / "a.mpg", make_frames(10), codec="mpeg2video").rename(tmp_path / "card" / name)
    assert len(run_prediction(tmp_path / "card").pictures) == 10 and (tmp_path / "out" / expected).is_file()


@pytest.mark.parametrize("name", ["list.mp4", "list.txt"])
def test_a_playlist_does_not_open_the_files_that_it_names(tmp_path, name):
    write_frames(tmp_path / "a.avi", make_frames(3))
    (tmp_path / name).write_text("ffconcat version 1.0\nfile a.avi\n")
    with pytest.raises(InputError, match="is not a readable"):
        run_prediction(tmp_path / name)


def test_frames_with_concealed_errors_are_counted(tmp_path):
    frames = np.random.default_rng(0).integers(256, size=(10, 96, 128, 3), dtype=np.uint8)
    content = bytearray((path := write_frames(tmp_path / "a.mp4", frames)).read_bytes())
    start = content.index(b"\0\0\1\xb6", len(content) // 2) + 500
    content[start : start + 200] = bytes(200)
    path.write_bytes(content)
    assert "1 of 10 frames have decoding errors" in run_prediction(path).skipped[0]


def test_too_many_pixels_or_tiles_are_refused_before_any_output(tmp_path, monkeypatch):
    cv2.imwrite(str(tmp_path / "a.jpg"), np.zeros((3000, 4000), np.uint8))
    with pytest.raises(InputError, match="over the limit of 5,000; raise --tile-size"):
        run_prediction(tmp_path / "a.jpg", tile=32)
    monkeypatch.setattr(limits, "MAX_IMAGE_PIXELS", 3000)
    with pytest.raises(InputError, match="its frames have more than the limit"):
        run_prediction(write_frames(tmp_path / "a.mp4", make_frames(2)))
    assert not (tmp_path / "out").exists()


def test_a_stalled_camera_times_out_from_its_last_frame(tmp_path, monkeypatch):
    clock, frames = SimpleNamespace(seconds=1), make_frames(3)

    def grab_frame():
        clock.seconds += 0.25 if frames else 10  # V4L2 waits this long for a frame
        return bool(frames)

    camera = SimpleNamespace(grab=grab_frame, retrieve=lambda: (True, frames.pop()), release=lambda: None)
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: camera)
    monkeypatch.setattr("archsearch.inference.video.frames.time", SimpleNamespace(monotonic=lambda: clock.seconds))
    with pytest.raises(InputError, match="timed out after 30 s"):
        archsearch.predict(BUNDLE, 0, out=tmp_path / "out", timeout=30)
    assert clock.seconds == 1.75 + 30


def test_frames_are_extracted_at_an_interval_under_their_videos_name(tmp_path, invoke_cli):
    write_frames(tmp_path / "dive3.mp4", make_frames(60), fps=10)
    result = invoke_cli("data", "frames", tmp_path / "dive3.mp4", "--out", tmp_path / "frames", "--interval", "2.5s")
    paths = sorted((tmp_path / "frames").iterdir())
    assert [path.name for path in paths] == ["dive3_000000.jpg", "dive3_000025.jpg", "dive3_000050.jpg"]
    assert abs(read_image(paths[1]).mean() - 100) < 4 and "3 frames" in result.stdout
    assert invoke_cli("data", "frames", tmp_path / "dive3.mp4", "--out", tmp_path / "frames").returncode == 2

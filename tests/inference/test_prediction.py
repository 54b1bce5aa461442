import os
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest

import archsearch
from archsearch import InputError
from archsearch.export.bundle import build_detection_script
from archsearch.inference.drawing import draw_boxes, encode_jpeg, is_generated_image

BUNDLE = Path(__file__).parents[1] / "stored/format-1/run/models/best"
FRAME_COUNT = 20


def make_image(seed=0):
    return np.random.default_rng(seed).integers(256, size=(48, 64, 3), dtype=np.uint8)


def write_image(path, image=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(cv2.imencode(path.suffix, make_image() if image is None else image)[1])
    return path


def write_video(path, codec="MJPG", fps=12):
    path.parent.mkdir(parents=True, exist_ok=True)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, (64, 48))
    for seed in range(FRAME_COUNT):
        writer.write(make_image(seed))
    writer.release()
    return path


def count_frames(path):
    return cv2.VideoCapture(str(path)).get(cv2.CAP_PROP_FRAME_COUNT)


def run_prediction(source, output_directory, model=BUNDLE):
    return archsearch.predict(model, source, out=output_directory, confidence=0.99)


@pytest.mark.parametrize(
    ("suffix", "codec", "fps"),
    [(".mpeg", "mpg2", 25), (".ts", "mpg2", 25), (".m2v", "mpg2", 25), (".wmv", "WMV2", 10), (".avi", "MJPG", 119.877)],
)
def test_videos_of_any_container_and_frame_rate_are_processed(tmp_path, suffix, codec, fps):
    predictions = run_prediction(write_video(tmp_path / f"a{suffix}", codec, fps), tmp_path / "out")
    assert [prediction.frame for prediction in predictions.pictures] == list(
        range(FRAME_COUNT)
    ) and not predictions.skipped
    assert count_frames(tmp_path / "out/a.mp4") == FRAME_COUNT
    assert cv2.VideoCapture(str(tmp_path / "out/a.mp4")).get(cv2.CAP_PROP_FPS) == pytest.approx(fps, abs=0.01)


def test_frames_after_undecodable_frames_keep_their_indices(tmp_path):
    path = write_video(tmp_path / "a.avi")
    header, *chunks = path.read_bytes().split(b"\xff\xd8\xff")
    for index in (0, 7, 8):
        length = chunks[index].index(b"\xff\xd9")
        chunks[index] = bytes(length) + chunks[index][length:]
    path.write_bytes(b"\xff\xd8\xff".join([header, *chunks]))
    predictions = run_prediction(path, tmp_path / "out")
    assert [prediction.frame for prediction in predictions.pictures] == sorted(set(range(FRAME_COUNT)) - {0, 7, 8})
    assert "decoded 17 of 20 frames" in predictions.skipped[0] and count_frames(tmp_path / "out/a.mp4") == 17


def test_a_truncated_video_is_an_error_with_the_frame_counts(tmp_path):
    path = write_video(tmp_path / "a.avi")
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(InputError, match=r"decoded \d+ of 20 frames"):
        run_prediction(path, tmp_path / "out")
    assert 0 < count_frames(tmp_path / "out/a.mp4") < FRAME_COUNT


def test_a_shortfall_from_an_estimated_frame_count_is_reported_without_an_error(tmp_path):
    path = write_video(tmp_path / "a.mkv")
    os.truncate(path, path.stat().st_size // 2)
    assert "of 20 frames" in run_prediction(path, tmp_path / "out").skipped[0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file system that accepts any bytes in a name")
def test_a_video_name_need_not_be_utf_8(tmp_path):
    path = write_video(tmp_path / "a.avi").rename(tmp_path / os.fsdecode(b"\xe9t\xe9 100%d.avi"))
    assert len(run_prediction(path, tmp_path / "out").pictures) == FRAME_COUNT
    assert (tmp_path / "out" / path.with_suffix(".mp4").name).stat().st_size


def test_every_file_of_a_directory_has_a_unique_output_or_is_listed_as_skipped(tmp_path):
    source = tmp_path / "source"
    for name in ("a.png", "a.png.jpg", "../elsewhere/b.jpg"):
        write_image(source / name)
    write_video(source / "clips/c.avi")
    write_video(source / "clips/c.mp4", "mp4v")
    (source / "linked").symlink_to(tmp_path / "elsewhere")
    (source / "dangling.jpg").symlink_to(tmp_path / "missing.jpg")
    (source / "sheet.jpg").write_bytes(encode_jpeg(make_image()))
    for name in ("empty.mov", "phone.heic", "notes.txt"):
        (source / name).write_bytes(b"")
    predictions = run_prediction(source, source / "out")
    output_names = {path.relative_to(source / "out").as_posix() for path in (source / "out").rglob("[!.]*.*")}
    expected_names = {"a.png.jpg", "a.png-2.jpg", "linked/b.jpg", "clips/c.mp4", "clips/c-2.mp4", "predictions.json"}
    assert output_names == expected_names and len(predictions.pictures) == 3 + 2 * FRAME_COUNT
    skipped_names = [Path(reason.partition(": ")[0]).name for reason in predictions.skipped]
    assert skipped_names == ["dangling.jpg", "empty.mov", "phone.heic", "sheet.jpg", "notes.txt"]
    assert run_prediction(source, source / "second") == predictions


def test_an_image_longer_than_jpeg_allows_is_written_downscaled(tmp_path):
    run_prediction(write_image(tmp_path / "a.png", np.zeros((8, 70_000), np.uint8)), tmp_path / "out")
    assert cv2.imread(str(tmp_path / "out/a.png.jpg")).shape[1] == 65_500


@pytest.mark.parametrize("stretch_contrast", [False, True])
def test_the_models_metadata_selects_the_conversion_to_8_bits(tmp_path, stretch_contrast):
    model = onnx.load(BUNDLE / "model.onnx")
    if stretch_contrast:
        model.metadata_props.add(key="high_bit_depth", value="stretch")
    onnx.save(model, tmp_path / "model.onnx")
    path = write_image(tmp_path / "a.png", np.tile(np.arange(2048, 2112, dtype=np.uint16), (48, 1)))
    run_prediction(path, tmp_path / "out", tmp_path / "model.onnx")
    assert np.ptp(cv2.imread(str(tmp_path / "out/a.png.jpg"))) == pytest.approx(255 * stretch_contrast, abs=3)


def test_only_jpegs_from_encode_jpeg_are_recognized_as_generated():
    assert is_generated_image(encode_jpeg(make_image()))
    assert not is_generated_image(cv2.imencode(".jpg", make_image())[1].tobytes())


@pytest.mark.parametrize(
    ("caption", "expected"), [("ヒトデ 0.50", "#3 0.50"), ("ปลา", "#3"), ("鱼 A", "#3 A"), ("why?", "why?")]
)
def test_a_caption_with_missing_glyphs_shows_the_class_index(caption, expected):
    images = np.zeros((2, 60, 120, 3), np.uint8)
    for image, text in zip(images, (caption, expected), strict=True):
        draw_boxes(image, np.array([[5, 25, 50, 50]]), np.array([3]), [text])
    assert np.array_equal(*images)


@pytest.mark.parametrize(("environment", "expected"), [({}, "1"), ({"ORT_DISABLE_TELEMETRY": "0"}, "0")])
def test_the_bundles_script_disables_telemetry_before_onnxruntime_loads(tmp_path, environment, expected):
    (script := tmp_path / "detect.py").write_text(build_detection_script(), "utf-8")
    (tmp_path / "model.json").write_text('{"precision": "fp32"}')
    (tmp_path / "a.onnx").touch()
    (tmp_path / "onnxruntime.py").write_text("import os, sys\nsys.exit(os.environ.get('ORT_DISABLE_TELEMETRY'))")
    result = subprocess.run(
        [sys.executable, script, tmp_path / "a.onnx", "a.jpg"], env=environment, capture_output=True, text=True
    )
    assert result.stderr.strip() == expected

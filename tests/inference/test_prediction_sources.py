"""The sources, options and output formats of `predict`, with a detector whose output is a constant."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO
from typer.testing import CliRunner

import archsearch
from archsearch import InputError
from archsearch.cli.app import app
from archsearch.data.readers.file_index import FileIndex
from archsearch.data.readers.reader import read_dataset
from archsearch.inference.prediction_file import Predictions
from archsearch.inference.sources import redact_url

SUBPROCESS_ENVIRONMENT = {"PYTHONPATH": str(Path(archsearch.__file__).parents[1])}
CLASSES = ("fish", "no: 海星")
# cx, cy, w, h and the two class scores. The first two boxes have an IoU of 12 × 8 / (2 × 16 × 8 − 12 × 8) = 0.6.
NETWORK_OUTPUT = [[16, 12, 16, 8, 0.9, 0], [20, 12, 16, 8, 0.8, 0], [48, 36, 8, 12, 0, 0.7]]
EXPECTED_BOXES = [[8, 8, 24, 16], [12, 8, 28, 16], [44, 30, 52, 42]]  # in an image of the input's size, 48 × 64


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    output = onnx.numpy_helper.from_array(np.array(NETWORK_OUTPUT, np.float32).T[None])
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("Constant", [], ["output0"], value=output)],
        "constant",
        [onnx.helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, [1, 3, 48, 64])],
        [onnx.helper.make_tensor_value_info("output0", onnx.TensorProto.FLOAT, [1, 6, 3])],
    )
    proto = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid("", 13)], ir_version=8)
    onnx.helper.set_model_props(proto, {"names": repr(dict(enumerate(CLASSES))), "imgsz": "[48, 64]"})
    onnx.save(proto, path := tmp_path_factory.mktemp("model") / "model.onnx")
    return path


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def encode_image(suffix=".jpg", value=100):
    return cv2.imencode(suffix, np.full((48, 64, 3), value, np.uint8))[1].tobytes()


def write_images(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(encode_image(path.suffix))


def write_video(name, frame_count=10):
    writer = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*"MJPG"), 12, (64, 48))
    for index in range(frame_count):
        writer.write(np.full((48, 64, 3), 20 * index % 256, np.uint8))
    writer.release()


def read_files(directory="."):
    paths = (path for path in Path(directory).rglob("*") if path.is_file())
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}


def read_predictions():
    return Predictions.model_validate_json(Path("out/predictions.json").read_bytes())


def get_video_property(name, key=cv2.CAP_PROP_FRAME_COUNT):
    return cv2.VideoCapture(name).get(key)


def invoke_command(model, *arguments):
    return CliRunner().invoke(app, ["predict", str(model), *arguments, "--out", "out"], catch_exceptions=False)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a/*.jpg", ["1.jpg", "[1].jpg"]),
        ("**/1.jpg", ["a/1.jpg", "b/c/1.jpg"]),
        (["b", Path("a/1.jpg"), "./b/c/1.jpg"], ["b/c/1.jpg", "a/1.jpg"]),
        ("a/[1].jpg", ["[1].jpg"]),
        ("7", ["1.jpg"]),
    ],
)
def test_each_file_of_the_sources_is_named_relative_to_their_common_directory(model, source, expected):
    write_images("a/1.jpg", "a/[1].jpg", "b/c/1.jpg", *["7/1.jpg"] * (source == "7"))
    predictions = archsearch.predict(model, source, out="out")
    assert [picture.file for picture in predictions.pictures] == expected and read_predictions() == predictions
    assert read_files("out").keys() == {*expected, "predictions.json", ".manifest.jsonl"}


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("*.png", {}, "no file matches"),
        (["a.jpg", "b.jpg"], {}, "b.jpg: no such file"),
        ("corrupt.jpg", {}, "not a readable image"),
        ([], {}, "source must be"),
        (None, {}, "source must be"),
        (["a.jpg", "0"], {}, "must be the only source"),
        ("ftp://user:secret@127.0.0.1/a", {}, "^ftp://127.0.0.1: a stream URL"),
        ("user:secret@127.0.0.1/a", {}, "^…@127.0.0.1/a: no such file"),
        ("a.jpg", {"stride": 0}, "stride"),
        ("a.jpg", {"timeout": 0}, "timeout"),
        ("a.jpg", {"save": "voc"}, "save.*'yolo' or 'coco'"),
        ("a.jpg", {"classes": ["crab"]}, "crab"),
        ("out/a.jpg", {}, "is a source"),
        ("link.jpg", {}, "is a source"),
        ("a.jpg", {"overwrite": False}, "add --overwrite"),
    ],
)
def test_invalid_input_changes_no_file(model, source, options, message):
    write_images("a.jpg")
    Path("corrupt.jpg").write_text("corrupt")
    archsearch.predict(model, "a.jpg", out="out")
    Path("link.jpg").symlink_to("out/a.jpg")
    expected = read_files()
    with pytest.raises(InputError, match=message):
        archsearch.predict(model, source, out="out", **{"overwrite": True} | options)
    assert read_files() == expected


def test_overwrite_replaces_all_of_an_earlier_output(model):
    write_images("a.jpg", "b.jpg")
    write_video("c.avi")
    archsearch.predict(model, ".", out="out", save="yolo", overwrite=True)
    archsearch.predict(model, ".", out="out", save="coco", overwrite=True)
    archsearch.predict(model, "b.jpg", out="out", overwrite=True)
    assert {path.name for path in Path("out").iterdir()} == {"b.jpg", "predictions.json", ".manifest.jsonl"}


@pytest.mark.parametrize(
    ("name", "message"),
    [("notes.txt", "not written by"), ("dataset/train/labels/a.txt", "was modified"), (".manifest.jsonl", "no valid")],
)
def test_overwrite_refuses_a_directory_with_an_added_or_modified_file(model, name, message):
    write_images("a.jpg")
    archsearch.predict(model, "a.jpg", out="out", save="yolo")
    Path("out", name).write_text("0 0.5 0.5 0.1 0.1\n")
    expected = read_files()
    with pytest.raises(InputError, match=message):
        archsearch.predict(model, "a.jpg", out="out", overwrite=True)
    assert read_files() == expected


@pytest.mark.parametrize(
    ("arguments", "expected_indices"),
    [
        ([], [0, 1, 2]),
        (["--iou", "0.5"], [0, 2]),
        (["--classes", "1"], [2]),
        (["--classes", "fish,1", "--max-detections", "2"], [0, 1]),
    ],
)
def test_the_commands_options_select_the_detections(model, arguments, expected_indices):
    write_images("a.jpg")
    document = json.loads(invoke_command(model, "a.jpg", "--json", *arguments).stdout)
    assert list(document) == ["format", "confidence", "pictures", "skipped"]
    boxes = [detection["box"] for detection in document["pictures"][0]["detections"]]
    assert boxes == [EXPECTED_BOXES[index] for index in expected_indices]


def test_tiles_keep_the_size_of_objects_in_a_large_image(model):
    cv2.imwrite("a.png", np.zeros((192, 256, 3), np.uint8))
    invoke_command(model, "a.png", "--tile")
    assert tuple(EXPECTED_BOXES[0]) in [detection.box for detection in read_predictions().pictures[0].detections]


def test_stride_keeps_the_frame_indices_and_the_duration(model):
    write_video("a.avi")
    stdout = invoke_command(model, "a.avi", "--stride", "4", "--save", "yolo").stdout
    assert "9 boxes" in stdout and "in 3 images" in stdout and " fps" in stdout
    assert [picture.frame for picture in read_predictions().pictures] == [0, 4, 8] and not read_predictions().skipped
    assert (get_video_property("out/a.mp4"), get_video_property("out/a.mp4", cv2.CAP_PROP_FPS)) == (3, 3)
    assert np.abs(cv2.imread("out/dataset/train/images/a_000004.jpg") - 80.0).max() <= 3  # so nothing is drawn


@pytest.mark.parametrize("save", ["yolo", "coco"])
def test_saved_labels_are_read_back_as_a_dataset(model, save):
    write_images("source/a.jpg", "source/a.png", "source/dataset/a.jpg", "source/classes.jpg")
    write_video("source/b.avi", 2)
    (exif := Image.Exif())[0x0112] = 6  # displayed rotated by 90 degrees
    Image.new("RGB", (48, 64)).save("source/rotated.jpg", exif=exif)
    archsearch.predict(model, "source", out="out", save=save)
    dataset = read_dataset(root := Path("out/dataset").absolute(), FileIndex(root))
    assert (dataset.classes, dataset.problems, len(dataset.images)) == (CLASSES, (), 7)
    for image in dataset.images:
        assert image.boxes == pytest.approx(np.array(EXPECTED_BOXES), abs=0.01) and image.labels.tolist() == [0, 0, 1]
        assert Image.open(io.BytesIO(Path(image.path).read_bytes())).size == (64, 48)
    assert "model-labelled" in (root / "README.md").read_text()


def test_saved_labels_have_the_layouts_that_cvat_documents(model):
    write_images("a.jpg")
    for save in ("yolo", "coco"):
        archsearch.predict(model, "a.jpg", out=save, save=save, draw=False)
    files = read_files("yolo/dataset")
    assert yaml.safe_load(files["data.yaml"]) == {
        "path": "./",
        "train": "train/images",
        "names": dict(enumerate(CLASSES)),
    }
    assert b"--image-ext .jpg,.png" in files["README.md"]  # without it, Label Studio's converter omits PNG images
    assert files["train/classes.txt"].decode().splitlines() == [*CLASSES]
    assert files["train/labels/a.txt"].splitlines()[0] == b"0 0.250000 0.250000 0.250000 0.166667"
    assert files["train/images/a.jpg"] == Path("coco/dataset/images/default/a.jpg").read_bytes() == encode_image()
    coco = COCO("coco/dataset/annotations/instances_default.json")
    assert coco.imgs == {1: {"id": 1, "file_name": "a.jpg", "width": 64, "height": 48}}
    expected = {"category_id": 2, "bbox": [44, 30, 8, 12], "area": 96, "segmentation": [], "score": 0.7}
    assert coco.anns[3].items() >= expected.items() and "model-labelled" in coco.dataset["info"]["description"]
    assert not Path("yolo/a.jpg").exists()


def test_the_json_file_is_valid_after_every_frame(model):
    write_video("a.avi")
    frame_counts = []
    archsearch.predict(
        model, "a.avi", out="out", on_frame=lambda _: frame_counts.append(len(read_predictions().pictures))
    )
    assert frame_counts == list(range(1, 11))


def test_the_commands_memory_does_not_grow_with_the_frame_count(model):
    peak_bytes = []
    for frame_count in (20, 20, 220):  # the first run imports modules
        write_video("a.avi", frame_count)
        tracemalloc.start()
        invoke_command(model, "a.avi", "--save", "coco", "--overwrite")
        peak_bytes.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peak_bytes[2] - peak_bytes[1] < 300_000  # a retained prediction takes over 2,500 bytes


def test_an_interrupted_video_keeps_valid_output_that_says_so(model):
    def interrupt_once(prediction):
        if prediction.frame == 2:
            signal.raise_signal(signal.SIGINT)

    write_video("a.avi", 100)
    with pytest.raises(KeyboardInterrupt):
        archsearch.predict(model, "a.avi", out="out", on_frame=interrupt_once)
    assert "interrupted" in read_predictions().skipped[0]
    assert 3 <= get_video_property("out/a.mp4") == len(read_predictions().pictures) < 100


def test_a_write_error_is_raised_and_stops_the_threads(model):
    write_video("a.avi", 100)
    thread_count = threading.active_count()

    def replace_label_directory(_):
        shutil.rmtree("out/dataset/train/labels")
        Path("out/dataset/train/labels").touch()

    with pytest.raises(OSError, match="labels"):
        archsearch.predict(model, "a.avi", out="out", save="yolo", on_frame=replace_label_directory)
    assert threading.active_count() == thread_count


class StreamHandler(BaseHTTPRequestHandler):
    """Serves MJPEG. The path is /close, /stall, /endless, /silent, /denied or /a.m3u8, a playlist of /denied.ts."""

    def do_GET(self):
        mode = self.path[1:].partition("?")[0]
        if mode == "a.m3u8":
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\ndenied.ts\n#EXT-X-ENDLIST\n")
            return
        if mode.startswith("denied") or (mode == "close" and self.headers["Authorization"] != "Basic dXNlcjpzZWNyZXQ="):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            return
        if mode != "silent":
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            content = encode_image()
            header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(content)
            for _ in count() if mode == "endless" else range(60):
                self.wfile.write(header + content + b"\r\n")
                time.sleep(0.002)
        if mode != "close":
            self.server.is_stopped.wait()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server_address(monkeypatch):
    monkeypatch.delenv("http_proxy", raising=False)
    with ThreadingHTTPServer(("127.0.0.1", 0), StreamHandler) as server:
        server.is_stopped, server.handle_error = threading.Event(), lambda *_: None
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{server.server_port}"
        server.is_stopped.set()
        server.shutdown()


def has_secret(*texts):
    return any("secret" in text for text in [*texts, str(read_files())])


def test_a_stream_with_credentials_ends_when_the_server_closes_it(model, server_address, capfd):
    url = f"http://user:secret@{server_address}/close?token=secret"
    predictions = archsearch.predict(model, url, out="out", stride=2)
    expected = [(f"http://{server_address}", index) for index in range(0, 60, 2)]
    assert [(picture.file, picture.frame) for picture in predictions.pictures] == expected
    assert get_video_property("out/stream.mp4") == 30 and not has_secret(*capfd.readouterr())


@pytest.mark.parametrize(
    ("mode", "message"), [("stall", "timed out after 0.5 s"), ("silent", "timed out"), ("denied", "cannot be opened")]
)
def test_a_failed_stream_is_an_error_without_its_credentials(model, server_address, capfd, mode, message):
    with pytest.raises(InputError, match=f"^http://{server_address}: {message}") as error:
        archsearch.predict(model, f"http://user:secret@{server_address}/{mode}?key=secret", out="out", timeout=0.5)
    assert not has_secret(str(error.value), *capfd.readouterr()) and Path("out").exists() == (mode == "stall")
    if mode == "stall":
        assert get_video_property("out/stream.mp4") == len(read_predictions().pictures) >= 50


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("rtsp://user:p@ss@host:554/live", "rtsp://host:554"),
        ("rtsp://user:pa/ss@host/live", "rtsp://…"),
        ("rtsp://host/user=admin&password=secret", "rtsp://host"),
        ("http://host?token=a@b", "http://…"),
    ],
)
def test_a_redacted_url_has_at_most_its_scheme_host_and_port(url, expected):
    assert redact_url(url) == expected


@pytest.mark.parametrize(
    ("signal_number", "mode"),
    [(signal.SIGTERM, "endless"), pytest.param(signal.SIGINT, "stall", marks=pytest.mark.slow)],
)
def test_a_signal_ends_a_stream_with_valid_output(model, server_address, signal_number, mode):
    command = [sys.executable, "-m", "archsearch", "predict", model, f"http://user:secret@{server_address}/{mode}"]
    with subprocess.Popen(
        [*command, "--out", "out", "--save", "coco", "--json", "--timeout", "60"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | SUBPROCESS_ENVIRONMENT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits SIG_IGN
    ) as process:
        try:
            deadline = time.monotonic() + 30
            while not Path("out/dataset/images/default/stream_000055.jpg").exists():
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            process.send_signal(signal_number)
            stdout, stderr = process.communicate(timeout=20)
        finally:
            process.kill()
    assert process.returncode == 0 and not has_secret(stdout, stderr)
    image_count = len(COCO("out/dataset/annotations/instances_default.json").imgs)
    assert len(json.loads(stdout)["pictures"]) == get_video_property("out/stream.mp4") == image_count > 55


def test_ffmpeg_does_not_log_the_credentials_of_a_playlists_segment(model, server_address, shell):
    url = f"http://user:secret@{server_address}/a.m3u8"
    result = shell("predict", model, url, "--out", "out", env=SUBPROCESS_ENVIRONMENT)
    assert result.returncode == 2 and "cannot be opened" in result.stderr
    assert not has_secret(result.stdout, result.stderr)


def test_a_camera_index_is_opened_with_opencv_and_its_end_is_an_error(model, monkeypatch):
    write_video("a.avi")
    open_capture = cv2.VideoCapture
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: open_capture("a.avi") if index == 1 else open_capture())
    with pytest.raises(InputError, match=r"^camera 0: cannot be opened"):
        archsearch.predict(model, 0, out="out")
    with pytest.raises(InputError, match=r"^camera 1: stopped delivering frames"):
        invoke_command(model, "1")
    assert [picture.file for picture in read_predictions().pictures] == ["camera 1"] * 10
    assert Path("out/camera1.mp4").exists()

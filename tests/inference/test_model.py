"""`load`, calling a model, and `Detections`."""

import ast
import io
import json
import os
import pickle
import shutil
import subprocess
import sys
import weakref
from pathlib import Path
from unittest.mock import Mock

import cv2
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper, numpy_helper
from PIL import Image

import archsearch
from archsearch import Detection, InputError, load
from archsearch.inference import engines
from archsearch.inference.detections import COCO_LIMITS
from archsearch.inference.images import parse_image_input, read_image
from archsearch.inference.model import get_model_path

STORED = Path(__file__).parents[1] / "stored/0.3.0"
IMAGE_PATH = STORED / "data/images/0000.jpg"
# Center x, center y, width, height and three class scores. The first two boxes have an IoU of 15 / 25.
CANDIDATES = [
    [20, 20, 20, 20, 0.875, 0, 0],
    [25, 20, 20, 20, 0.75, 0, 0],
    [48, 48, 16, 8, 0, 0.5, 0],
    [8, 56, 8, 8, 0, 0, 0.125],
]
BLANK_IMAGE = np.zeros((64, 64, 3), np.uint8)


@pytest.fixture(scope="module")
def constant_path(tmp_path_factory):
    """An ONNX file whose output is always `CANDIDATES`."""
    output = np.float32(CANDIDATES).T[None]
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["output0"], value=numpy_helper.from_array(output))],
        "constant",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, 64, 64])],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, output.shape)],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    helper.set_model_props(model, {"names": str({0: "fish", 1: "海参", 2: "0"}), "imgsz": "[64, 64]"})
    path = tmp_path_factory.mktemp("constant") / "model.onnx"
    path.write_bytes(model.SerializeToString())
    return path


@pytest.fixture(scope="module")
def model():
    return load(STORED / "run", threads=1)


@pytest.fixture
def detections(constant_path):
    return load(constant_path)(BLANK_IMAGE)


@pytest.mark.parametrize(
    ("options", "expected_scores"),
    [
        ({}, [0.875, 0.75, 0.5]),
        ({"confidence": 0}, [0.875, 0.75, 0.5, 0.125]),
        ({"confidence": np.float32(0.8)}, [0.875]),
        ({"iou": 0.59}, [0.875, 0.5]),
        ({"iou": 0.61}, [0.875, 0.75, 0.5]),
        ({"max_detections": 1}, [0.875]),
        ({"classes": "海参", "max_detections": 1}, [0.5]),
        ({"classes": ["1", np.int64(2)], "confidence": 0}, [0.5, 0.125]),
        ({"classes": 0, "confidence": 0}, [0.875, 0.75]),
        ({"classes": "0", "confidence": 0}, [0.125]),
        ({"threads": 2, "providers": "cpu", "tile": True}, [0.875, 0.75, 0.5]),
        ({"providers": [("CPUExecutionProvider", {})]}, [0.875, 0.75, 0.5]),
    ],
)
def test_options_apply_to_every_call_and_survive_pickling(
    constant_path, tmp_path, monkeypatch, options, expected_scores
):
    monkeypatch.setattr("onnxruntime.InferenceSession", create_session := Mock(wraps=onnxruntime.InferenceSession))
    monkeypatch.setattr("archsearch.inference.engines.get_cpu_count", os.cpu_count)
    original = load(path := Path(shutil.copy(constant_path, tmp_path)), **options)
    path.unlink()
    for model in (original, original, pickle.loads(pickle.dumps(original))):
        assert model(BLANK_IMAGE).scores.tolist() == expected_scores
        assert model(BLANK_IMAGE, limits=COCO_LIMITS).scores.tolist() == expected_scores
    assert [call.args[1].intra_op_num_threads for call in create_session.call_args_list] == [
        options.get("threads", 0)
    ] * 2


def test_the_default_thread_count_follows_a_restricted_cpu_affinity(constant_path, monkeypatch):
    monkeypatch.setattr("onnxruntime.InferenceSession", create_session := Mock(wraps=onnxruntime.InferenceSession))
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: {0, 5}, raising=False)
    load(constant_path)
    assert create_session.call_args.args[1].intra_op_num_threads == 2


@pytest.mark.parametrize(
    ("parameter", "values"),
    {
        "threads": [0, 1.5, "2", True, 10**6],
        "providers": ["NoSuchProvider", [], 3, [("cpu", 3)]],
        "confidence": [-0.1, 25, float("nan"), "0.5", True],
        "iou": [1.1, [0.5]],
        "max_detections": [0, -1, 2.0],
        "classes": ["crab", [3], [-1], [], [True], [["fish"]], 1.0],
        "tile": [0, 1, 31, "640", (640, 640), 640.0],
    }.items(),
)
def test_invalid_options_are_named_in_an_input_error(constant_path, parameter, values):
    for value in values:
        with pytest.raises(InputError, match=f"^{parameter}: "):
            load(constant_path, **{parameter: value})


@pytest.mark.parametrize(
    ("maps", "expected_name"), [({"fast": 0.5, "best": 0.4}, "best"), ({"a": 0.2, "b": 0.3, "c": 0.1}, "b")]
)
def test_a_run_directory_means_its_best_or_most_accurate_finalist(tmp_path, maps, expected_name):
    cards = {name: {"val": {"map50_95": value}} for name, value in maps.items()}
    (tmp_path / "summary.json").write_text(json.dumps({"models": cards}))
    assert get_model_path(tmp_path) == tmp_path / "models" / expected_name / "model.onnx"


def test_anything_but_a_model_raises_an_input_error(tmp_path):
    for path, message in [
        (STORED / "interrupted", "has not finished"),
        (tmp_path, "has no model.onnx"),
        (tmp_path / "missing", "cannot be read"),
        (IMAGE_PATH, "is not an ONNX detector"),
        (None, "model must be the path"),
    ]:
        with pytest.raises(InputError, match=message):
            load(path)
    for content in ("{", "[]", '{"models": {}}', '{"models": [1]}'):
        (tmp_path / "summary.json").write_text(content)
        with pytest.raises(InputError, match="is corrupt"):
            load(tmp_path)


def test_every_kind_of_input_gives_the_same_detections(model, tmp_path):
    pixels = read_image(IMAGE_PATH)
    exif = Image.Exif()
    exif[0x0112] = 6  # displayed after a clockwise quarter turn
    Image.fromarray(np.rot90(pixels)).save(rotated_path := tmp_path / "rotated.png", exif=exif)
    with Image.open(rotated_path) as rotated_image:
        inputs = [str(IMAGE_PATH), rotated_path, rotated_image, Image.fromarray(pixels).convert("RGBA")]
        inputs += [pixels, pixels[..., ::-1].copy()[..., ::-1], np.dstack([pixels, pixels[..., 0]])]
        results = model(inputs)
    expected = model(IMAGE_PATH)
    assert len(expected) == 6 and [result.to_dict() for result in results] == [expected.to_dict()] * len(inputs)
    assert all(np.array_equal(result.plot(), expected.plot()) for result in results)
    assert model(()) == []


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", Image.MODES)
def test_every_pillow_mode_is_accepted(model, mode):
    assert model(Image.new(mode, (30, 20))).plot().shape == (20, 30, 3)


@pytest.mark.parametrize(
    ("dtype", "gain", "offset"), [("u1", 1, 0), ("<u2", 257, 0), (">u2", 1, 900), ("i4", 3, -50), ("f4", 0.01, 290)]
)
def test_grayscale_pillow_images_of_any_bit_depth_fill_8_bits(dtype, gain, offset):
    levels = np.tile(np.arange(256), (8, 1))
    pixels = parse_image_input(Image.fromarray((levels * gain + offset).astype(dtype)), stretch_contrast=True)
    assert np.array_equal(pixels, np.dstack([levels] * 3))


def test_anything_but_an_image_raises_an_input_error(model, tmp_path):
    with Image.open(IMAGE_PATH) as closed_image:
        pass
    truncated_image = Image.open(io.BytesIO(IMAGE_PATH.read_bytes()[:1000]))
    arrays = [BLANK_IMAGE / 255, BLANK_IMAGE[None], BLANK_IMAGE[:0], BLANK_IMAGE.transpose(2, 0, 1), np.array(3)]
    others = [None, 0, b"a.jpg", "", "a\0", "~no-such-user/a", {}, [[IMAGE_PATH]], iter([IMAGE_PATH]), tmp_path]
    for value in [*arrays, *others, __file__, closed_image, truncated_image, Image.new("F", (0, 0))]:
        with pytest.raises(InputError):
            model(value)
    for arguments in ([2], ["high"], [0.5, 0.7]):
        with pytest.raises(InputError):
            model(BLANK_IMAGE, *arguments)


def test_detections_are_a_sequence(detections):
    last = Detection(box=(40, 44, 56, 52), score=0.5, label=1, name="海参")
    assert len(detections) == 3 and detections.names == ["fish", "fish", "海参"]
    assert detections[2] == detections[np.int64(-1)] == list(detections)[2] == next(reversed(detections)) == last
    for index in (slice(2, None), detections.labels == 1, [False, False, True], [2]):
        assert list(detections[index]) == [last]
    assert detections and not detections[[]] and not detections[detections.scores > 1]
    for index in (3, -4, [True]):
        with pytest.raises(IndexError):
            detections[index]
    for index in ("fish", 0.5, None, True):
        with pytest.raises(InputError):
            detections[index]


def test_to_dict_is_json(detections):
    expected = {"boxes": [[10, 10, 30, 30]], "scores": [0.875], "labels": [0], "names": ["fish"]}
    assert json.loads(json.dumps(detections[:1].to_dict())) == expected
    assert detections[:0].to_dict() == {key: [] for key in expected}


def test_plot_draws_the_selected_boxes_on_a_copy(detections):
    expected_mask = np.zeros((64, 64), bool)
    expected_mask[44:53, 40:57], expected_mask[45:52, 41:56] = True, False
    assert np.array_equal(detections[2:].plot(captions=False).any(2), expected_mask)
    assert detections[2:].plot().any(2).sum() > expected_mask.sum() and not BLANK_IMAGE.any()
    assert detections.plot(np.full((64, 64), 200, np.uint8))[63, 0].tolist() == [200] * 3


def test_results_of_files_and_of_scoring_hold_no_pixels(model, monkeypatch):
    reference = weakref.ref(pixels := read_image(IMAGE_PATH))
    scored = model(pixels, 0.001, COCO_LIMITS)
    del pixels
    assert len(scored) and reference() is None
    monkeypatch.chdir(IMAGE_PATH.parent)
    result = model(IMAGE_PATH.name)
    monkeypatch.undo()
    assert len(pickle.dumps(result)) < 2000 and result.plot().shape == (144, 192, 3)


def test_dir_and_static_analysis_see_every_public_name():
    tree = ast.parse(Path(archsearch.__file__).read_text("utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and "archsearch" in node.module]
    modules = {alias.name: node.module for node in imports for alias in node.names}
    assert set(dir(archsearch)) == set(modules) - {"disable_telemetry"} > {"load", "run", "Model", "Detections"}
    assert all(modules[name] == f"archsearch.{module}" for name, module in archsearch._MODULES.items())


def test_an_end_to_end_yolo_gives_the_rows_of_its_output(yolo_directory, public_data):
    model = archsearch.load(yolo_directory / "yolo26n.onnx", confidence=0.02)
    image = cv2.resize(cv2.imread(str(min((public_data / "aquarium/test/images").iterdir()))), model.size[::-1])
    session = onnxruntime.InferenceSession(yolo_directory / "yolo26n.onnx")
    [[rows]] = session.run(None, {"images": cv2.dnn.blobFromImage(image, 1 / 255, swapRB=True)})
    rows, detections = rows[rows[:, 4] > 0.02], model(image[..., ::-1])
    assert len(rows) and detections.labels.tolist() == rows[:, 5].tolist()
    assert detections.boxes == pytest.approx(rows[:, :4].clip(0, np.tile(model.size[::-1], 2)), abs=0.1)


def test_ncnn_loads_with_threads_that_do_not_spin(tmp_path):
    (tmp_path / "ncnn.py").write_text("import os, sys\nsys.exit(os.environ.get('OMP_WAIT_POLICY'))")
    code = "import runpy, sys; runpy.run_path(sys.argv[1])['create_engine']('ncnn', [], 'fp16', None)"
    command = [sys.executable, "-c", code, engines.__file__]
    assert subprocess.run(command, cwd=tmp_path, env={}, capture_output=True, text=True).stderr.strip() == "PASSIVE"

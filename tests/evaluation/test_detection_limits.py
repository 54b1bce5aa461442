from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from onnx import TensorProto, helper, numpy_helper
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torchvision.ops import batched_nms, box_convert

from archsearch.data.dataset import BoxKind, ImageRecord
from archsearch.evaluation.coco_map import (
    CocoEvaluator,
    build_coco_ground_truth,
    build_coco_results,
    compute_detection_limits,
)
from archsearch.evaluation.matches import bootstrap_map, compute_intervals
from archsearch.evaluation.onnx_evaluation import evaluate_model
from archsearch.evaluation.torch_inference import run_detector
from archsearch.evaluation.voc_ap import compute_voc_ap
from archsearch.inference import model as model_module
from archsearch.inference.detections import DetectionLimits, Detections, decode_detections
from archsearch.inference.images import Letterbox
from archsearch.models.device import ComputeDevice

SIZE, CLASSES = (1024, 1024), ["a", "b", "c", "d"]


def make_dense_image(box_count, class_count=1, seed=0):
    """Return an image with boxes on a grid, and a network output with four exact candidates for each box."""
    rng = np.random.default_rng(seed)
    corners = 10.0 * np.column_stack(np.divmod(rng.permutation(10_000)[:box_count], 100))
    labels = np.arange(box_count) % class_count
    image = ImageRecord("dense.jpg", SIZE, np.hstack([corners, corners + 8]), labels, np.zeros(box_count, int))
    scores = np.eye(len(CLASSES))[labels] * rng.uniform(0.5, 0.99, (box_count, 1))
    output = np.hstack([corners + 4, np.full((box_count, 2), 8), scores]).T
    return image, np.tile(output, 4).astype(np.float32)


def make_constant_model(output, **metadata):
    graph = helper.make_graph(
        [helper.make_node("Constant", [], ["output0"], value=numpy_helper.from_array(output[None]))],
        "constant",
        [helper.make_tensor_value_info("images", TensorProto.FLOAT, [1, 3, *SIZE])],
        [helper.make_tensor_value_info("output0", TensorProto.FLOAT, [1, *output.shape])],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=7)
    helper.set_model_props(model, {"names": str(dict(enumerate(CLASSES))), "imgsz": str(SIZE), **metadata})
    return model_module.Model(model.SerializeToString(), "constant")


@settings(max_examples=5, derandomize=True, deadline=None)
@given(box_count=st.integers(1, 2000), class_count=st.integers(1, 4), seed=st.integers(0, 2**31))
@example(box_count=101, class_count=1, seed=0)
@example(box_count=304, class_count=4, seed=0)
@example(box_count=10_000, class_count=1, seed=0)
def test_perfect_detections_score_one_at_any_density(box_count, class_count, seed):
    image, output = make_dense_image(box_count, class_count, seed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(model_module, "read_image", lambda path, **options: np.zeros((*SIZE, 3), np.uint8))
        result = evaluate_model(make_constant_model(output), [image], by_size=True)
    assert (result.scores.map50_95, result.per_size["small"].map50_95) == pytest.approx((1, 1))
    assert (
        sum(matches.count_outcomes(result.scores.confidence)[0, 0] for matches in result.matches.values()) == box_count
    )
    assert compute_voc_ap([image], result.detections, 0) == 1


def test_trials_and_intervals_score_a_dense_image_in_full():
    image, output = make_dense_image(900)

    class FakeDetector(torch.nn.Module):
        architecture = SimpleNamespace(size=SIZE)

        def forward(self, images):
            return torch.from_numpy(output[None])

    device = ComputeDevice(torch.device("cpu"), torch.float32)
    detections = run_detector(FakeDetector(), [image], lambda image: np.zeros((*SIZE, 3), np.uint8), device)
    assert CocoEvaluator([image], CLASSES, quick=True)(detections).map50_95 == pytest.approx(1)
    assert compute_intervals(bootstrap_map(CocoEvaluator([image], CLASSES).evaluate(detections).matches)) == (
        (1, 1),
        (1, 1),
    )


@pytest.mark.parametrize(
    ("box_count", "class_count", "expected"),
    [(0, 1, (100, 300)), (100, 1, (100, 300)), (300, 3, (100, 300)), (101, 1, (202, 300)), (304, 4, (152, 608))],
)
def test_limits_rise_only_where_coco_limits_do_not_fit(box_count, class_count, expected):
    limits = compute_detection_limits([make_dense_image(box_count, class_count)[0]])
    assert (limits.per_class, limits.per_image) == expected


@settings(max_examples=20, derandomize=True, deadline=None)
@given(seed=st.integers(0, 2**31))
def test_raised_limits_score_as_pycocotools_does_with_the_same_max_dets(seed):
    rng, images, detections = np.random.default_rng(seed), [], []
    for count in (0, 5, 30):  # coarse coordinates and scores cause ties
        corners, labels = 8.0 * rng.integers(12, size=(count, 2)), rng.integers(2, size=count)
        boxes = np.hstack([corners, corners + 8 * rng.integers(2, 16, (count, 1))])
        images.append(ImageRecord("", SIZE, boxes, labels, rng.choice(list(BoxKind), count, p=[0.8, 0.1, 0.1])))
        boxes = np.tile(boxes, (6, 1)) + 4 * rng.integers(-1, 2, (6 * count, 4))
        detections.append(Detections(boxes, rng.integers(1, 20, 6 * count) / 20, np.tile(labels, 6)))
    targets = COCO()
    targets.dataset = build_coco_ground_truth(images, CLASSES)
    targets.createIndex()
    reference = COCOeval(targets, targets.loadRes(build_coco_results(detections)), "bbox")
    reference.params.maxDets = [80]
    reference.evaluate(), reference.accumulate()
    expected = [curve[curve >= 0].mean() if curve.max() >= 0 else None for curve in reference.eval["precision"].T[0]]
    result = CocoEvaluator(images, CLASSES, by_size=True, limits=DetectionLimits(per_class=80)).evaluate(detections)
    assert [score and score.map50_95 for score in (result.scores, *result.per_size.values())] == pytest.approx(expected)


def test_a_model_returns_every_detection_above_its_threshold():
    assert len(make_constant_model(make_dense_image(3500)[1])(np.zeros((*SIZE, 3), np.uint8)).scores) == 3500


@pytest.mark.parametrize("max_detections", [None, 700])
def test_nms_of_many_candidates_keeps_what_torchvision_keeps(max_detections):
    rng = np.random.default_rng(0)
    scores = (1 + rng.permutation(6000)) / 6000
    output = np.vstack([rng.uniform(100, 200, (2, 6000)), rng.uniform(20, 30, (2, 6000)), scores]).astype(np.float32)
    boxes = box_convert(torch.from_numpy(output[:4].T), "cxcywh", "xyxy")
    expected = batched_nms(boxes, torch.from_numpy(output[4]), torch.zeros(6000), 0.7)[:max_detections]
    detections = decode_detections(output, Letterbox(SIZE, SIZE), 0, None, max_detections)
    assert detections.scores.tolist() == output[4, expected].tolist()


@pytest.mark.parametrize(("metadata", "expected"), [({}, False), ({"high_bit_depth": "stretch"}, True)])
def test_a_model_reads_images_by_the_rule_in_its_metadata(metadata, expected, monkeypatch):
    calls = []
    monkeypatch.setattr(
        model_module, "read_image", lambda path, **options: calls.append(options) or np.zeros((8, 8, 3), np.uint8)
    )
    make_constant_model(make_dense_image(1)[1], **metadata)("image.png")
    assert calls == [{"stretch_contrast": expected}]

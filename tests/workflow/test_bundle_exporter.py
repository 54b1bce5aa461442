import json
import time
from dataclasses import replace
from math import inf

import numpy as np
import pytest

from archsearch.data.dataset import Dataset, ImageRecord
from archsearch.data.index_cache import read_cached_dataset
from archsearch.evaluation import onnx_evaluation
from archsearch.export.onnx_exporter import export_untrained_onnx
from archsearch.inference.detections import COCO_LIMITS
from archsearch.inference.model import Model
from archsearch.latency.predictor import LatencyPredictor
from archsearch.models.untrained import create_untrained_detector
from archsearch.report.data_builder import _rebuild_report_data
from archsearch.schemas.dataset import ClassEdits
from archsearch.schemas.profile import load_profile
from archsearch.space.search_space import load_architecture
from archsearch.training.context import TrainingContext
from archsearch.training.state import TrainingState
from archsearch.workflow.export import scoring_subsets
from archsearch.workflow.export.bundle_exporter import BundleExporter, BundleOutput
from archsearch.workflow.export.scoring_subsets import select_scoring_images

ARCHITECTURE = load_architecture("tapered").with_size((64, 64))


def create_dataset(tmp_path, **image_counts):
    """The last image of each split has the only box of class 1."""
    images = (
        ImageRecord(f"{split}{index}", (1000, 1000), np.ones((1, 4)), np.array([index // (count - 1)]), [0], split)
        for split, count in image_counts.items()
        for index in range(count)
    )
    return Dataset(tmp_path, "YOLO", ("common", "rare"), tuple(images))


@pytest.fixture(scope="module")
def dataset(scenes):
    return read_cached_dataset(scenes)


def create_exporter(dataset, **fields):
    predictor = LatencyPredictor(load_profile("cpu_onnxruntime"), len(dataset.classes))
    return BundleExporter(TrainingContext(dataset, 64), predictor, ClassEdits(), **fields)


@pytest.mark.parametrize(
    ("val_count", "test_count", "seconds", "expected"),
    [  # a 1-megapixel file at a 1-megapixel input nominally takes 0.17 s
        (3000, 2000, inf, (3000, 2000)),
        (3000, 2000, 340, (1000, 1000)),
        (3000, 200, 340, (1800, 200)),
        (3000, 0, 340, (2000, 0)),
        (3000, 400, 1, (500, 400)),
    ],
)
def test_the_splits_share_the_scoring_time_and_keep_rare_classes(tmp_path, val_count, test_count, seconds, expected):
    images = select_scoring_images(create_dataset(tmp_path, train=600, val=val_count, test=test_count), 1000, seconds)
    assert (len(images.train), len(images.val), len(images.test)) == (600, *expected)
    assert images.val[-1].labels.tolist() == [1]


def test_a_bundle_that_was_scored_on_a_subset_says_so(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(scoring_subsets, "_MIN_IMAGE_COUNT", 10)
    exporter, bundle = create_exporter(dataset, max_scoring_seconds=0), tmp_path / "bundle"
    detector = create_untrained_detector(ARCHITECTURE, len(dataset.classes))
    card = exporter.export_bundle(detector, TrainingState(), BundleOutput(bundle))
    subsets = json.loads((bundle / "model.json").read_text())["scored_subsets"]
    assert subsets == {"val": {"image_count": 10, "total_count": 32}} and card.fp16_check.pictures == 10
    assert "scored on 10 of 32 images; `archsearch eval` scores all" in (bundle / "README.md").read_text("utf-8")
    assert _rebuild_report_data(bundle, card, dataset, exporter.predictor).val_errors.analysis.images == 10


def test_the_estimate_follows_the_speed_of_the_machine_and_is_measured_once(dataset, monkeypatch):
    run_network, call_times = Model.run_network, []

    def run_slow_network(model, images):
        call_times.append(time.monotonic())
        time.sleep(0.1)
        return run_network(model, images)

    monkeypatch.setattr(Model, "run_network", run_slow_network)
    monkeypatch.setattr(onnx_evaluation, "get_cpu_count", lambda: 1)
    large_dataset = replace(dataset, images=dataset.images + dataset.get_split("val") * 300)
    exporter = create_exporter(large_dataset)
    seconds = exporter.estimate_seconds(ARCHITECTURE)
    assert seconds > 0.1 * 301 * 32
    call_times.clear()
    assert exporter.estimate_seconds(ARCHITECTURE.with_size((256, 256))) > 2 * seconds and not call_times


def test_several_workers_give_the_detections_of_one_in_the_same_order(dataset):
    model, images = Model(export_untrained_onnx(ARCHITECTURE, 4), "untrained", threads=1), dataset.get_split("val")
    expected = [model(image.path, 0.001, COCO_LIMITS).boxes for image in images]
    actual = onnx_evaluation.detect_images(model, images, COCO_LIMITS, worker_count=4)
    assert all(np.array_equal(detections.boxes, boxes) for detections, boxes in zip(actual, expected, strict=True))
    assert not np.array_equal(expected[0], expected[1])

import random

import numpy as np
import pytest
import torch
import torchvision
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

import archsearch
from archsearch.latency import cost_model
from archsearch.latency.features import extract_features
from archsearch.latency.kernels import trace_module
from archsearch.latency.traces import trace_architecture
from archsearch.models.detector import Detector
from archsearch.schemas.profile import load_profile
from archsearch.space.search_space import load_space


@pytest.mark.parametrize("seed", range(6))
def test_macs_and_parameters_match_torch(seed):
    architecture = (
        load_space("underwater").with_networks({}).sample_architecture(random.Random(seed)).with_size((96, 128))
    )
    detector, traces = Detector(architecture, 5).eval(), trace_architecture(architecture, 5).values()
    with FlopCounterMode(display=False) as counter:
        detector(torch.rand(1, 3, 96, 128))
    assert sum(trace.macs for trace in traces) == counter.get_total_flops() / 2
    assert sum(trace.parameters for trace in traces) == sum(parameter.numel() for parameter in detector.parameters())


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v2"])
def test_a_library_network_has_its_published_counts(name):
    published = torchvision.models.get_model_weights(name).DEFAULT.meta
    inspection = archsearch.inspect(f"torchvision:{name}")
    assert inspection.parameters == published["num_params"]
    assert inspection.macs / 1e9 == pytest.approx(published["_ops"], abs=0.001)


def test_batch_norm_and_relu_are_fused_into_a_convolution_but_mish_is_not():
    with torch.device("meta"):
        module = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU6(), nn.Conv2d(8, 8, 1), nn.Mish())
    assert [kernel.kind for kernel in trace_module(module, [(1, 3, 8, 8)]).kernels] == [
        "dense",
        "pointwise",
        "elementwise",
    ]


def test_a_held_out_prediction_ignores_the_measurements_of_its_group():
    rows = [{"launches": a, "dense_mmacs": b} for a, b in np.random.default_rng(0).uniform(1, 9, (9, 2))]
    latencies = [0.5 * row["launches"] + 2 * row["dense_mmacs"] for row in rows]
    assert cost_model.fit_costs(rows, latencies) == pytest.approx({"launches": 0.5, "dense_mmacs": 2})
    predicted = cost_model.predict_held_out(rows, [*latencies[:-1], 1000], "aaaabbbbc")
    assert predicted[-1] == pytest.approx(latencies[-1])


def test_the_nano_profile_predicts_the_timings_that_it_was_fitted_to():
    profile = load_profile("jetson_nano_10w")
    rows = [row for row in profile.measurements if row.family == "resnet"]
    errors = [archsearch.inspect(row.network, size=row.size).latency_ms / row.latency_ms - 1 for row in rows]
    assert profile.origin == "published"
    assert np.abs(errors).mean() < 0.1


@pytest.mark.parametrize(("name", "published_ms"), [("raspberry_pi_4", 60.74), ("raspberry_pi_5", 9.0)])
def test_a_raspberry_pi_profile_predicts_the_published_timing_of_mobilenet(name, published_ms):
    assert load_profile(name).error.mean <= 0.15
    inspection = archsearch.inspect("timm:mobilenetv1_100", size=224, profile=name)
    assert inspection.latency_ms == pytest.approx(published_ms, rel=0.15)


def test_depthwise_features_count_the_channels_that_do_not_fill_a_vector():
    with torch.device("meta"):
        module = nn.Conv2d(24, 24, 3, padding=1, groups=24)
    features = extract_features([trace_module(module, [(1, 24, 1000, 1000)])])
    # 24 channels are one vector of 16 and a remainder of 8, or three vectors of 8.
    assert (features["depthwise_remainder_mmacs"], features["depthwise_mvectors"]) == (8 * 9, 3)

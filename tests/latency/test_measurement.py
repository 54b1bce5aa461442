from itertools import count, islice
from types import SimpleNamespace

import numpy as np
import pytest

import archsearch
from archsearch import InputError
from archsearch.errors import DeviceError
from archsearch.latency import cost_model
from archsearch.latency.coverage import extract_network_features, select_networks
from archsearch.latency.measurement import TimingLog, correct_drift, measure_networks
from archsearch.latency.runtimes.interface import Reading
from archsearch.latency.verifier import LatencyVerifier, create_board_config
from archsearch.schemas.device import Device, ProfilingConfig
from archsearch.schemas.profile import load_profile
from archsearch.schemas.run_state import RunState
from archsearch.schemas.scores import Score
from archsearch.schemas.trial import Trial
from archsearch.search.input_size import InputSizeSolver, list_size_candidates
from archsearch.space.cost import Cost
from archsearch.space.search_space import load_architecture, load_space
from archsearch.workflow import profiler

NANO_PROFILE = load_profile("jetson_nano_10w")


def create_fake_runtime(get_latency_ms, slowdown=lambda index: 1):
    reading_indices = count()

    def prepare_network(network):
        return lambda: Reading(ms=get_latency_ms(network) * slowdown(next(reading_indices)))

    return SimpleNamespace(
        group_size=3, round_count=3, prepare_network=prepare_network, device="a device", clean_up=lambda: None
    )


def get_area_latency_ms(network):
    return network.architecture.size[0] ** 2 / 1e4


def select_first_networks(space, network_count):
    return list(islice(select_networks(load_space(space).with_networks({}), NANO_PROFILE.costs_ms, 0), network_count))


def test_drift_is_corrected_and_a_truncated_timing_log_resumes(small_space, tmp_path):
    runtime, log_path = (
        create_fake_runtime(get_area_latency_ms, lambda index: 1 + index / 100),
        tmp_path / "timings.jsonl",
    )
    networks = select_first_networks(small_space, 12)
    measure_networks(runtime, networks[:6], TimingLog(log_path), 60, lambda progress: None)
    log_path.write_bytes(log_path.read_bytes()[:-40])
    measure_networks(runtime, networks, TimingLog(log_path), 60, lambda progress: None)
    assert [timing.network for timing in TimingLog(log_path).timings] == networks
    measurements, reference_ms = correct_drift(TimingLog(log_path).timings)
    scales = [
        measurement.latency_ms / get_area_latency_ms(network)
        for measurement, network in zip(measurements, networks, strict=True)
    ]
    assert reference_ms.max() / reference_ms.min() > 1.7
    assert max(scales) / min(scales) < 1.01


def test_the_first_ten_networks_cover_every_block_type():
    architectures = [network.architecture for network in select_first_networks("underwater", 10)]
    for path, option_count in {"backbone.family": 3, "apm": 2, "activation": 2, "neck.convolution": 3}.items():
        assert len({architecture.get_value(path) for architecture in architectures}) == option_count


def test_calibration_keeps_the_prior_proportions_of_unmeasured_features():
    rows = [{"launches": n} for n in (1, 2, 5)]
    assert cost_model.fit_costs(rows, [3, 6, 15], {"launches": 1, "mweights": 2}) == pytest.approx(
        {"launches": 3, "mweights": 6}
    )


def test_ten_networks_calibrate_a_profile_to_another_device():
    true_costs = {"launches": 0.002, "dense_mmacs": 0.02, "depthwise_mmacs": 0.05, "mish_melements": 4}
    rows = [extract_network_features(network) for network in select_first_networks("underwater", 30)]
    latencies = np.array([cost_model.predict_cost(true_costs, row) for row in rows])

    def compute_error(costs):
        ratios = np.array([cost_model.predict_cost(costs, row) for row in rows[10:]]) / latencies[10:]
        return np.abs(ratios / np.median(ratios) - 1).mean()

    assert compute_error(cost_model.fit_costs(rows[:10], latencies[:10], NANO_PROFILE.costs_ms)) < 0.5 * compute_error(
        NANO_PROFILE.costs_ms
    )


def test_the_upper_bound_widens_outside_the_measured_range():
    tiny, typical, huge = (archsearch.inspect("plain", size=size) for size in (64, 416, 4096))
    assert typical.latency_upper_ms / typical.latency_ms == pytest.approx(NANO_PROFILE.error.upper_factor, abs=1e-3)
    for extrapolated in (tiny, huge):
        assert extrapolated.latency_upper_ms / extrapolated.latency_ms > NANO_PROFILE.error.upper_factor + 0.1


@pytest.fixture
def run_directory():
    stub = SimpleNamespace(state=RunState(fingerprints={}, pretrained=()))
    stub.update_state = lambda **changes: setattr(stub, "state", stub.state.model_copy(update=changes))
    return stub


def test_a_trial_measured_over_the_budget_is_replaced_by_the_next_that_can_fit(run_directory):
    plain, measured = load_architecture("plain"), []
    runtime = create_fake_runtime(lambda network: measured.append(network) or 2 * get_area_latency_ms(network))
    trials = [
        SimpleNamespace(
            number=n, architecture=plain.with_size((side, side)), cost=SimpleNamespace(latency_ms=side**2 / 1e4)
        )
        for n, side in enumerate((416, 384, 256, 224))
    ]
    verifier = LatencyVerifier(runtime, run_directory, 4, budget_ms=20)
    assert verifier.select_first_within_budget("best", trials).number == 2
    assert {network.architecture.size[0] for network in measured} == {416, 256}
    assert verifier.notes == ["best: trial 0 was rejected: it measured 34.6 ms at 416×416, over the budget."]
    assert verifier.select_first_within_budget("best", trials[:2]) is None


@pytest.mark.parametrize(
    ("slowdown", "other_score", "number", "side"), [(1, 0.1, 0, 416), (2, 0.1, 0, 288), (2, 0.25, 1, 224)]
)
def test_a_slow_device_downsizes_the_best_trial_unless_a_faster_one_scores_nearly_as_high(
    run_directory, slowdown, other_score, number, side
):
    def predict_cost(architecture):
        latency_ms = architecture.size[0] ** 2 / 1e4
        return Cost(parameters=1, macs=1, latency_ms=latency_ms, latency_upper_ms=latency_ms)

    solver, plain = (
        InputSizeSolver(predict_cost, 20, tuple((n, n) for n in range(128, 448, 32))),
        load_architecture("plain"),
    )
    scores = {plain.with_size((416, 416)): 0.3, load_architecture("tapered").with_size((224, 224)): other_score}
    ranked = [
        Trial(number=n, round=1, architecture=a, cost=predict_cost(a), score=Score(map50=s, map50_95=s), seconds=1)
        for n, (a, s) in enumerate(scores.items())
    ]
    verifier = LatencyVerifier(
        create_fake_runtime(lambda network: slowdown * get_area_latency_ms(network)), run_directory, 4, budget_ms=20
    )
    selected = verifier.select_first_within_budget("best", list_size_candidates(ranked, scores.values(), solver))
    assert (selected.number, selected.architecture.size, selected.cost.latency_ms) == (
        number,
        (side, side),
        side**2 / 1e4,
    )


@pytest.mark.parametrize(
    ("name", "deployment", "board_setup"),
    [
        ("cpu_onnxruntime_int8", "onnxruntime int8", ("onnxruntime", "int8", 1)),
        ("raspberry_pi_5", "ncnn fp16", ("ncnn", "fp16", 4)),
        ("jetson_nano_10w", "tensorrt fp16", ("tensorrt", "fp16", None)),
        ("v100", "onnxruntime fp32", ("tensorrt", "fp32", None)),
    ],
)
def test_a_profile_sets_the_deployment_and_the_runtime_that_measures_finalists(name, deployment, board_setup):
    profile = load_profile(name)
    config = create_board_config(profile, "board")
    assert (str(profile.deployment), (config.runtime, config.precision, config.threads)) == (deployment, board_setup)


@pytest.mark.parametrize(
    ("int8_factor", "precision", "base_name"), [(0.5, "int8", "cpu_onnxruntime_int8"), (2, "fp32", "cpu_onnxruntime")]
)
def test_auto_keeps_the_faster_precision_even_on_resuming(
    small_space, tmp_path, monkeypatch, int8_factor, precision, base_name
):
    factors = {"fp32": 1, "int8": int8_factor}

    def open_fake_runtime(config):
        runtime = create_fake_runtime(lambda network: factors[config.precision] * get_area_latency_ms(network))
        runtime.config = config
        runtime.device = Device(name="CPU", runtime="onnxruntime", precision=config.precision, threads=1)
        return runtime

    class InterruptingWatcher(archsearch.Watcher):
        def advance(self, progress):
            raise DeviceError("interrupted")

    monkeypatch.setattr(profiler, "open_runtime", open_fake_runtime)
    config = ProfilingConfig(runtime="onnxruntime", precision="auto", networks=6)
    arguments = (config, load_space(small_space), 60, 0, tmp_path / "p.yaml")
    with pytest.raises(DeviceError, match="interrupted"):
        profiler.measure_profile(*arguments, InterruptingWatcher())
    factors["int8"] = 1 / int8_factor
    profile = profiler.measure_profile(*arguments, archsearch.Watcher())
    assert (profile.setup.precision, len(profile.measurements)) == (precision, 6)
    assert profile.calibrated_from == str(load_profile(base_name).device)


def test_this_cpu_is_profiled_and_the_file_is_never_overwritten(small_space, tmp_path):
    arguments = {"threads": 1, "space": small_space, "networks": 6, "out": tmp_path / "cpu.yaml"}
    profile = archsearch.profile("onnxruntime", **arguments)
    assert load_profile(tmp_path / "cpu.yaml").model_dump() == profile.model_dump()
    assert (profile.origin, profile.device.threads, len(profile.measurements)) == ("measured", 1, 6)
    with pytest.raises(InputError, match="exists already"):
        archsearch.profile("onnxruntime", **arguments)


@pytest.mark.slow
def test_the_cpu_recipe_measures_this_machine_and_its_finalist_within_limits(small_space, scenes, tmp_path):
    overrides = {"space": small_space, "finalists": {"best": {}}, "pretrained": False, "limits": {"parameters": "70k"}}
    best = archsearch.run("cpu", data=scenes, time="15s", out=tmp_path / "run", **overrides).models["best"]
    assert 0 < best.measured_ms <= 20 and best.parameters <= 70_000
    assert best.measured_on == str(load_profile(tmp_path / "run/profile.yaml").device)

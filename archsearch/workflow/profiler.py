"""Measuring a device, and fitting its profile."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from archsearch.errors import DeviceError, InputError
from archsearch.latency.coverage import extract_network_features, select_networks
from archsearch.latency.kit import is_kit, read_kit, write_kit
from archsearch.latency.measurement import Timing, TimingLog, correct_drift, measure_networks, select_fastest_runtime
from archsearch.latency.profile_fit import fit_measured_profile
from archsearch.latency.runtimes.factory import open_runtime
from archsearch.latency.runtimes.interface import Runtime
from archsearch.schemas.device import MAX_NETWORKS, MIN_NETWORKS, Device, ProfilingConfig, RuntimeConfig
from archsearch.schemas.profile import DEFAULT_PROFILE, Profile, load_profile
from archsearch.schemas.watcher import Watcher
from archsearch.space.search_space import SearchSpace
from archsearch.utils.documents import compute_fingerprint, validate_model
from archsearch.utils.filesystem import create_directory

_CALIBRATION_NETWORK_COUNT, _CPU_KIT_NETWORK_COUNT = 10, 60


def measure_profile(
    config: ProfilingConfig, space: SearchSpace, seconds: float, seed: int, output_path: Path, watcher: Watcher
) -> Profile:
    """Time networks of `space` for up to `seconds`. Timings are logged beside `output_path`, so that it resumes."""
    output_path = output_path.resolve()

    def get_log_path(runtime: Runtime) -> Path:
        job = compute_fingerprint(runtime.device, config.ssh, space.root, seed)
        return output_path.with_name(f".{output_path.name}.timings-{job}.jsonl")

    runtimes = [open_runtime(candidate) for candidate in config.list_runtime_configs()]
    runtimes = [runtime for runtime in runtimes if get_log_path(runtime).exists()] or runtimes
    runtime = select_fastest_runtime(runtimes, space) if len(runtimes) > 1 else runtimes[0]
    base_name = _select_base_profile(config, runtime.device)
    is_calibration = config.calibrate or (base_name and config.runtime == "tensorrt")
    count = config.networks or (_CALIBRATION_NETWORK_COUNT if is_calibration else MAX_NETWORKS)
    create_directory(output_path.parent)
    log = TimingLog(log_path := get_log_path(runtime))
    networks = select_networks(space, load_profile(base_name or DEFAULT_PROFILE).costs_ms, seed)
    watcher.begin(f"Measure {runtime.device}" + ", resumed" * bool(log.timings), seconds)
    try:
        measure_networks(
            runtime,
            networks,
            log,
            seconds,
            lambda progress: watcher.advance(max(progress, len(log.timings) / count)),
            count,
        )
    except DeviceError as error:
        if not any(timing.readings for timing in log.timings):
            log_path.unlink(missing_ok=True)
            raise
        raise DeviceError(f"{error}. The timings so far are kept, and the same command resumes") from None
    profile = _fit_profile(log.timings, runtime.device, runtime.config, base_name, watcher)
    runtime.clean_up()
    log_path.unlink()
    watcher.end(f"{len(profile.measurements)} networks, with a held-out error of {profile.error.mean:.1%}")
    return profile


def process_kit(
    config: ProfilingConfig, space: SearchSpace, seed: int, directory: Path, watcher: Watcher
) -> Profile | None:
    """Fit a profile to the board's results in `directory`. If it is not yet a kit, write one and return None."""
    if config.runtime == "torch" or config.ssh:
        raise InputError("kit: is for onnxruntime, openvino, ncnn or tensorrt, in place of --ssh")
    if config.precision == "auto" or (config.processor == "cuda" and config.runtime != "tensorrt"):
        raise InputError(
            "kit: holds one precision, and only TensorRT uses a GPU; omit precision auto and processor cuda"
        )
    if is_kit(directory):
        device, timings = read_kit(directory)
        fields = {"runtime": device.runtime.lower(), "precision": device.precision, "threads": device.threads}
        runtime_config = validate_model(RuntimeConfig, fields, directory)
        return _fit_profile(timings, device, runtime_config, _select_base_profile(config, device), watcher)
    is_calibration = config.calibrate or config.runtime == "tensorrt"
    count = config.networks or (_CALIBRATION_NETWORK_COUNT if is_calibration else _CPU_KIT_NETWORK_COUNT)
    networks = select_networks(space, load_profile(config.calibrate or DEFAULT_PROFILE).costs_ms, seed)
    write_kit(directory, list(islice(networks, count)), config)
    return None


def _select_base_profile(config: ProfilingConfig, device: Device) -> str | None:
    """Return the profile to calibrate. Only a Jetson has a power mode, and a Nano's TensorRT is at most 8.2."""
    if config.calibrate:
        return config.calibrate
    if device.runtime == "ncnn":
        return "raspberry_pi_4" if device.name.startswith("Raspberry Pi 4") else "raspberry_pi_5"
    if device.threads:
        return "cpu_onnxruntime_int8" if device.precision == "int8" else "cpu_onnxruntime"
    if not device.power_mode:
        return None
    return DEFAULT_PROFILE if device.versions["tensorrt"].startswith(("8.0.", "8.2.")) else "jetson_orin_nano"


def _fit_profile(
    timings: Sequence[Timing], device: Device, config: RuntimeConfig, base_name: str | None, watcher: Watcher
) -> Profile:
    if failures := [timing.failure for timing in timings if timing.failure]:
        watcher.note(f"{len(failures)} of {len(timings)} networks could not be built, and are left out: {failures[0]}")
    if len(timed := [timing for timing in timings if timing.readings]) < MIN_NETWORKS:
        raise InputError(
            f"only {len(timed)} networks were timed, and a profile needs {MIN_NETWORKS}. They are kept: "
            "resume with a longer --time or more --networks, or choose a larger --space"
        )
    measurements, reference_ms = correct_drift(timed)
    features, base = [extract_network_features(t.network) for t in timed], load_profile(base_name or DEFAULT_PROFILE)
    origin = str(base.device) if base_name else None
    return fit_measured_profile(
        measurements, features, reference_ms, base, device=device, setup=config, calibrated_from=origin
    )

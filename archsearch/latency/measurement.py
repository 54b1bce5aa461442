"""Timing networks on a machine whose speed drifts: interleaved, with a reference network before every reading."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from archsearch.errors import DeviceError, EngineBuildError
from archsearch.latency.runtimes.interface import Network, Reading, Runtime
from archsearch.schemas.device import MAX_NETWORKS, MIN_NETWORKS
from archsearch.schemas.profile import Measurement
from archsearch.space.search_space import SearchSpace, load_builtin_architecture
from archsearch.utils.documents import FrozenModel

_MAX_INITIAL_FAILURES = 3
_COMPARISON_ROUND_COUNT = 7


class TimingResult(FrozenModel):
    readings: tuple[Reading, ...] = ()
    yardstick_ms: tuple[float, ...] = ()  # the reference network's latency just before each reading; a stored key
    failure: str | None = None  # the build error, if there are no readings


class Timing(TimingResult):
    network: Network
    seconds: float = 0  # the profiling job's elapsed time when this timing was logged


def get_reference_network() -> Network:
    return Network(architecture=load_builtin_architecture("plain").with_size((256, 256)), classes=4)


class TimingLog:
    """An append-only JSON Lines file of timings. A truncated last line is ignored and overwritten."""

    def __init__(self, path: Path) -> None:
        lines = path.read_bytes().split(b"\n")[:-1] if path.exists() else []
        self.timings = [Timing.model_validate_json(line) for line in lines]
        self._path, self._valid_bytes = path, sum(len(line) + 1 for line in lines)

    def add_timing(self, timing: Timing) -> None:
        with self._path.open("ab") as file:
            file.truncate(self._valid_bytes)
            self._valid_bytes += file.write(timing.model_dump_json().encode() + b"\n")
        self.timings.append(timing)


def measure_networks(
    runtime: Runtime,
    networks: Iterable[Network],
    log: TimingLog,
    seconds: float,
    on_progress: Callable[[float], None],
    max_count: int = MAX_NETWORKS,
) -> None:
    """Time the `networks` that `log` lacks, until it has `max_count` or the next group would exceed `seconds`.

    `seconds` includes the logged time.
    """
    start_time = time.monotonic() - (log.timings[-1].seconds if log.timings else 0)
    logged = {timing.network for timing in log.timings}
    pending = islice((network for network in networks if network not in logged), max(0, max_count - len(logged)))
    measure_reference, group_seconds = runtime.prepare_network(get_reference_network()), 0.0
    # A runtime that measures groups takes only seconds per network, so it may overrun to reach a profile's minimum.
    min_count = MIN_NETWORKS if runtime.group_size > 1 else 0
    while (group_start := time.monotonic()) - start_time + group_seconds < seconds or len(log.timings) < min_count:
        if not (group := list(islice(pending, runtime.group_size))):
            break
        for timing in _measure_interleaved(runtime, group, measure_reference):
            log.add_timing(timing.model_copy(update={"seconds": time.monotonic() - start_time}))
        if len(log.timings) >= _MAX_INITIAL_FAILURES and all(timing.failure for timing in log.timings):
            raise DeviceError(f"no network could be run: {log.timings[-1].failure}")
        group_seconds = max(group_seconds, time.monotonic() - group_start)
        on_progress((time.monotonic() - start_time) / seconds)


def select_fastest_runtime(runtimes: Sequence[Runtime], space: SearchSpace) -> Runtime:
    """Return the runtime with the lowest median latency for the likely winner, in interleaved readings.

    That is the space's first pretrained detector, which INT8 can make slower, or else the reference network.
    """
    network = get_reference_network()
    if family := next(iter(space.networks), None):
        architecture = space.select_family(family).find_nearest({}).with_size(network.architecture.size)
        network = network.model_copy(update={"architecture": architecture})
    timers = [runtime.prepare_network(network) for runtime in runtimes]
    rounds = [[take_reading().ms for take_reading in timers] for _ in range(_COMPARISON_ROUND_COUNT)]
    for runtime in runtimes:
        runtime.clean_up()
    return runtimes[int(np.median(rounds, axis=0).argmin())]


def _measure_interleaved(
    runtime: Runtime, group: Sequence[Network], measure_reference: Callable[[], Reading]
) -> Iterator[Timing]:
    prepared = {}
    for network in group:
        try:
            prepared[network] = runtime.prepare_network(network)
        except EngineBuildError as error:
            yield Timing(network=network, failure=str(error))
    rounds = [
        {network: (measure_reference().ms, measure_latency()) for network, measure_latency in prepared.items()}
        for _ in range(runtime.round_count)
    ]
    for network in prepared:
        reference_ms, readings = zip(*(pairs[network] for pairs in rounds), strict=True)
        yield Timing(network=network, readings=readings, yardstick_ms=reference_ms)


def correct_drift(timings: Sequence[Timing]) -> tuple[list[Measurement], np.ndarray]:
    """Return each network's latency, scaled to the reference network's median speed, and all reference latencies."""
    reference_ms = np.concatenate([timing.yardstick_ms for timing in timings])
    median_reference_ms, measurements = np.median(reference_ms), []
    for timing in timings:
        latencies = np.array([reading.ms for reading in timing.readings]) / timing.yardstick_ms * median_reference_ms
        energies = [reading.mj for reading in timing.readings if reading.mj]
        measurements.append(
            Measurement(
                network=timing.network.name,
                family=timing.network.architecture.family,
                size=timing.network.architecture.size,
                latency_ms=float(f"{np.median(latencies):.5g}"),
                energy_mj=float(f"{np.median(energies):.4g}") if energies else None,
                spread=round(np.median(np.abs(latencies / np.median(latencies) - 1)), 4),
            )
        )
    return measurements, reference_ms

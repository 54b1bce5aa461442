"""Predicting the latency, energy, parameters and MACs of a network on a device."""

from collections.abc import Collection

from archsearch.latency.cost_model import predict_cost
from archsearch.latency.features import extract_features
from archsearch.latency.kernels import Trace
from archsearch.latency.traces import trace_architecture
from archsearch.models.builder import build_graph
from archsearch.schemas.profile import Profile
from archsearch.schemas.report_data import TimedBlock
from archsearch.space.architecture import Architecture
from archsearch.space.cost import Cost

_MAX_CACHED_COSTS = 8192
_EXTRAPOLATION_MARGIN = 0.5  # the fraction of any extrapolated latency that the upper bound adds


def predict_trace_cost(profile: Profile, traces: Collection[Trace]) -> Cost:
    """Return the total cost of `traces`. The upper bound grows outside the range that `profile` has measured."""
    features = extract_features(traces)
    latency_ms = predict_cost(profile.costs_ms, features)
    excess = {name: max(0, amount - profile.most.get(name, 0)) for name, amount in features.items()}
    extrapolated_ms = predict_cost(profile.costs_ms, excess) + latency_ms * max(
        0, 1 - latency_ms / profile.min_latency_ms
    )
    return Cost(
        parameters=sum(trace.parameters for trace in traces),
        macs=sum(trace.macs for trace in traces),
        latency_ms=round(latency_ms, 3),
        latency_upper_ms=round(latency_ms * profile.error.upper_factor + _EXTRAPOLATION_MARGIN * extrapolated_ms, 3),
        energy_mj=round(predict_cost(profile.costs_mj, features), 2) if profile.costs_mj else None,
    )


class LatencyPredictor:
    """Predicts the costs of detectors with `class_count` classes on the device of `profile`."""

    def __init__(self, profile: Profile, class_count: int) -> None:
        self.profile, self.class_count = profile, class_count
        self._cache: dict[Architecture, Cost] = {}  # not an lru_cache, which cannot be pickled for Ray's workers

    def predict_cost(self, architecture: Architecture) -> Cost:
        if (cost := self._cache.get(architecture)) is None:
            if len(self._cache) >= _MAX_CACHED_COSTS:
                self._cache.clear()
            traces = trace_architecture(architecture, self.class_count)
            cost = predict_trace_cost(self.profile, traces.values())
            if architecture.detector and (fraction := architecture.detector.prune):  # which training will remove
                latencies = {key: (1 - fraction) * getattr(cost, key) for key in ("latency_ms", "latency_upper_ms")}
                cost = cost.model_copy(update=latencies)
            self._cache[architecture] = cost
        return cost

    def predict_blocks(self, architecture: Architecture) -> list[TimedBlock]:
        """Return each layer's inputs, output shape and predicted latency, in graph order."""
        traces = trace_architecture(architecture, self.class_count)
        return [
            TimedBlock(
                name=layer.name,
                inputs=layer.inputs,
                output=traces[layer.name].outputs[-1][1:],
                latency_ms=predict_trace_cost(self.profile, [traces[layer.name]]).latency_ms,
            )
            for layer in build_graph(architecture, self.class_count).layers
        ]

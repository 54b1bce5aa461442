"""The cost model's features: amounts that are summed over a network's kernels.

Their names are keys in stored profiles. `melements`, `mweights` and `mmacs` are millions of elements, weights and MACs.
"""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from math import gcd

from archsearch.latency.kernels import Kernel, Trace

Features = Mapping[str, float]

# The only features that a few dozen published timings can identify. The others add to their costs.
COARSE_FEATURES = ("launches", "moved_melements", "mweights", "dense_mmacs", "depthwise_mmacs", "grouped_mmacs")
DIRECT_MACS_FEATURE = "direct_mmacs"  # excludes 3×3 convolutions at stride 1, which can use Winograd's algorithm
WINOGRAD_WEIGHTS_FEATURE = "winograd_mweights"  # the weights of those convolutions, which it reads in a larger form
PAST_L2_FEATURE = "past_l2_melements"
_MEGA = 1e6
_L2_ELEMENTS, _L3_ELEMENTS = 2**18, 2**21  # 1 MiB and 8 MiB of fp32
_OPERATION_GROUPS = {
    "mish": "mish",
    "mul": "gate",
    "pow": "pow",
    "exp": "exp",
    "sigmoid": "exp",
    "silu": "exp",
    "gelu": "exp",
    # onnxruntime and NCNN fuse these into a convolution, unlike other arithmetic.
    "hardswish": "piecewise",
    "leaky_relu": "piecewise",
}


def extract_features(traces: Iterable[Trace]) -> Features:
    return _sum_by_name(item for trace in traces for item in _extract_trace_features(trace).items())


@lru_cache(maxsize=65536)
def _extract_trace_features(trace: Trace) -> Features:
    return _sum_by_name(
        item for kernel in trace.kernels for item in (*_list_coarse_features(kernel), *_list_fine_features(kernel))
    )


def _sum_by_name(items: Iterable[tuple[str, float]]) -> Features:
    totals: dict[str, float] = {}
    for name, amount in items:
        totals[name] = totals.get(name, 0.0) + amount
    return totals


def _list_coarse_features(kernel: Kernel) -> Iterator[tuple[str, float]]:
    if kernel.kind != "concat":  # engines make a concatenation's producers write directly into its buffer
        yield "launches", 1
        yield "moved_melements", (kernel.read_elements + kernel.written_elements) / _MEGA
        yield "mweights", kernel.weight_count / _MEGA
    if kernel.macs and kernel.kind != "linear":  # at batch size 1, a linear layer is bound by reading its weights
        yield f"{kernel.kind if kernel.kind in ('depthwise', 'grouped') else 'dense'}_mmacs", kernel.macs / _MEGA


def _get_padding_ratio(channels: int, lanes: int) -> float:
    """Return the factor by which work grows when `channels` is padded to a multiple of `lanes`."""
    return -(-channels // lanes) * lanes / channels


def _list_fine_features(kernel: Kernel) -> Iterator[tuple[str, float]]:
    moved_elements, kind = kernel.read_elements + kernel.written_elements, kernel.kind
    yield f"{kind}_launches", max(1, len(kernel.operations))
    yield PAST_L2_FEATURE, max(0, moved_elements - _L2_ELEMENTS) / _MEGA
    yield f"{kind}_past_l3_melements", max(0, moved_elements - _L3_ELEMENTS) / _MEGA
    for operation in kernel.operations:
        yield f"{_OPERATION_GROUPS.get(operation, 'arithmetic')}_melements", kernel.written_elements / _MEGA
    if kind in ("concat", "copy", "matmul"):
        is_unaligned = any(channels % 16 for channels in kernel.channels)  # of these, only a concat has channels
        yield f"{'ragged_' * is_unaligned}{kind}_melements", kernel.written_elements / _MEGA
        if kernel.channels:  # in a channels-last layout, each input is copied pixel by pixel
            yield "concat_mpixels", len(kernel.channels) * kernel.written_elements / sum(kernel.channels) / _MEGA
    elif kind == "pool":
        yield "pool_melements", kernel.written_elements * kernel.window_area / _MEGA
        yield "average_melements", 0 if kernel.window_area else kernel.read_elements / _MEGA
    elif kind in ("dense", "pointwise", "depthwise"):
        yield from _list_convolution_features(kernel)


def _list_convolution_features(kernel: Kernel) -> Iterator[tuple[str, float]]:
    in_padding, out_padding = (_get_padding_ratio(channels, 16) for channels in kernel.channels)
    in_channels, out_channels = kernel.channels
    kind: str = kernel.kind
    mmacs = kernel.macs / _MEGA * out_padding
    if kind == "depthwise":
        kind = "depthwise" if kernel.window_area <= 9 else "wide_depthwise"
    elif in_channels < 8:
        kind = "stem"
    else:
        mmacs *= in_padding
        yield f"{kind}_read_melements", kernel.read_elements / _MEGA * in_padding
    yield f"{kind}_padded_mmacs", mmacs
    yield f"{kind}_written_melements", kernel.written_elements / _MEGA * out_padding
    # Each row of the output ends in a partial tile, which is slower.
    yield f"{kind}_edge_mmacs", mmacs / (kernel.written_elements / out_channels) ** 0.5
    if kernel.kind == "depthwise":
        yield "depthwise_read_melements", kernel.read_elements / _MEGA * in_padding
        # Kernels that do not pad the channels compute the remainder in scalar code, or use narrower vectors throughout.
        yield "depthwise_remainder_mmacs", kernel.macs / _MEGA * (out_channels % 16) / out_channels
        yield "depthwise_mvectors", kernel.written_elements / _MEGA / gcd(out_channels, 16)
    else:
        yield f"{kind}_tiled_mmacs", mmacs / out_padding * _get_padding_ratio(out_channels, 64)
        if kernel.window_area != 9 or kernel.read_elements / in_channels >= 2 * kernel.written_elements / out_channels:
            yield DIRECT_MACS_FEATURE, kernel.macs / _MEGA
        else:
            yield WINOGRAD_WEIGHTS_FEATURE, kernel.weight_count / _MEGA

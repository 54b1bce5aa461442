"""Fit the `published` profiles of hardware_profiles/ to tables of published latencies.

    PYTHONPATH=.:benchmarks benchmarks/.venv/bin/python scripts/fit_published_profiles.py TABLE...

Some rows are ultralytics networks, so it needs the environment of `make peers`. Others are the built-in
pretrained detectors, so it needs their files.
"""

import argparse
import csv
import re
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import torch
from ncnn_benchmark_networks import NCNN_NETWORKS, FunctionModule
from torch import nn
from ultralytics_setup import import_ultralytics

from archsearch.importer.sources import load_model_source
from archsearch.latency.features import (
    DIRECT_MACS_FEATURE,
    PAST_L2_FEATURE,
    WINOGRAD_WEIGHTS_FEATURE,
    Features,
    extract_features,
)
from archsearch.latency.kernels import trace_module
from archsearch.latency.profile_fit import fit_published_profile, fit_source_scales
from archsearch.latency.traces import create_library_network, trace_architecture
from archsearch.schemas.device import Device
from archsearch.schemas.profile import Measurement, Profile
from archsearch.utils.documents import dump_yaml

PROFILE_DIRECTORY = Path(__file__).parent.parent / "hardware_profiles"
# Excluded: no search space has attention, and the cost model has no features for its kernels.
TRANSFORMER_FAMILIES = ("efficientformer", "efficientvit", "mobilevit")
NCNN_SOURCE = {"source_repo": "Tencent/ncnn", "source_path": "benchmark/README.md"}
TRTUTILS_SOURCE = {"source_repo": "justincdavis/trtutils", "source_path": "benchmark/data/models/OrinNano-8GB.json"}
# Its `tensorrt` medians in ms, at commit 113b9f0b, for inputs of 160, 320, ... 1280 px. The table has YOLOv10's.
TRTUTILS_LATENCIES_MS = {
    "yolov8n": (2.0403, 2.9828, 4.6748, 7.0576, 10.4616, 13.6836, 18.7441, 23.3978),
    "yolov8s": (2.5820, 4.2735, 7.3407, 11.2094, 16.4459, 22.2844, 29.3970, 37.4614),
    "yolov8m": (4.2548, 8.5106, 14.1217, 23.1673, 32.7657, 46.2352, 61.0853, 77.3708),
    "yolov9t": (5.3248, 6.4575, 8.6680, 12.0875, 16.7121, 21.5794, 28.5396, 34.9110),
    "yolov9s": (5.7077, 7.6357, 11.3111, 16.4888, 23.6847, 31.3344, 41.4870, 51.9639),
    "yolov9m": (6.4845, 11.0695, 18.4140, 28.9084, 42.5599, 58.1132, 77.3211, 98.1898),
}
# The built-in detectors by their published names. Only the ESNet PicoDet-S has a COCO AP of 27.0 at 320 px.
DETECTOR_NAMES = {
    "NanoDet-Plus-m": "nanodet_plus_m",
    "PicoDet (COCO AP 27.0)": "picodet_s_esnet",
    "YOLOX-Nano": "yolox_nano",
    "YOLOX-Tiny": "yolox_tiny",
}
COCO_CLASS_COUNT = 80
Row = Mapping[str, str]


class ProfileSpec(NamedTuple):
    device: Device
    caveat: str  # stored in the profile, so it is part of a run's fingerprint
    reference_source: tuple[str, str] | None = None  # the (repository, power mode) that other sources are scaled to
    extra_features: tuple[str, ...] = ()  # fitted in addition to the coarse features
    has_family_per_yolo_version: bool = False  # for a table that is mostly YOLO


PROFILE_SPECS = {
    "jetson_nano_10w": ProfileSpec(
        Device(name="Jetson Nano", runtime="TensorRT", precision="fp16", power_mode="10 W"),
        "None of those timings has MobileNetV2, MobileNetV4, Ghost, Mish, AFFM or APM: "
        "these are predicted from similar kernels.",
    ),
    "jetson_orin_nano": ProfileSpec(
        Device(name="Jetson Orin Nano", runtime="TensorRT", precision="fp16", power_mode="MAXN_SUPER"),
        "It stands for pinned clocks; other modes were up to 3.3 times slower. None of those timings has "
        "MobileNetV2, MobileNetV4, Ghost, Mish, AFFM or APM: these are predicted from similar kernels.",
        ("zainmk/jetson-nano-benchmarks-lab", "MAXN_SUPER"),
        has_family_per_yolo_version=True,
    ),
    "v100": ProfileSpec(
        Device(name="Tesla V100", runtime="Paddle Inference + TensorRT", precision="fp32"),
        "All those timings are of classifiers: necks, heads and APM are predicted from similar kernels.",
        extra_features=(DIRECT_MACS_FEATURE,),  # published fp16 timings show no gain from Winograd's algorithm
    ),
    **{
        f"raspberry_pi_{version}": ProfileSpec(
            Device(name=f"Raspberry Pi {version}", runtime="ncnn", precision="fp16", threads=4),
            "Most of those timings are the fastest of several runs of benchncnn; those of four detectors are frame "
            "times of an overclocked board. None has MobileNetV4, Ghost, Mish, AFFM or APM: these are predicted from "
            "similar kernels.",
            extra_features=(PAST_L2_FEATURE, WINOGRAD_WEIGHTS_FEATURE),
        )
        for version in (4, 5)
    },
}


def create_network(name: str, size: tuple[int, int]) -> nn.Module:
    """Return the network `LIBRARY:MODEL` on the meta device, for an input of (height, width)."""
    library, _, model_name = name.partition(":")
    if library == "ncnn":
        network = NCNN_NETWORKS[model_name][1]
        return create_library_network(network) if isinstance(network, str) else FunctionModule(network)
    if library != "ultralytics":
        return create_library_network(name)
    import ultralytics  # configured by `main`

    model = ultralytics.YOLO(model_name).model.fuse(verbose=False).eval()
    model(torch.zeros(1, 3, *size))  # caches the anchor points, which cannot be computed from meta tensors
    return model.to("meta")


@cache
def trace_features(name: str, size: tuple[int, int]) -> Features:
    if name.startswith("archsearch:"):
        architecture = load_model_source(name.removeprefix("archsearch:")).architecture.with_size(size)
        return extract_features(trace_architecture(architecture, COCO_CLASS_COUNT).values())
    return extract_features([trace_module(create_network(name, size), [(1, 3, *size)])])


def parse_family(network_name: str, has_family_per_yolo_version: bool = False) -> str:
    """Return the family: `resnet` for `torchvision:resnet50`, and `yolo` or `yolov8` for YOLOv8n."""
    library, _, model_name = network_name.partition(":")
    if library == "ncnn":
        return NCNN_NETWORKS[model_name][0]
    yolo_pattern = r"yolov?\d+|yolox" if has_family_per_yolo_version else "yolo"
    if match := re.match(f"{yolo_pattern}|mobilenet|[a-z]+", model_name.removeprefix("tf_")):
        return match.group()
    raise SystemExit(f"buildable_as: {network_name!r} is not LIBRARY:MODEL, such as torchvision:resnet50")


def read_table(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def list_trtutils_rows() -> Iterator[Row]:
    setup = {"device": "Jetson Orin Nano", "runtime": "TensorRT", "precision": "fp16", "power_mode": "unknown"}
    for name, latencies_ms in TRTUTILS_LATENCIES_MS.items():
        for side, latency_ms in zip(range(160, 1281, 160), latencies_ms, strict=True):
            timing = {"input_h": str(side), "input_w": str(side), "latency_ms": str(latency_ms)}
            yield {"buildable_as": f"ultralytics:{name}.yaml", **setup, **timing, **TRTUTILS_SOURCE}


def convert_ncnn_rows(table: Sequence[Row]) -> Iterator[Row]:
    """Yield the four-thread rows in benchncnn's default precision, which is fp16 where the CPU has it."""
    for row in table:
        if (row["threads"], row["precision"]) == ("4", "default") and row["model"] in NCNN_NETWORKS:
            timing = {"buildable_as": f"ncnn:{row['model']}", "latency_ms": row["min_latency_ms"]}
            yield {**row, "runtime": "ncnn", "precision": "fp16", **timing, **NCNN_SOURCE}


def convert_detector_rows(table: Sequence[Row]) -> Iterator[Row]:
    """Yield the rows of built-in detectors. NCNN's default precision is fp16 where the CPU has it."""
    for row in table:
        if name := DETECTOR_NAMES.get(row["model"]):
            repository, path = re.split(r"@\w+ ", row["source"])
            yield {
                "buildable_as": f"archsearch:{name}",
                "device": row["device"].removesuffix(" 8GB"),
                "runtime": row["runtime"].replace("NCNN", "ncnn"),
                "precision": "fp16",
                "power_mode": "unknown",
                "input_h": row["input_side"],
                "input_w": row["input_side"],
                "latency_ms": row["latency_ms"],
                "source_repo": repository,
                "source_path": path,
            }


def fit_profile(spec: ProfileSpec, table: Sequence[Row]) -> Profile:
    """Fit a profile to the rows of `table` that have the device, runtime and precision of `spec`."""
    device = spec.device
    rows = [
        row
        for row in table
        if (row["device"], row["runtime"], row["precision"]) == (device.name, device.runtime, device.precision)
        and parse_family(row["buildable_as"]) not in TRANSFORMER_FAMILIES
    ]
    measurements = [
        Measurement(
            network=row["buildable_as"],
            family=parse_family(row["buildable_as"], spec.has_family_per_yolo_version),
            size=(int(row["input_h"]), int(row["input_w"])),
            latency_ms=round(float(row["latency_ms"]), 4),
            source=f"github.com/{row['source_repo']}: {row['source_path']}",
        )
        for row in rows
    ]
    features = [trace_features(measurement.network, measurement.size) for measurement in measurements]
    if spec.reference_source:
        sources = [(row["source_repo"], row["power_mode"]) for row in rows]
        measurements = fit_source_scales(measurements, features, sources, spec.reference_source)
    caveat = spec.caveat
    if spec.has_family_per_yolo_version:
        error = fit_profile(spec._replace(has_family_per_yolo_version=False), table).error.mean
        caveat = f"Each YOLO version counts as a family; with all of them as one, the error is {error:.0%}. {caveat}"
    return fit_published_profile(measurements, features, device, caveat, spec.extra_features)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path, help="a CSV file with one published latency per row")
    parser.add_argument("ncnn_table", type=Path, help="a CSV file with one result of benchncnn per row")
    parser.add_argument("detector_table", type=Path, help="a CSV file with one latency of a detector per row")
    parser.add_argument("--out", type=Path, default=PROFILE_DIRECTORY, help="default: hardware_profiles/")
    arguments = parser.parse_args()
    table = [*read_table(arguments.table), *list_trtutils_rows(), *convert_ncnn_rows(read_table(arguments.ncnn_table))]
    table += convert_detector_rows(read_table(arguments.detector_table))
    arguments.out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as config_directory:
        import_ultralytics(config_directory)
        profiles = {name: fit_profile(spec, table) for name, spec in PROFILE_SPECS.items()}
    for name, profile in profiles.items():
        header = f"# {profile.device}, from published timings.\n# Written by scripts/fit_published_profiles.py.\n"
        (arguments.out / f"{name}.yaml").write_text(header + dump_yaml(profile, exclude_none=True), encoding="utf-8")
        print(name, profile.costs_ms, profile.error, sep="\n  ")


if __name__ == "__main__":
    main()

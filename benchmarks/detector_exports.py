"""Train each built-in detector briefly, and print its score and latency in each runtime, beside the predicted latency.

Run it on one core. Repeating the command reuses the bundles.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
from timing import measure_calls_ms

import archsearch
from archsearch.inference.model import CARD_FILE
from archsearch.schemas.results import ModelCard
from archsearch.space.families import DETECTOR_FILES
from archsearch.utils.documents import read_json_model

DEPLOYMENTS = (("onnxruntime", "int8"), ("openvino", "fp32"), ("openvino", "int8"), ("ncnn", "fp16"))
PROFILES = ("cpu_onnxruntime", "cpu_onnxruntime_int8")  # of the first two columns
ROUND_COUNT = 9


def create_bundles(family: str, arguments: argparse.Namespace) -> list[Path]:
    """Return the fp32 bundle, and its export for each of `DEPLOYMENTS`."""
    if not ((bundle := arguments.out / family) / CARD_FILE).exists():
        archsearch.train(family, data=arguments.data, out=bundle, epochs=arguments.epochs, size=arguments.size)
    exports = [arguments.out / f"{family}-{runtime}-{precision}" for runtime, precision in DEPLOYMENTS]
    for directory, (runtime, precision) in zip(exports, DEPLOYMENTS, strict=True):
        if not directory.exists():
            archsearch.export_model(bundle, runtime=runtime, precision=precision, out=directory, time=arguments.time)
    return [bundle, *exports]


def measure_bundles_ms(bundles: list[Path]) -> np.ndarray:
    models = [archsearch.load(bundle, threads=1) for bundle in bundles]
    images = np.random.default_rng(0).random((1, 3, *models[0].size), np.float32)
    return measure_calls_ms([partial(model.run_network, images) for model in models], ROUND_COUNT)


def format_row(family: str, bundles: list[Path], latencies_ms: np.ndarray) -> str:
    scores = [100 * read_json_model(ModelCard, bundle / CARD_FILE).val.map50_95 for bundle in bundles]
    cells = [f"{scores[0]:.1f}, {latencies_ms[0]:.1f} ms"]
    cells += [f"{score - scores[0]:+.1f}, {ms:.1f} ms" for score, ms in zip(scores[1:], latencies_ms[1:], strict=True)]
    cells += [
        f"{archsearch.inspect(bundles[0], profile=profile).latency_ms / latency_ms:.2f}"
        for profile, latency_ms in zip(PROFILES, latencies_ms, strict=False)
    ]
    return f"| `{family}` | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a dataset")
    parser.add_argument("--families", nargs="+", default=list(DETECTOR_FILES))
    parser.add_argument("--size", default="256x320")
    parser.add_argument("--epochs", type=int, default=6)
    parser.add_argument("--time", help="for recovering the accuracy of each INT8 export (default: that of `export`)")
    parser.add_argument("--out", type=Path, default=Path("runs/detector-exports"))
    arguments = parser.parse_args()
    titles = ["detector", "onnxruntime fp32", *map(" ".join, DEPLOYMENTS), *(f"{name} ÷ measured" for name in PROFILES)]
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    bundles = {family: create_bundles(family, arguments) for family in arguments.families}
    # All are timed in turns, so that drift affects them equally.
    latencies_ms = measure_bundles_ms([bundle for row in bundles.values() for bundle in row]).reshape(len(bundles), -1)
    for (family, row), row_ms in zip(bundles.items(), latencies_ms, strict=True):
        print(format_row(family, row, row_ms))


if __name__ == "__main__":
    main()

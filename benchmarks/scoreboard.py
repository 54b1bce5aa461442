"""The headline benchmark: archsearch and fine-tuned YOLO nanos, at equal training time and within equal latency.

Run it on one core, such as with `taskset -c 1`. It adds each row to scoreboard.csv as it arrives, and rewrites the
table of docs/scoreboard.md. Repeating the command resumes it: it keeps the peers' rows for this kind of CPU, and
archsearch's rows for this CPU and commit.
"""

import argparse
import csv
import os
import subprocess
import time
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from math import ceil, floor, prod
from pathlib import Path
from statistics import fmean

import numpy as np
from filelock import FileLock
from model_zoo import BENCHMARK_DIRECTORY, PEERS_PYTHON, ModelZoo
from scoring import compute_common_class_map
from timing import measure_latencies_ms

import archsearch
from archsearch.evaluation.onnx_evaluation import evaluate_model
from archsearch.export.onnx_exporter import export_untrained_onnx
from archsearch.importer.sources import load_model_source
from archsearch.inference.model import ONNX_FILE, Model
from archsearch.latency.runtimes.board import get_cpu_name
from archsearch.schemas.dataset import Split
from archsearch.space.architecture import SIZE_STEP
from archsearch.utils.filesystem import write_file

MINUTES = {"aquarium": 10, "ruie": 5, "bccd": 5}
DEVICES = ("cpu", "nano")
PEERS, OWN_ENTRANTS = ("yolo11n", "yolo26n"), ("plain", "pretrained", "run")
PRETRAINED_DETECTOR = "picodet_s_esnet"
NANO_PROFILE, NANO_BUDGET_MS = "jetson_nano_10w", 33
REFERENCE_SIZE = (416, 320)  # of YOLO11n, whose latency is the CPU's budget; transposed for landscape images
TABLE_START = "<!-- Written by benchmarks/scoreboard.py. -->"
Size = tuple[int, int]
Row = dict[str, str]


@dataclass(frozen=True)
class Contest:
    """The cells of one dataset."""

    zoo: ModelZoo
    peer_directory: Path
    cpu_profile: str
    commit: str

    @property
    def minutes(self) -> float:
        return MINUTES[self.zoo.data_path.name]

    @cached_property
    def sizes(self) -> list[Size]:
        """The input sizes of about the images' aspect ratio, up to their own resolution, by ascending area."""
        height, width = np.median([image.size for image in self.zoo.dataset.images], 0)
        long_side, short_side = max(height, width), min(height, width)
        sizes = {
            (SIZE_STEP * steps, SIZE_STEP * rounding(steps * short_side / long_side))
            for steps in range(4, ceil(long_side / SIZE_STEP) + 1)
            for rounding in (floor, ceil)
        }
        return sorted((size if height >= width else size[::-1] for size in sizes), key=prod)

    @property
    def reference_size(self) -> Size:
        return REFERENCE_SIZE if self.sizes[-1][0] >= self.sizes[-1][1] else REFERENCE_SIZE[::-1]

    @property
    def reference_path(self) -> Path:
        return self.train_peer("yolo11n", self.reference_size)

    def train_peer(self, name: str, size: Size) -> Path:
        directory = self.zoo.output_directory / f"{name}-{size[0]}x{size[1]}"
        return (
            self.zoo.run_ultralytics(self.peer_directory.resolve() / f"{name}.pt", directory, size, self.minutes)
            / ONNX_FILE
        )

    def export_untrained(self, model: str | Path, size: Size) -> bytes:
        return export_untrained_onnx(
            load_model_source(model).architecture.with_size(size), len(self.zoo.dataset.classes)
        )

    def predict_nano_ms(self, model: str | Path, size: Size) -> float:
        class_count = len(self.zoo.dataset.classes)
        return archsearch.inspect(model, classes=class_count, size=size, profile=NANO_PROFILE).latency_upper_ms

    def select_size(self, device: str, model: str | Path, reference: Path | bytes) -> Size:
        """Return the largest size within the budget. On the CPU, that is the latency of `reference`."""

        def get_budget_usage(size: Size) -> float:
            if device == "nano":
                return self.predict_nano_ms(model, size) / NANO_BUDGET_MS
            model_ms, reference_ms = measure_latencies_ms([self.export_untrained(model, size), reference], 9)
            return model_ms / reference_ms

        return self.sizes[bisect_right(self.sizes, 1, key=get_budget_usage) - 1]

    def select_peer_size(self, device: str, name: str) -> Size:
        if device == "nano":  # a fine-tuned file has a narrower class branch than the COCO one
            return self.select_size(device, self.train_peer(name, self.select_peer_size("cpu", name)), b"")
        if name == "yolo11n":
            return self.reference_size
        if not (path := self.zoo.output_directory / f"{name}-cpu-size.txt").exists():
            reference = self.export_untrained(self.peer_directory / "yolo11n.onnx", self.reference_size)
            write_file(path, "{} {}".format(*self.select_size(device, self.peer_directory / f"{name}.onnx", reference)))
        height, width = map(int, path.read_text().split())
        return height, width

    def train_entrant(self, device: str, entrant: str) -> Path:
        """Return its ONNX file. Cells that select the same input size share a training."""
        if entrant in PEERS:
            return self.train_peer(entrant, self.select_peer_size(device, entrant))
        options = {"data": self.zoo.data_path, "time": f"{self.minutes}m", "seed": self.zoo.seed}
        directory = self.zoo.output_directory / self.commit
        if entrant == "run":
            budget_ms = NANO_BUDGET_MS if device == "nano" else measure_latencies_ms([self.reference_path])[0]
            if not (directory / f"run-{device}/summary.json").exists():
                profile = NANO_PROFILE if device == "nano" else self.cpu_profile
                options |= {"profile": profile, "budget": f"{budget_ms:.0f}ms", "finalists": {"best": {}}}
                archsearch.run("jetson_10w", out=directory / f"run-{device}", **options)
            return directory / f"run-{device}/models/best" / ONNX_FILE
        name = PRETRAINED_DETECTOR if entrant == "pretrained" else entrant
        size = self.select_size(device, name, self.reference_path)
        if not (path := directory / f"{name}-{size[0]}x{size[1]}" / ONNX_FILE).exists():
            archsearch.train(name, out=path.parent, size=size, profile=self.cpu_profile, **options)
        return path

    def score_file(self, device: str, entrant: str, path: Path) -> Row:
        model = Model(path.read_bytes(), path, threads=1)

        def score_split(split: Split) -> str:
            images = self.zoo.dataset.get_split(split)
            return f"{100 * compute_common_class_map(evaluate_model(model, images).scores, images):.1f}"

        if device == "cpu":
            latency_ms, budget_ms = measure_latencies_ms([path, self.reference_path])
        else:
            latency_ms, budget_ms = self.predict_nano_ms(path, model.size), NANO_BUDGET_MS
        return {
            "model": entrant if entrant in PEERS else load_model_source(path.parent).architecture.family,
            "input": "{}×{}".format(*model.size),
            "ms": f"{latency_ms:.1f}",
            "budget_ms": f"{budget_ms:.1f}",
            "val": score_split("val"),
            "test": score_split("test"),
        }


def read_rows(path: Path) -> list[Row]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []


def get_key(row: Row) -> tuple[str, str, str]:
    return row["dataset"], row["device"], row["entrant"]


def format_table(rows: Sequence[Row]) -> str:
    by_key, entrants = {get_key(row): row for row in rows}, (*OWN_ENTRANTS, *PEERS)

    def format_cell(row: Row | None) -> str:
        if not row:
            return "not measured"
        family = f", `{row['model']}`" * (row["entrant"] == "run")
        budget_usage = float(row["ms"]) / float(row["budget_ms"])
        return f"**{row['val']}** / {row['test']}<br>{row['input']}, {budget_usage:.0%}{family}"

    titles = ["`train plain`", f"`train {PRETRAINED_DETECTOR}`", "`run`", "YOLO11n", "YOLO26n"]
    lines = [["cell", *titles], ["---"] * (1 + len(titles))]
    for device, title in zip(DEVICES, ("CPU", "Nano"), strict=True):
        columns = [[by_key.get((dataset, device, entrant)) for dataset in MINUTES] for entrant in entrants]
        lines += [
            [f"{dataset}, {title}", *map(format_cell, cells)] for dataset, *cells in zip(MINUTES, *columns, strict=True)
        ]
        means = [f"**{fmean(float(row['val']) for row in column):.1f}**" if all(column) else "" for column in columns]
        lines.append([f"mean, {title}", *means])
    commits = dict.fromkeys(row["commit"] for row in rows if row["entrant"] not in PEERS)
    origin = f"Measured on one core of {' and '.join(dict.fromkeys(row['cpu'] for row in rows))}"
    origin += f", with archsearch at {', '.join(commits)}." if commits else "."
    return "\n".join(["", origin, "", *(f"| {' | '.join(line)} |" for line in lines), ""])


def store_row(row: Row, table_path: Path, page_path: Path) -> None:
    """Replace the row of the same cell and entrant, and drop those of another kind of CPU."""
    with FileLock(table_path.with_suffix(".lock")):
        rows = [old for old in read_rows(table_path) if old["cpu"] == row["cpu"] and get_key(old) != get_key(row)]
        rows = sorted([*rows, row], key=get_key)
        with table_path.open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, list(row), lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)
        introduction = page_path.read_text("utf-8").partition(TABLE_START)[0]
        write_file(page_path, f"{introduction}{TABLE_START}\n{format_table(rows)}")


@cache
def get_commit() -> str:
    """Return the last commit that changed what archsearch does, so that committing a row does not outdate it."""
    paths = ("archsearch", "detectors", "hardware_profiles", "recipes", "search_spaces")

    def run_git(*arguments: str) -> str:
        command = ["git", *arguments, "--", *paths]
        return subprocess.check_output(command, cwd=BENCHMARK_DIRECTORY.parent, text=True).strip()

    return run_git("log", "-1", "--format=%h") + "-modified" * bool(run_git("status", "--porcelain"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help=f"the directory of {', '.join(MINUTES)}")
    parser.add_argument("peers", type=Path, help="the directory of yolo11n and yolo26n, as .pt and .onnx")
    parser.add_argument("--entrants", nargs="+", choices=PEERS + OWN_ENTRANTS, default=PEERS + OWN_ENTRANTS)
    parser.add_argument("--datasets", nargs="+", choices=MINUTES, default=list(MINUTES))
    parser.add_argument("--devices", nargs="+", choices=DEVICES, default=DEVICES)
    parser.add_argument("--out", type=Path, default=Path("runs/scoreboard"), help="for the trained models")
    parser.add_argument("--checkout", type=Path, default=BENCHMARK_DIRECTORY.parent, help="that receives the table")
    parser.add_argument("--cpu-profile", default="cpu_onnxruntime", help="of one thread of this CPU, for `run`")
    parser.add_argument("--peers-python", type=Path, default=PEERS_PYTHON, help="the Python from `make peers`")
    arguments = parser.parse_args()
    if len(os.sched_getaffinity(0)) != 1:
        parser.error("each entrant gets one core; start it with `taskset -c N`")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    table_path, page_path = arguments.checkout / "benchmarks/scoreboard.csv", arguments.checkout / "docs/scoreboard.md"
    cells = [(e, device, d) for e in arguments.entrants for device in arguments.devices for d in arguments.datasets]
    for entrant, device, dataset in cells:
        row = {"dataset": dataset, "device": device, "entrant": entrant, "cpu": get_cpu_name()}
        row["commit"] = "" if entrant in PEERS else get_commit()
        if any(row.items() <= old.items() for old in read_rows(table_path)):
            continue
        (directory := arguments.out / dataset).mkdir(parents=True, exist_ok=True)
        zoo = ModelZoo(arguments.data / dataset, directory, peers_python=arguments.peers_python)
        contest, start_time = Contest(zoo, arguments.peers, arguments.cpu_profile, get_commit()), time.monotonic()
        row |= contest.score_file(device, entrant, contest.train_entrant(device, entrant))
        store_row(row, table_path, page_path)
        print(*row.values(), f"after {time.monotonic() - start_time:.0f} s", sep=" | ", flush=True)


if __name__ == "__main__":
    main()

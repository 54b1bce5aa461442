"""Training, caching and evaluating the models that the benchmarks compare."""

import json
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from timing import measure_latencies_ms

import archsearch
from archsearch.data.aspect_ratio import match_aspect_ratio
from archsearch.data.dataset import Dataset
from archsearch.data.loader import load_dataset
from archsearch.inference.model import ONNX_FILE
from archsearch.schemas.dataset import Split
from archsearch.schemas.profile import load_profile
from archsearch.space.search_space import load_builtin_architecture
from archsearch.utils.documents import dump_yaml

BENCHMARK_DIRECTORY = Path(__file__).parent
PEERS_PYTHON = BENCHMARK_DIRECTORY / ".venv/bin/python"


class ModelResult(NamedTuple):
    latency_ms: float
    val_map50_95: float  # from 0 to 1


@dataclass(frozen=True)
class ModelZoo:
    """The models of one dataset. `run_search` and `train_*` return a directory, and reuse it if it is complete."""

    data_path: Path
    output_directory: Path
    profile: str = "cpu_onnxruntime"
    peers_python: Path = PEERS_PYTHON
    seed: int = 0

    @cached_property
    def dataset(self) -> Dataset:
        return load_dataset(self.data_path)

    def get_input_size(self, side: int) -> tuple[int, int]:
        """Return the (height, width) with the dataset's aspect ratio that replaces a `side` × `side` input."""
        return match_aspect_ratio((side, side), self.dataset.images)

    def run_search(self, budget_ms: float, minutes: float, pretrained: bool = True) -> Path:
        """Run the `cpu` recipe, and return its run directory."""
        run_path = self.output_directory / f"search-{budget_ms:g}ms-{minutes:g}m{'' if pretrained else '-scratch'}"
        # Without `setup`, finalists are sized by predicted latency alone, as the baselines are. Otherwise a temporary
        # load on this machine would reduce their input size.
        profile_path = self.output_directory / "profile.yaml"
        profile_path.write_text(dump_yaml(load_profile(self.profile).model_copy(update={"setup": None})))
        archsearch.run(
            "cpu",
            data=self.data_path,
            profile=profile_path,
            out=run_path,
            budget=f"{budget_ms}ms",
            time=f"{minutes}m",
            pretrained=pretrained,
            seed=self.seed,
        )
        return run_path

    def train_for_budget(self, name: str, budget_ms: float, minutes: float) -> Path:
        """Train the built-in architecture `name` at the largest input size within `budget_ms`."""
        bundle = self.output_directory / f"{name}-{budget_ms:g}ms-{minutes:g}m"
        return self._train_bundle(name, bundle, minutes, budget=f"{budget_ms}ms", profile=self.profile)

    def train_at_size(self, name: str, side: int, minutes: float, anchor_free: bool = False) -> Path:
        """Train the built-in architecture `name` at `get_input_size(side)`. anchor_free: replaces its head."""
        bundle = self.output_directory / f"{name}{'-anchor-free' if anchor_free else ''}-{side}px-{minutes:g}m"
        architecture, path = load_builtin_architecture(name), bundle.with_name(f"{bundle.name}.yaml")
        head = architecture.head.model_copy(update={"anchors": 0}) if anchor_free else architecture.head
        path.write_text(dump_yaml(architecture.model_copy(update={"head": head})))
        return self._train_bundle(path, bundle, minutes, size=self.get_input_size(side))

    def _train_bundle(self, architecture: str | Path, bundle: Path, minutes: float, **options: Any) -> Path:
        if not bundle.exists():
            archsearch.train(
                architecture, data=self.data_path, out=bundle, time=f"{minutes}m", seed=self.seed, **options
            )
        return bundle

    def train_yolo(self, name: str, side: int, minutes: float) -> Path:
        """Train ultralytics' model `name` from scratch at `get_input_size(side)`."""
        directory = self.output_directory / f"{name}-{side}px-{minutes:g}m"
        return self.run_ultralytics(name, directory, self.get_input_size(side), minutes)

    def run_ultralytics(self, model: str | Path, directory: Path, size: tuple[int, int], minutes: float) -> Path:
        """Train `model`, a name or a .pt file, under `peers_python`, unless `directory` has the result."""
        if not (directory / ONNX_FILE).exists():
            command = [self.peers_python, BENCHMARK_DIRECTORY / "ultralytics_training.py", model, self._yolo_data_path]
            command += [directory, "--minutes", minutes, "--size", *size]
            with directory.with_name(f"{directory.name}.log").open("w") as log:
                subprocess.run(list(map(str, command)), stdout=log, stderr=log, check=True)
        return directory

    @cached_property
    def _yolo_data_path(self) -> Path:
        """The data.yaml of a copy of the dataset in YOLO format, with archsearch's train and val splits."""
        root = self.output_directory.resolve() / "yolo-data"
        for split in ("train", "val"):
            for subdirectory in ("images", "labels"):
                (root / split / subdirectory).mkdir(parents=True, exist_ok=True)
            for index, image in enumerate(self.dataset.get_split(split)):
                shutil.copyfile(image.path, root / split / "images" / f"{index}{Path(image.path).suffix}")
                left_top, right_bottom = np.hsplit(image.boxes / np.tile(image.size[::-1], 2), 2)
                rows = np.column_stack([image.labels, (left_top + right_bottom) / 2, right_bottom - left_top])
                np.savetxt(root / split / "labels" / f"{index}.txt", rows, "%d %.6f %.6f %.6f %.6f")
        config = {"path": str(root), "train": "train/images", "val": "val/images", "names": self.dataset.classes}
        (root / "data.yaml").write_text(json.dumps(config))
        return root / "data.yaml"

    def evaluate_models(self, directories: Mapping[str, Path]) -> dict[str, ModelResult]:
        """Print a Markdown table of the latency and mAP of each directory's ONNX model, and return them by name."""
        results, latencies_ms = {}, measure_latencies_ms(directory / ONNX_FILE for directory in directories.values())
        splits: tuple[Split, ...] = ("val", "test") if self.dataset.get_split("test") else ("val",)
        print("| model | input | ms | val mAP50 | val mAP50-95 | test mAP50 | test mAP50-95 |\n" + "|---" * 7 + "|")
        for (name, directory), latency_ms in zip(directories.items(), latencies_ms, strict=True):
            scores = [archsearch.evaluate(directory, data=self.data_path, split=split) for split in splits]
            results[name] = ModelResult(latency_ms, scores[0].map50_95)
            height, width = archsearch.load(directory).size
            cells = " | ".join(f"{100 * score.map50:.1f} | {100 * score.map50_95:.1f}" for score in scores)
            print(f"| {name} | {height}×{width} | {latency_ms:.1f} | {cells} |", flush=True)
        return results

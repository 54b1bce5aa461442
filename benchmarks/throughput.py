"""Measure the training throughput of `plain` in images per second, on the GPU if there is one.

With --peer, also compare it with YOLO11n under ultralytics, at equal MACs, input size and batch size.
"""

import argparse
import json
import tempfile
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

from model_zoo import PEERS_PYTHON, ModelZoo

from archsearch.data.dataset import Dataset
from archsearch.data.demo import get_demo_dataset
from archsearch.data.loader import load_dataset
from archsearch.latency.traces import trace_architecture
from archsearch.models.supernet import Supernet
from archsearch.space.architecture import Architecture
from archsearch.space.search_space import load_builtin_architecture
from archsearch.training.context import TrainingContext
from archsearch.training.policy import TrainingPolicy
from archsearch.training.step import TrainingTask

INPUT_SIDE = 320
PEER_BATCH_SIZE = 16  # as in ultralytics_training.py
YOLO11N_MACS = 6.5e9 / 2 * (INPUT_SIDE / 640) ** 2  # published: 6.5 GFLOPs at 640×640


def measure_throughput(
    architecture: Architecture, dataset: Dataset, seconds: float, pretrained: bool, **config_overrides: Any
) -> float:
    """Train for `seconds` after a warm-up, print the result, and return the images per second.

    pretrained: selects the schedule and the frozen stages. The weights are random in both cases.
    """
    context = TrainingContext(dataset, max(architecture.size))
    trainer, compute_device = context.trainer, context.compute_device
    policy = TrainingPolicy.for_architectures([architecture], pretrained, compute_device.is_gpu, seed=0)
    supernet = Supernet([architecture], len(dataset.classes), compute_device.device)
    task = TrainingTask(supernet, lambda step, progress: architecture, policy.get_frozen_layers(architecture))
    config = replace(policy.get_config(inf), **config_overrides)
    trainer.train(task, replace(config, seconds=seconds / 4))  # fills the image cache and compiles kernels
    state = trainer.train(task, replace(config, seconds=seconds))
    height, width = trainer.sampler.get_crop_size(architecture.size, config.crop_size)
    print(f"{compute_device}: {state}, in batches of {config.batch_size} crops of {height}×{width}")
    return state.pictures / state.seconds


def match_yolo11n_macs(architecture: Architecture, class_count: int) -> tuple[Architecture, int]:
    """Return the architecture with the narrowest neck and head that reach YOLO11N_MACS, and its MACs."""
    for width in range(64, 257, 8):
        parts = {name: getattr(architecture, name).model_copy(update={"width": width}) for name in ("neck", "head")}
        widened = architecture.model_copy(update=parts).with_size((INPUT_SIDE, INPUT_SIDE))
        if (macs := sum(trace.macs for trace in trace_architecture(widened, class_count).values())) >= YOLO11N_MACS:
            return widened, macs
    raise SystemExit(f"no neck and head width up to {width} reaches {YOLO11N_MACS:,.0f} MACs")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a dataset (default: the demo scenes)")
    parser.add_argument("--seconds", type=float, default=30, help="the duration of each measurement")
    parser.add_argument("--peer", type=Path, nargs="?", const=PEERS_PYTHON, help="a Python that has ultralytics")
    arguments = parser.parse_args()
    data_path = arguments.data or get_demo_dataset()
    dataset, plain = load_dataset(data_path), load_builtin_architecture("plain")
    measure_throughput(plain, dataset, arguments.seconds, pretrained=True)
    if not arguments.peer:
        return

    widened, macs = match_yolo11n_macs(plain, len(dataset.classes))
    print(f"`plain` at {macs / 1e9:.2f} GMAC, with no frozen layers:")
    throughput = measure_throughput(
        widened, dataset, arguments.seconds, pretrained=False, crop_size=INPUT_SIDE, batch_size=PEER_BATCH_SIZE
    )
    with tempfile.TemporaryDirectory() as directory:
        zoo = ModelZoo(data_path, Path(directory), peers_python=arguments.peer)
        model_directory = zoo.train_yolo("yolo11n", INPUT_SIDE, arguments.seconds / 60)
        peer = json.loads((model_directory / "training.json").read_text())
    print(f"yolo11n under ultralytics {peer['version']}: {peer['images_per_second']:.1f} images/s")
    print(f"archsearch has {throughput / peer['images_per_second']:.2f} times that throughput")


if __name__ == "__main__":
    main()

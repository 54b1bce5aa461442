"""Train pretrained detectors with changes to the default recipe, for equal numbers of pixels, and append JSON rows.

A variant is comma-separated settings, such as `model=yolox_nano,learning_rate=2e-3,seed=1`. A setting is a field of
`TrainingConfig`, `AugmentationConfig` or `Variant`. It uses a CPU's recipe even on a GPU, which only makes it faster.
"""

import argparse
import json
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, fields, replace
from functools import cache
from math import inf, prod
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import torch
from scoring import compute_common_class_map

from archsearch.data.aspect_ratio import match_aspect_ratio
from archsearch.data.loader import load_dataset
from archsearch.evaluation.torch_inference import run_detector
from archsearch.importer.sources import load_model_source
from archsearch.models.blocks.conv import ConvUnit
from archsearch.models.detector import Detector
from archsearch.models.supernet import Supernet
from archsearch.training.context import FINAL_CALIBRATION_BATCHES, TrainingContext
from archsearch.training.policy import TrainingPolicy
from archsearch.training.pretrained_detector import adapt_classes
from archsearch.training.step import TrainingTask
from archsearch.utils.documents import parse_yaml


@dataclass(frozen=True)
class Variant:
    data: str = "aquarium"
    model: str = "picodet_s_esnet"
    side: int = 512  # of the input, before it gets the images' aspect ratio
    crops: int = 11000  # the training's length, in crops of 256×256 pixels
    frozen_stages: int | None = None
    frozen_norm: bool = False
    frozen_depthwise: bool = False  # kernels larger than 3×3
    quality: bool | None = None  # whether an objectness or alignment branch is kept
    class_rows: str = "default"  # or `mean`, that of the file's rows
    apm: bool = False
    max_stride: int = 64


def select_fields(settings: dict[str, Any], value: Any) -> Any:
    return replace(value, **{field.name: settings[field.name] for field in fields(value) if field.name in settings})


@cache
def get_context_of(data_path: Path) -> TrainingContext:
    return TrainingContext(load_dataset(data_path), 640)


def create_detector(variant: Variant, context: TrainingContext, seed: int) -> Detector:
    architecture, imported = load_model_source(variant.model)
    networks = {None: imported.training_network, True: imported.network, False: imported.network.remove_quality()}
    network = networks[variant.quality].select_levels(range(variant.max_stride + 1))
    size = match_aspect_ratio((variant.side, variant.side), context.dataset.images)
    architecture = architecture.with_detector_options(network=network).model_copy(
        update={"size": size, "apm": variant.apm}
    )
    weights = adapt_classes(imported, context.dataset.classes, seed)
    for name in weights if variant.class_rows == "mean" else ():
        if ".classes." in name:
            weights[name][:] = torch.from_numpy(imported.weights[name].mean(0, keepdims=True))
    supernet = Supernet([architecture], len(context.dataset.classes), context.compute_device.device, seed)
    supernet.load_weights(weights)
    return context.extract_subnet(supernet, architecture)


def freeze_more(detector: Detector, variant: Variant) -> None:
    def start_training(frozen_layers: frozenset[str]) -> Detector:
        Detector.start_training(detector, frozen_layers)
        for unit in (module for module in detector.modules() if isinstance(module, ConvUnit)):
            unit.training &= not variant.frozen_norm
            if variant.frozen_depthwise and unit.depthwise and unit.conv.kernel_size[0] > 3:
                unit.conv.requires_grad_(False)
        return detector

    detector.start_training = start_training


def train_variant(data_directory: Path, text: str) -> dict[str, Any]:
    torch.set_num_threads(1)
    settings = {key: parse_yaml(value, text) for key, value in (item.split("=") for item in text.split(","))}
    variant, seed = select_fields(settings, Variant()), settings.get("seed", 0)
    context = get_context_of(data_directory / variant.data)
    detector = create_detector(variant, context, seed)
    policy = TrainingPolicy.for_architectures([detector.architecture], True, False, seed)
    policy = policy if variant.frozen_stages is None else replace(policy, frozen_stages=variant.frozen_stages)
    config = select_fields(settings, policy.get_config(inf, variant.crops / 8))
    crop_pixels = prod(context.trainer.sampler.get_crop_size(detector.architecture.size, config.crop_size))
    steps = round(variant.crops * 256**2 / crop_pixels / config.batch_size)
    config = replace(config, steps=steps, augmentation=select_fields(settings, config.augmentation))
    policy = replace(policy, preset=config)
    freeze_more(context.restore_batch_norm(detector, policy), variant)
    task = TrainingTask(detector, frozen_layers=policy.get_frozen_layers(detector.architecture))
    state = context.trainer.train(task, config)
    if not variant.frozen_norm:
        context.recalibrate(detector, policy, FINAL_CALIBRATION_BATCHES)
    evaluator = context.get_evaluator(len(context.dataset.get_split("val")))
    scores = evaluator(run_detector(detector, evaluator.images, context.image_cache, context.compute_device))
    map50_95 = compute_common_class_map(scores, evaluator.images)
    return {"variant": text, "map50_95": round(100 * map50_95, 1), "training": str(state)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory of the datasets")
    parser.add_argument("variants", type=Path, help="a file with one variant per line")
    parser.add_argument("out", type=Path, help="the JSON lines file to append to")
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(arguments.workers, get_context("spawn")) as pool:
        texts = arguments.variants.read_text().split()
        futures = {pool.submit(train_variant, arguments.data, text): text for text in texts}
        for future in as_completed(futures):
            error = future.exception()
            row = json.dumps({"variant": futures[future], "error": repr(error)} if error else future.result())
            print(row, flush=True)
            with arguments.out.open("a") as file:
                print(row, file=file)


if __name__ == "__main__":
    main()

"""Train diverse architectures of the default space, and append their learning curves to a table.

`search_replay.py` replays search methods against the table. Every row has the CPU's recipe, on any device.
"""

import argparse
import random
from dataclasses import replace
from math import inf
from pathlib import Path

from archsearch.data.aspect_ratio import match_aspect_ratios
from archsearch.data.loader import load_dataset
from archsearch.latency.predictor import LatencyPredictor
from archsearch.models.supernet import Supernet
from archsearch.schemas.profile import load_profile
from archsearch.search.input_size import InputSizeSolver
from archsearch.space.architecture import Architecture
from archsearch.space.choices import Choice, Label
from archsearch.space.search_space import SearchSpace, load_builtin_architecture, load_space
from archsearch.training.context import FINAL_CALIBRATION_BATCHES, TrainingContext
from archsearch.training.hooks import TrainerHooks
from archsearch.training.policy import TrainingPolicy, Weights, load_imagenet_weights
from archsearch.training.step import TrainingTask
from archsearch.utils.documents import FrozenModel

TABLE_PATH = Path(__file__).with_suffix(".jsonl")
PROFILE, BUDGETS_MS = "jetson_nano_10w", (9, 16)
STEP_COUNT, BATCH_SIZE, CROP_SIZE = 512, 8, 128
CURVE_STEPS = (64, 128, 256)  # at which the weights so far are scored
FAMILY_WEIGHTS = {"mobilenet_v4": 14, "mobilenet_v2": 2, "ghost": 1}
MAX_IMAGE_SIDE = 512
FULL_SIZE_PROBABILITY = 0.75  # of each backbone choice; uniform sampling would narrow nearly every stage


class TableRow(FrozenModel):
    budget_ms: float
    architecture: Architecture
    latency_ms: float
    macs: int
    is_pretrained: bool
    seed: int
    curve: dict[int, float]  # validation mAP50-95 by training samples; the last is the finished training's


def sample_architectures(space: SearchSpace, solver: InputSizeSolver, count: int) -> list[Architecture]:
    """Return `plain`, `tapered` and random architectures, each at the largest input size that fits."""
    rng = random.Random(solver.budget_ms)

    def select_label(choice: Choice) -> Label:
        if choice.path == "backbone.family":
            return rng.choices(choice.labels, [FAMILY_WEIGHTS[label] for label in choice.labels])[0]
        is_full_size = choice.path.startswith("backbone.stages.") and rng.random() < FULL_SIZE_PROBABILITY
        return max(choice.labels) if is_full_size else rng.choice(choice.labels)

    architectures = [solver.fit_input_size(load_builtin_architecture(name)) for name in ("plain", "tapered")]
    while len(architectures) < count:
        architectures += filter(None, [solver.fit_input_size(space.build_architecture(select_label))])
    return architectures


def train_curve(
    context: TrainingContext, architecture: Architecture, weights: Weights | None, seed: int
) -> dict[int, float]:
    class_count, evaluator = len(context.dataset.classes), context.get_evaluator(len(context.dataset.images))
    supernet = Supernet([architecture], class_count, context.compute_device.device, seed)
    supernet.load_weights(weights or {})
    detector, curve = context.extract_subnet(supernet, architecture), {}
    policy = TrainingPolicy.for_architectures([architecture], bool(weights), False, seed)
    config = replace(policy.get_config(inf, STEP_COUNT), batch_size=BATCH_SIZE, crop_size=CROP_SIZE)
    policy = replace(policy, preset=config)  # for the batches that recalibrate BatchNorm

    def score_if_due(progress: float) -> None:
        steps = next((steps for steps in CURVE_STEPS if steps * BATCH_SIZE not in curve), inf)
        if progress * STEP_COUNT >= steps:
            copy = context.extract_subnet(supernet, architecture)
            copy.load_state_dict(detector.state_dict())
            curve[steps * BATCH_SIZE] = context.score_detector(context.recalibrate(copy, policy), evaluator).map50_95

    task = TrainingTask(detector, frozen_layers=policy.get_frozen_layers(architecture))
    context.trainer.train(task, config, TrainerHooks(score_if_due))
    context.recalibrate(detector, policy, FINAL_CALIBRATION_BATCHES)
    curve[STEP_COUNT * BATCH_SIZE] = context.score_detector(detector, evaluator).map50_95
    return {samples: round(score, 4) for samples, score in curve.items()}


def read_table(path: Path = TABLE_PATH) -> list[TableRow]:
    return [TableRow.model_validate_json(line) for line in path.read_text().splitlines()] if path.exists() else []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--count", type=int, default=20, help="architectures for each budget")
    parser.add_argument("--budgets", type=int, nargs="+", default=BUDGETS_MS, help="in ms")
    parser.add_argument("--seed", type=int, default=0, help="of the trainings")
    parser.add_argument("--weights", type=Path, help="a directory of ImageNet weights, instead of the hub")
    parser.add_argument("--table", type=Path, default=TABLE_PATH, help="its rows are not trained again")
    arguments = parser.parse_args()
    dataset, space = load_dataset(arguments.data), load_space("underwater").with_networks({})
    sizes = match_aspect_ratios(space.sizes, dataset.images)
    predict_cost = LatencyPredictor(load_profile(PROFILE), len(dataset.classes)).predict_cost
    context, (weights, _) = (
        TrainingContext(dataset, MAX_IMAGE_SIDE),
        load_imagenet_weights(space.families, arguments.weights),
    )
    finished = {(row.architecture, row.seed) for row in read_table(arguments.table)}
    for budget_ms in arguments.budgets:
        for architecture in sample_architectures(
            space, InputSizeSolver(predict_cost, budget_ms, sizes), arguments.count
        ):
            if (architecture, arguments.seed) not in finished:
                cost = predict_cost(architecture)
                row = TableRow(
                    budget_ms=budget_ms,
                    architecture=architecture,
                    latency_ms=cost.latency_ms,
                    macs=cost.macs,
                    is_pretrained=architecture.family in weights,
                    seed=arguments.seed,
                    curve=train_curve(context, architecture, weights.get(architecture.family), arguments.seed),
                )
                with arguments.table.open("a") as file:
                    print(row.model_dump_json(exclude_defaults=True), file=file)


if __name__ == "__main__":
    main()

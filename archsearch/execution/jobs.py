"""The jobs that executors run. They may be pickled for another machine, so their tensors are on the CPU."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from torch import Tensor

from archsearch.execution.executor import ScoreFunction
from archsearch.models.detector import Detector
from archsearch.models.supernet import Supernet
from archsearch.schemas.scores import Score
from archsearch.search.input_size import InputSizeSolver
from archsearch.search.sampler import EVENLY_SAMPLED_PATHS
from archsearch.space.architecture import Architecture
from archsearch.space.choices import Label
from archsearch.space.families import FamilyName
from archsearch.space.search_space import SearchSpace
from archsearch.training.config import TrainingConfig
from archsearch.training.context import TrainingContext
from archsearch.training.hooks import TrainerHooks
from archsearch.training.policy import TrainingPolicy, Weights
from archsearch.training.state import TrainingState
from archsearch.training.step import TrainingTask

TrainingResult = tuple[Weights, TrainingState]
# The fraction of round 1 that trains only the start architectures. Sharing weights from step 0 weakens every subnet.
_WARMUP_FRACTION = 0.6
# After it, a step trains a start architecture, a random architecture, or otherwise a mutated start architecture.
_START_PROBABILITY, _RANDOM_PROBABILITY = 0.4, 0.1
_MEAN_MUTATION_COUNT = 2


def _sample_inherited_labels(space: SearchSpace, parent: Architecture, rng: random.Random) -> dict[str, Label]:
    """Return the labels that a mutation of `parent` keeps. Evenly sampled choices are always drawn again."""
    labels = space.get_labels(parent)
    choices = [c for c in space.choices if len(c.options) > 1 and not c.path.startswith(EVENLY_SAMPLED_PATHS)]
    names = [choice.name for choice in choices if choice.name in labels]
    return {name: labels[name] for name in names if rng.random() > _MEAN_MUTATION_COUNT / len(names)}


def _run_task(
    context: TrainingContext, task: TrainingTask, config: TrainingConfig, hooks: TrainerHooks
) -> TrainingResult:
    state = context.trainer.train(task, config, hooks)
    return {name: tensor.detach().cpu() for name, tensor in task.weights.items()}, state


@dataclass(frozen=True)
class SubnetSampler:
    """Samples the subnet that a supernet trains at each step."""

    start_architectures: Sequence[Architecture]  # the previous round's best, or the seed architectures
    targets: Sequence[tuple[InputSizeSolver, Sequence[SearchSpace]]]  # one per device and budget, used round-robin
    round: int
    seed: int

    def __call__(self, step: int, progress: float) -> Architecture:
        rng = random.Random(f"{self.seed} {self.round} {step}")
        solver, spaces = self.targets[step % len(self.targets)]
        parent, space, draw = rng.choice(self.start_architectures), rng.choice(spaces), rng.random()
        if draw < _START_PROBABILITY or (self.round == 1 and progress < _WARMUP_FRACTION):
            return parent
        labels = {} if draw > 1 - _RANDOM_PROBABILITY else _sample_inherited_labels(space, parent, rng)
        return solver.sample_architecture(space, rng, labels)


@dataclass(frozen=True)
class SupernetTraining:
    supernet: Supernet
    sampler: SubnetSampler
    policy: TrainingPolicy
    config: TrainingConfig
    teacher: Detector | None

    def __call__(self, context: TrainingContext, hooks: TrainerHooks) -> TrainingResult:
        device, architecture = context.compute_device.device, self.sampler.start_architectures[0]
        supernet = self.supernet.copy_to(device)

        def score_weights(ema_weights: Mapping[str, Tensor], image_count: int) -> Score:
            (ema_supernet := supernet.copy_to(device)).load_weights(ema_weights)
            return context.score_subnet(ema_supernet, architecture, self.policy, image_count)

        teacher = self.policy.create_teacher(self.teacher and self.teacher.to_device(device))
        task = TrainingTask(
            supernet,
            self.sampler,
            self.policy.get_frozen_layers(architecture),
            teacher,
            score_weights,
            records_milestones=False,
            name=f"{architecture.family} supernet {self.sampler.round}",
        )
        return _run_task(context, task, self.config, hooks)


@dataclass(frozen=True)
class DetectorTraining:
    detector: Detector
    policy: TrainingPolicy
    config: TrainingConfig
    teacher: Detector | None = None
    records_curve: bool = True  # whether to score validation images during training
    name: str = "model"  # in metrics.csv

    def __call__(self, context: TrainingContext, hooks: TrainerHooks) -> TrainingResult:
        device = context.compute_device.device
        teacher = self.policy.create_teacher(self.teacher and self.teacher.to_device(device))
        task = replace(context.create_task(self.detector.to(device), self.policy, teacher), name=self.name)
        return _run_task(context, task if self.records_curve else replace(task, score_weights=None), self.config, hooks)


@dataclass(frozen=True)
class SubnetScoring:
    """Creates a trial's score function."""

    supernets: Mapping[FamilyName, tuple[Supernet, TrainingPolicy]]
    image_count: int

    def __call__(self, context: TrainingContext) -> ScoreFunction:
        on_device = {
            family: (supernet.copy_to(context.compute_device.device), policy)
            for family, (supernet, policy) in self.supernets.items()
        }

        def score_subnet(architecture: Architecture) -> Score:
            supernet, policy = on_device[architecture.family]
            return context.score_subnet(supernet, architecture, policy, self.image_count)

        return score_subnet

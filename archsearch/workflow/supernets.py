"""A run's supernets, as its directory stores them."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

import torch

from archsearch.export.weights import load_detector
from archsearch.models.detector import Detector
from archsearch.models.graph import BACKBONE_PREFIXES
from archsearch.models.supernet import Supernet
from archsearch.schemas.run_state import InheritedSupernet
from archsearch.schemas.trial import Trial
from archsearch.search.candidates import SearchCandidates
from archsearch.search.pareto import select_latest
from archsearch.search.prior import AccuracyPrior
from archsearch.space.architecture import Architecture, DetectorOptions
from archsearch.space.families import FamilyName
from archsearch.space.search_space import load_architecture
from archsearch.storage.results import read_summary
from archsearch.storage.run_directory import RunDirectory
from archsearch.storage.tensors import load_tensors, save_tensors
from archsearch.training.context import TrainingContext
from archsearch.training.initial_model import InitialModel
from archsearch.training.policy import TrainingPolicy, Weights
from archsearch.training.teacher.store import TeacherStore
from archsearch.training.trainer import QUICK_SCORE_IMAGE_COUNT


@dataclass(frozen=True)
class SupernetStore:
    run_directory: RunDirectory
    candidates: SearchCandidates
    context: TrainingContext
    seed: int
    on_gpu: bool  # whether the executor that trains them has GPUs
    pretrained_weights: Mapping[FamilyName, Weights] = field(default_factory=dict)
    other_candidates: Sequence[SearchCandidates] = ()  # of the recipe's additional targets
    initial_model: InitialModel | None = None  # of the recipe's `start_from`

    @property
    def class_count(self) -> int:
        return len(self.context.dataset.classes)

    @property
    def teacher_store(self) -> TeacherStore:
        return TeacherStore(self.run_directory.teacher_directory)

    @cached_property
    def prior(self) -> AccuracyPrior:
        images, pretrained = self.context.dataset.get_split("train"), self.run_directory.state.pretrained
        return AccuracyPrior(images, pretrained, self.candidates.solver.predict_cost)

    @cached_property
    def finished_bundles(self) -> list[Path]:
        """The finalists from before the run was extended, or of the run that it was retargeted from, best first."""
        previous_path = self.run_directory.previous_results
        previous_bundles = read_summary(previous_path).bundles if previous_path else []
        return [*previous_bundles, *sorted(self.run_directory.donor_directory.glob("*"))]

    @cached_property
    def trained_architectures(self) -> list[Architecture]:
        """Those of `finished_bundles` and of the initial model, each at the largest input size that fits, if any."""
        initial = [self.initial_model.architecture] if self.initial_model else []
        resized = map(self.candidates.solver.fit_input_size, [*map(load_architecture, self.finished_bundles), *initial])
        return list(dict.fromkeys(filter(None, resized)))

    def find_finished_bundle(self, architecture: Architecture) -> Path | None:
        """Return the best of `finished_bundles` that has the layers of `architecture`, at any input size."""
        expected = architecture.with_anchor_sizes(())
        layouts = {bundle: load_architecture(bundle).with_anchor_sizes(()) for bundle in self.finished_bundles}
        return next((bundle for bundle, each in layouts.items() if each.with_size(expected.size) == expected), None)

    def find_trained_weights(self, trial: Trial) -> Path | None:
        """Return the file of the trial's highest rung in this search, or else a finished bundle with its layers."""
        directory = self.run_directory
        path = directory.find_rung_weights(trial.number) if directory.state.current_rungs else None
        return path or self.find_finished_bundle(trial.architecture)

    def list_targets(self, family: FamilyName) -> list[SearchCandidates]:
        """Return the candidates of each target that the family's supernet serves."""
        return [target for target in (self.candidates, *self.other_candidates) if family in target.branches]

    def _get_initial_model(self, family: FamilyName) -> InitialModel | None:
        return model if (model := self.initial_model) and model.architecture.family == family else None

    def _list_initial_architectures(self, family: FamilyName) -> list[Architecture]:
        return [model.architecture] if (model := self._get_initial_model(family)) else []

    def list_fixed_architectures(self, family: FamilyName) -> list[Architecture]:
        """Return the family's `trained_architectures` and baseline."""
        trained = [architecture for architecture in self.trained_architectures if architecture.family == family]
        return trained + self.candidates.get_baselines(family)

    def get_policy(self, family: FamilyName) -> TrainingPolicy:
        """Stages that the supernet has ever trained stay unfrozen, since their BatchNorm statistics fit no subnet."""
        extremes = [each for target in self.list_targets(family) for each in target.get_extreme_architectures(family)]
        extremes += self._list_initial_architectures(family)
        state = self.run_directory.state
        policy = TrainingPolicy.for_architectures(extremes, family in state.pretrained, self.on_gpu, self.seed)
        return replace(
            policy, frozen_stages=min(state.frozen_stages.get(family, policy.frozen_stages), policy.frozen_stages)
        )

    def _create_supernet(self, family: FamilyName) -> Supernet:
        branch, baselines = self.candidates.space.select_family(family), self.candidates.get_baselines(family)
        supernet = Supernet(
            [*branch.covering_architectures, *baselines, *self._list_initial_architectures(family)],
            self.class_count,
            torch.device("cpu"),
            self.seed,
        )
        if inherited := self.run_directory.state.inherited.get(family):
            supernet.widths = inherited.widths
        return supernet

    def load_supernet(self, family: FamilyName, round_number: int) -> Supernet:
        """Return the supernet after that round, on the CPU. Round 0 has the initial weights."""
        supernet = self._create_supernet(family)
        if round_number:
            supernet.load_weights(load_tensors(self.run_directory.get_supernet_path(family, round_number))[0])
        elif model := self._get_initial_model(family):
            supernet.load_weights(self.pretrained_weights.get(family, {}))
            supernet.insert_subnet(model.create_detector(self.seed))
        elif family in self.run_directory.state.pretrained:
            supernet.load_weights(self.pretrained_weights[family])
        return supernet

    def store_pretrained_detector(self, family: FamilyName, round_number: int) -> None:
        """A pretrained detector's supernet needs no training: it is its weights, with BatchNorm restored."""
        supernet, network = self.load_supernet(family, round_number - 1), self.candidates.space.networks[family]
        architecture = self.candidates.solver.find_fastest(self.candidates.branches[family][0])
        architecture = (self.candidates.solver.fit_input_size(architecture) or architecture).model_copy(
            update={"apm": False, "detector": DetectorOptions(network=network)}
        )
        detector = self.context.extract_subnet(supernet, architecture)
        supernet.load_weights(self.context.restore_batch_norm(detector, self.get_policy(family)).state_dict())
        save_tensors(self.run_directory.get_supernet_path(family, round_number), supernet.weights)

    def load_subnet(self, architecture: Architecture, round_number: int, donors: Sequence[Path] = ()) -> Detector:
        """Return the subnet with that round's weights and recalibrated BatchNorm statistics.

        donors: bundles, best first. Its neck and head take the weights of the first where they fit. Layers that it
        shares with the first of its own family then take the weights of that.
        """
        family = architecture.family
        detector = self.context.extract_subnet(self.load_supernet(family, round_number), architecture)
        if donors and not architecture.detector:
            copy_neck_and_head(load_detector(donors[0], self.class_count), detector)
        if donor := next((bundle for bundle in donors if load_architecture(bundle).family == family), None):
            detector.copy_matching_layers(load_detector(donor, self.class_count))
        return self.context.recalibrate(detector, self.get_policy(family))

    def select_initial_weights(self, subnet: Detector) -> Detector:
        """Return `subnet`, or a copy with the initial model's matching layers if that scores at least as well.

        Weight sharing can cost a converged model more accuracy than a short supernet training on new data adds.
        """
        family, context = subnet.architecture.family, self.context
        if subnet.architecture.detector or not (model := self._get_initial_model(family)):
            return subnet
        (restored := copy.deepcopy(subnet)).copy_matching_layers(model.create_detector(self.seed))
        context.recalibrate(restored, self.get_policy(family))
        evaluator = context.get_evaluator(QUICK_SCORE_IMAGE_COUNT)
        return max(restored, subnet, key=lambda detector: context.score_detector(detector, evaluator).map50_95)

    def describe_latest(self, trials: Sequence[Trial]) -> dict[FamilyName, InheritedSupernet]:
        """Return what an extended or retargeted run needs to know of each supernet's latest round."""
        rounds = {trial.architecture.family: trial.round for trial in select_latest(trials)}
        return {
            f: InheritedSupernet(round=number, widths=self._create_supernet(f).widths) for f, number in rounds.items()
        }


def copy_neck_and_head(source: Detector, target: Detector) -> None:
    """Copy each layer after the backbone that has the same name and tensor shapes, in any family.

    Layers that read the backbone's features are excluded, because another backbone's channels have other meanings.
    """
    source_layers = {name: module.state_dict() for name, module in source.named_children()}
    for layer in target.graph.layers:
        module, weights = target.get_submodule(layer.name), source_layers.get(layer.name, {})
        shapes = [{name: tensor.shape for name, tensor in each.items()} for each in (weights, module.state_dict())]
        if shapes[0] == shapes[1] and not any(n.startswith(BACKBONE_PREFIXES) for n in (layer.name, *layer.inputs)):
            module.load_state_dict(weights)

"""Search spaces: architecture documents that contain choices."""

import random
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from math import prod
from pathlib import Path
from typing import Any

from archsearch.errors import InputError
from archsearch.space.architecture import BACKBONE_FAMILY_KEYS, Architecture, Constraints
from archsearch.space.choices import (
    Choice,
    Label,
    constrain_tree,
    count_combinations,
    get_label,
    iterate_choices,
    keep_largest_options,
    parse_tree,
    resolve_choices,
)
from archsearch.space.families import DETECTOR_FILES, FamilyName, is_detector_family
from archsearch.space.network import Network
from archsearch.utils.builtin_files import BuiltinKind, list_accepted_names, resolve_file
from archsearch.utils.documents import read_yaml, validate_model

_DETECTOR_SIDE = 416  # pixels; of a pretrained detector whose file has not been read


@dataclass(frozen=True, eq=False)
class SearchSpace:
    root: dict[str, Any]  # the tree that `parse_tree` returns
    source: str  # the file name, for error messages
    networks: Mapping[FamilyName, Network] = field(default_factory=dict)  # of its pretrained detectors, once imported

    @cached_property
    def choices(self) -> tuple[Choice, ...]:
        return tuple(iterate_choices(self.root))

    @property
    def combination_count(self) -> int:
        """An upper bound on distinct networks: combinations that differ only in a truncated stage are identical."""
        return sum(count_combinations(self.select_family(family).root) for family in self.families)

    def build_architecture(self, select_label: Callable[[Choice], Label]) -> Architecture:
        architecture = validate_model(Architecture, resolve_choices(self.root, select_label), self.source)
        network = self.networks.get(architecture.family)
        return architecture.with_network(network, self.source) if network else architecture.canonicalize()

    def find_nearest(self, labels: Mapping[str, Label]) -> Architecture:
        """Build the architecture with `labels`, by choice name. A missing or invalid label selects the first option."""
        return self.build_architecture(
            lambda choice: labels[choice.name] if labels.get(choice.name) in choice.labels else choice.labels[0]
        )

    def sample_architecture(self, rng: random.Random) -> Architecture:
        return self.build_architecture(lambda choice: rng.choice(choice.labels))

    @cached_property
    def covering_architectures(self) -> tuple[Architecture, ...]:
        """Architectures that together include every option of every choice."""

        def select_label(target_name: str, target_label: Label, choice: Choice) -> Label:
            # Other choices select the branch that contains the target choice, or else their first option.
            branch_labels = (label for label in choice.labels if str(label) in target_name.split("/")[:-1])
            return target_label if choice.name == target_name else next(branch_labels, choice.labels[0])

        architectures = [
            self.build_architecture(partial(select_label, choice.name, label))
            for choice in self.choices
            for label in choice.labels
        ]
        return tuple(dict.fromkeys(architectures or [self.find_nearest({})]))

    @property
    def families(self) -> tuple[FamilyName, ...]:
        return tuple(dict.fromkeys(architecture.family for architecture in self.covering_architectures))

    @property
    def sizes(self) -> tuple[tuple[int, int], ...]:
        return tuple(sorted({architecture.size for architecture in self.covering_architectures}, key=prod))

    def constrain(self, constraints: Constraints) -> "SearchSpace | None":
        """Return the subspace that satisfies `constraints`, or None if it is empty."""
        root = self.root
        for path, value in constraints.items():
            if (root := constrain_tree(root, path.split("."), value)) is None:
                return None
        return replace(self, root=root)

    def select_family(self, family: FamilyName) -> "SearchSpace":
        """Return the family's subspace, without the keys that only the other kind of family has."""
        subspace = self.constrain({"backbone.family": family})
        assert subspace is not None, f"{self.source} has no backbone family {family}"
        unused_keys = BACKBONE_FAMILY_KEYS if is_detector_family(family) else ("detector",)
        return replace(subspace, root={key: node for key, node in subspace.root.items() if key not in unused_keys})

    def with_networks(self, networks: Mapping[FamilyName, Network]) -> "SearchSpace":
        """Return the space whose pretrained detectors are exactly the keys of `networks`. It must keep a family."""
        families = [family for family in self.families if family in networks or not is_detector_family(family)]
        families += [family for family in networks if family not in families]
        if tuple(families) == self.families:
            return replace(self, networks=networks)
        options = tuple({"family": family} | self._get_backbone_keys(family) for family in families)
        choice = Choice("backbone.family", "backbone.family", options)
        return replace(self, root=self.root | {"backbone": choice}, networks=networks)

    def _get_backbone_keys(self, family: FamilyName) -> dict[str, Any]:
        """Return the keys beside `family` in its branch of `backbone`."""
        node = self.select_family(family).root["backbone"] if family in self.families else {}
        branch = node.options[0] if isinstance(node, Choice) else node
        return {key: child for key, child in branch.items() if key != "family"}

    def get_labels(self, architecture: Architecture) -> dict[str, Label]:
        """Return the label of each option that `architecture` uses, by choice name."""
        labels: dict[str, Label] = {}

        def select_label(choice: Choice) -> Label:
            value = architecture.get_value(choice.path)
            # A list of identical items also matches the option that is this item.
            repeated_item = value[:1] if isinstance(value, list) and value.count(value[0]) == len(value) else []
            for label in (get_label(value), *repeated_item):
                if label in choice.labels:
                    return labels.setdefault(choice.name, label)
            return choice.labels[0]

        resolve_choices(self.root, select_label)
        return labels

    def contains(self, architecture: Architecture) -> bool:
        """Return whether `architecture` is in the space, ignoring its input size."""
        return (
            self.find_nearest(self.get_labels(architecture)).with_size(architecture.size) == architecture.canonicalize()
        )

    def with_full_backbones(self, stage_count: int | None = None) -> "SearchSpace":
        """Keep only the largest options in the first `stage_count` backbone stages (default: all stages)."""
        prefixes = (
            ["backbone.stages."] if stage_count is None else [f"backbone.stages.{i}." for i in range(stage_count)]
        )
        return replace(self, root=keep_largest_options(self.root, tuple(prefixes)))


def load_space(name: str | Path, kind: BuiltinKind = "search_spaces") -> SearchSpace:
    """Load a search space from a file, a built-in name or a bundle directory, and validate every option."""
    path = Path(name) / "architecture.yaml"
    if not path.is_file():
        path = resolve_file(kind, name)
    try:
        space = SearchSpace(parse_tree(read_yaml(path)), str(path))
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    _ = space.covering_architectures  # raises InputError for an invalid option
    return space


def load_architecture(name: str | Path) -> Architecture:
    space = load_space(name, "architectures")
    if space.combination_count > 1:
        raise InputError(
            f"{name}: is a search space, with choices such as {space.choices[0].path}; "
            "use `archsearch sample` to sample architectures from it"
        )
    return space.covering_architectures[0]


def load_builtin_architecture(name: str) -> Architecture:
    """Like `load_architecture`, but a built-in name takes precedence over a file or bundle with the same name."""
    if name in DETECTOR_FILES:
        return validate_model(Architecture, {"size": _DETECTOR_SIDE, "backbone": {"family": name}}, name)
    return load_architecture(list_accepted_names("architectures").get(name, name))

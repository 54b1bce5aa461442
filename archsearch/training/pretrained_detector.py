"""A pretrained detector as the initial weights of a training with other classes."""

from collections.abc import Sequence

import torch

from archsearch.importer.conversion import ImportedDetector
from archsearch.models.detector import Detector
from archsearch.space.architecture import Architecture, Backbone, DetectorOptions
from archsearch.space.families import ONNX_PREFIX
from archsearch.training.policy import Weights


def match_classes(classes: Sequence[str], source_classes: Sequence[str]) -> dict[int, int]:
    """Map indices of `classes` to those of `source_classes`, by name. An exact match outranks one in another case."""
    indices = {name.casefold(): index for index, name in enumerate(source_classes)}
    exact_indices = {name: index for index, name in enumerate(source_classes)}
    return {
        index: exact_indices.get(name, indices[name.casefold()])
        for index, name in enumerate(classes)
        if name.casefold() in indices
    }


def create_source_detector(imported: ImportedDetector) -> Detector:
    """Return the detector that computes the file's own outputs, in eval mode."""
    backbone, options = Backbone(family=f"{ONNX_PREFIX}source"), DetectorOptions(network=imported.network)
    detector = Detector(Architecture(size=(64, 64), backbone=backbone, detector=options), len(imported.classes))
    detector.load_state_dict({name: torch.from_numpy(array) for name, array in imported.weights.items()})
    return detector.eval()


def adapt_classes(imported: ImportedDetector, classes: Sequence[str], seed: int) -> Weights:
    """Return the weights for `classes`. `seed` initializes those that the file lacks."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        source = create_source_detector(imported)
        detector = Detector(source.architecture, len(classes))
    detector.transfer_weights(source, match_classes(classes, imported.classes))
    return detector.state_dict()

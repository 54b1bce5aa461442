"""A trained bundle or ONNX detector as the initial weights of a training whose classes may differ."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch

from archsearch.export.weights import load_detector
from archsearch.importer.conversion import ImportedDetector
from archsearch.importer.sources import load_model_source
from archsearch.inference.model import CARD_FILE
from archsearch.models.detector import Detector
from archsearch.models.supernet import Supernet
from archsearch.schemas.results import ModelCard
from archsearch.space.architecture import Architecture
from archsearch.training.pretrained_detector import create_source_detector, match_classes
from archsearch.utils.documents import read_json_model


@dataclass(frozen=True)
class InitialModel:
    path: Path  # a bundle or an ONNX file
    architecture: Architecture
    source_class_count: int
    class_map: dict[int, int]  # from the new class indices to the source's, for the names that both have
    class_count: int  # of the new dataset
    imported: ImportedDetector | None = None  # of an ONNX file

    @classmethod
    def from_path(cls, path: Path, classes: tuple[str, ...]) -> Self:
        architecture, imported = load_model_source(path)
        source_classes = imported.classes if imported else read_json_model(ModelCard, path / CARD_FILE).classes
        # Other classes have other boxes, so their anchors are fitted again.
        architecture = architecture if set(source_classes) == set(classes) else architecture.with_anchor_sizes(())
        class_map = match_classes(classes, source_classes)
        return cls(path, architecture, len(source_classes), class_map, len(classes), imported)

    def transfer_weights(self, detector: Detector) -> Detector:
        """Load the source's weights into `detector`, which has its layers and the new classes."""
        imported = self.imported
        source = create_source_detector(imported) if imported else load_detector(self.path, self.source_class_count)
        detector.transfer_weights(source, self.class_map)
        return detector

    def create_detector(self, seed: int) -> Detector:
        """Return the model with the new classes, on the CPU. `seed` initializes the classes that the source lacks."""
        supernet = Supernet([self.architecture], self.class_count, torch.device("cpu"), seed)
        return self.transfer_weights(supernet.extract_subnet(self.architecture))

"""Recognizing the labels that `predict --save` wrote, as long as nobody has corrected them."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from archsearch.data.dataset import Dataset, ImageRecord
from archsearch.utils.output_manifest import MODEL_LABELS_FILE

_TOLERANCE_PIXELS = 0.1  # the label files round their boxes


def _read_predictions(image_directory: str) -> dict[str, list[list[float | str]]]:
    """Return each image's rows by file name: a class name and an xyxy box."""
    path = Path(image_directory).parent.parent / MODEL_LABELS_FILE
    predictions = {}
    for line in path.read_bytes().splitlines() if path.is_file() else ():
        with suppress(ValueError, TypeError):  # a killed process leaves an incomplete line
            name, rows = json.loads(line)
            predictions[name] = rows
    return predictions


def mark_model_labelled(dataset: Dataset) -> Dataset:
    directories = {image.path.rpartition("/")[0] for image in dataset.images}
    predictions = {
        f"{directory}/{name}": rows for directory in directories for name, rows in _read_predictions(directory).items()
    }
    labels = {name: label for label, name in enumerate(dataset.classes)}

    def mark_image(image: ImageRecord) -> ImageRecord:
        if (rows := predictions.get(image.path)) is None:
            return image
        table = np.array([[labels.get(str(name), -1), *box] for name, *box in rows], float).reshape(-1, 5)
        return replace(image, is_model_labelled=image.has_boxes(table[:, 1:], table[:, 0], _TOLERANCE_PIXELS))

    return replace(dataset, images=tuple(map(mark_image, dataset.images))) if predictions else dataset

"""Loading datasets for a run: reading, class edits, splitting and merging."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from archsearch.data.dataset import Dataset, ProblemCounter, has_scorable_boxes
from archsearch.data.index_cache import read_cached_dataset
from archsearch.data.readers.model_labels import mark_model_labelled
from archsearch.data.splits.assignment import split_and_merge
from archsearch.data.splits.legacy_v1 import complete_v1_splits
from archsearch.data.splits.legacy_v2 import complete_v2_splits
from archsearch.data.splits.record import SplitRecord
from archsearch.errors import InputError
from archsearch.schemas.dataset import SPLIT_VERSION, ClassEdits, Split
from archsearch.utils.output_manifest import MODEL_LABELS_FILE

DataPaths = str | Path | Sequence[str | Path]


def list_paths(data: DataPaths) -> list[Path]:
    paths = [data] if isinstance(data, str | Path) else data
    if "" in paths:
        raise InputError('"" is not a path; write "." for the working directory')
    return [Path(path) for path in paths]


def read_datasets(data: DataPaths, edits: ClassEdits | None = None, *, is_strict: bool = True) -> list[Dataset]:
    """Return each dataset with its declared splits. All have the same classes: their union by name, after `edits`.

    is_strict: whether an edit of a class that no dataset has is an error.
    """
    datasets, edits = (
        [mark_model_labelled(read_cached_dataset(path)) for path in list_paths(data)],
        edits or ClassEdits(),
    )
    if not datasets:
        raise InputError("data: is empty; give a dataset's directory, its data.yaml or a COCO file")
    names = dict.fromkeys(name for dataset in datasets for name in dataset.classes)
    for name in (*edits.rename, *edits.drop) if is_strict else ():
        if name not in names:
            raise InputError(f'classes: "{name}" is not in {datasets[0].root}, which has {", ".join(names)}')
    new_names = {name: edits.rename.get(name, name) for name in names if name not in edits.drop}
    return unify_classes(datasets, new_names, tuple(dict.fromkeys(new_names.values())))


def unify_classes(datasets: Sequence[Dataset], new_names: dict[str, str], classes: tuple[str, ...]) -> list[Dataset]:
    """Relabel the datasets, and mark in each the classes that only others name. One without boxes is background."""
    named = [{new_names[name] for name in dataset.classes if name in new_names} for dataset in datasets]
    unified = []
    for dataset, own_names in zip(datasets, named, strict=True):
        missing = sorted(set().union(*named) - own_names) if has_scorable_boxes(dataset.images) else []
        dataset = relabel_dataset(dataset, new_names, classes)
        problems, unlabeled = ProblemCounter(dataset.problems), frozenset(map(classes.index, missing))
        for name in missing:
            problems.add("classes that a dataset does not label, ignored in its images", f"{name} in {dataset.root}")
        images = [replace(image, unlabeled_classes=unlabeled) if unlabeled else image for image in dataset.images]
        unified.append(replace(dataset, images=tuple(images), problems=problems.to_tuple()))
    return unified


def relabel_dataset(dataset: Dataset, new_names: dict[str, str], classes: tuple[str, ...]) -> Dataset:
    """Return the dataset with labels that index `classes`. Boxes of a class that `new_names` lacks are left out."""
    label_map = np.array(
        [classes.index(new_names[name]) if name in new_names else -1 for name in dataset.classes], np.int32
    )
    if (label_map == np.arange(len(label_map))).all():
        return replace(dataset, classes=classes)
    problems, images = ProblemCounter(dataset.problems), []
    for image in dataset.images:
        labels = label_map[image.labels]
        problems.add("boxes of dropped classes, left out", image.path, int((labels < 0).sum()))
        images.append(replace(image, labels=labels).select_boxes(labels >= 0))
    return replace(dataset, classes=classes, images=tuple(images), problems=problems.to_tuple())


def split_datasets(datasets: Sequence[Dataset], record: SplitRecord | None, split_version: int) -> Dataset:
    """record: what the initial model and the teacher have seen. split_version: that with which a run began."""
    if split_version == SPLIT_VERSION:
        return split_and_merge(datasets, record)
    if split_version == 1 and not datasets[1:]:
        return complete_v1_splits(datasets[0])
    return complete_v2_splits(datasets, record or SplitRecord())


def load_dataset(data: DataPaths, edits: ClassEdits | None = None) -> Dataset:
    return split_and_merge(read_datasets(data, edits))


def require_boxes(dataset: Dataset, record: SplitRecord | None = None) -> None:
    """Raise InputError unless train and val have boxes. `record` is the one that `dataset` was split with."""
    split: Split
    for split in ("train", "val"):
        if has_scorable_boxes(dataset.get_split(split)):
            continue
        remedy = "`archsearch data check` shows what was read"
        if split == "val" and any(image.is_model_labelled for image in dataset.images):
            remedy = f"correct some of its model-labelled boxes, or delete {MODEL_LABELS_FILE} if all are right"
        elif split == "val" and record and "train" in record.find_splits(dataset.images).values():
            remedy = "the initial model or the teacher was trained on every validation image; add new ones"
        raise InputError(f"{dataset.root}: its {split} split has no boxes; {remedy}")

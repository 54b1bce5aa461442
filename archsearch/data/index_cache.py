"""An on-disk cache of parsed datasets. A change to any file of a dataset invalidates its entry."""

import json
import os
from pathlib import Path

import numpy as np
import safetensors.numpy

from archsearch.data.dataset import Dataset, ImageRecord
from archsearch.data.readers.file_index import FileIndex
from archsearch.data.readers.reader import get_dataset_root, read_dataset
from archsearch.data.splits.sequences import Frame
from archsearch.schemas.dataset import Problem
from archsearch.utils.documents import compute_fingerprint
from archsearch.utils.filesystem import get_cache_directory, write_file
from archsearch.version import __version__

_FORMAT_VERSION = 4
_MAX_INDEX_FILES = 32
_BOX_FIELDS = ("boxes", "labels", "kinds")


def read_cached_dataset(path: Path) -> Dataset:
    path = Path(os.path.abspath(path.expanduser()))  # noqa: PTH100 (labels may refer to unresolved symlinks)
    root = get_dataset_root(path)
    cache_path = get_cache_directory() / f"index-{compute_fingerprint(_FORMAT_VERSION, __version__, path)}.safetensors"
    if cache_path.is_file() and (dataset := _load_index(cache_path, root)):
        return dataset
    file_index = FileIndex(root)
    fingerprint = file_index.compute_fingerprint()  # before reading, so that a concurrent write invalidates the entry
    dataset = read_dataset(path, file_index)
    if dataset.images:
        _save_index(
            cache_path,
            dataset,
            file_index,
            fingerprint if len(file_index.directories) == 1 else file_index.compute_fingerprint(),
        )
    return dataset


def _save_index(cache_path: Path, dataset: Dataset, file_index: FileIndex, fingerprint: str) -> None:
    header = {
        "directories": [str(directory) for directory in file_index.directories],
        "fingerprint": fingerprint,
        "format": dataset.format,
        "classes": dataset.classes,
        "problems": [dict(problem) for problem in dataset.problems],
        "images": [
            (image.path, *image.size, len(image.boxes), image.split, image.checksum, *image.frame, *image.hashes)
            for image in dataset.images
        ],
    }
    arrays = {name: np.concatenate([getattr(image, name) for image in dataset.images]) for name in _BOX_FIELDS}
    write_file(
        cache_path, safetensors.numpy.save(arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    )
    for stale_path in sorted(cache_path.parent.glob("index-*"), key=os.path.getmtime)[:-_MAX_INDEX_FILES]:
        stale_path.unlink(missing_ok=True)


def _load_index(cache_path: Path, root: Path) -> Dataset | None:
    try:
        arrays = safetensors.numpy.load(cache_path.read_bytes())
    except safetensors.SafetensorError:
        return None
    header = json.loads(arrays["header"].tobytes())
    if FileIndex(*map(Path, header["directories"])).compute_fingerprint() != header["fingerprint"]:
        return None
    images, start = [], 0
    boxes, labels, kinds = (arrays[name] for name in _BOX_FIELDS)
    for path, height, width, box_count, split, checksum, directory, prefix, number, *hashes in header["images"]:
        rows = slice(start, start := start + box_count)
        identity = (hashes[0], checksum, tuple(hashes[1:]), Frame(directory, prefix, number))
        images.append(ImageRecord(path, (height, width), boxes[rows], labels[rows], kinds[rows], split, *identity))
    problems = tuple(Problem(**problem) for problem in header["problems"])
    return Dataset(root, header["format"], tuple(header["classes"]), tuple(images), problems)

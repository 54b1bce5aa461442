"""`data check` and `data frames`."""

import csv
import io
import os
from collections.abc import Sequence
from pathlib import Path

from archsearch.api.arguments import validate_arguments
from archsearch.data.aspect_ratio import match_aspect_ratios
from archsearch.data.contact_sheet import draw_contact_sheet
from archsearch.data.dataset import Dataset
from archsearch.data.loader import DataPaths, load_dataset
from archsearch.data.statistics import check_dataset
from archsearch.errors import InputError
from archsearch.inference.images import parse_path
from archsearch.schemas.dataset import CheckedData, ExtractedFrames
from archsearch.space.search_space import load_space
from archsearch.utils.documents import compute_fingerprint
from archsearch.utils.filesystem import (
    create_directory,
    escape_path,
    get_cache_directory,
    require_empty_directory,
    write_file,
)
from archsearch.utils.units import parse_duration


def check_data(
    path: DataPaths,
    *,
    space: str | Path = "underwater",
    sheet: str | Path | None = None,
    splits: str | Path | None = None,
) -> CheckedData:
    """Count a dataset's images, boxes and problems, and measure its boxes at the input sizes of `space`.

    The contact sheet is written to `sheet`, or to the cache directory. `splits` is a new CSV file for each
    image's split.
    """
    sizes, dataset = load_space(space).sizes, load_dataset(path)
    default_name = f"sheet-{compute_fingerprint(dataset.root, dataset.other_roots)}.jpg"
    sheet_path = Path(sheet).expanduser() if sheet else get_cache_directory() / default_name
    if sheet and (sheet_path.exists() or sheet_path.suffix.lower() not in (".jpg", ".jpeg")):
        raise InputError(f"{sheet_path}: the contact sheet needs a new file whose name ends in .jpg")
    if splits_path := Path(splits).expanduser() if splits else None:
        if os.path.lexists(splits_path) or splits_path.suffix.lower() != ".csv":
            raise InputError(f"{splits_path}: the table of splits needs a new file whose name ends in .csv")
        create_directory(splits_path.parent)
        write_file(splits_path, _format_splits(dataset))
    create_directory(sheet_path.parent)
    write_file(sheet_path, draw_contact_sheet(dataset))
    return CheckedData(
        **dict(check_dataset(dataset, match_aspect_ratios(sizes, dataset.images))), contact_sheet=sheet_path
    )


def _format_splits(dataset: Dataset) -> str:
    """The paths are absolute, so a spreadsheet takes none for a formula."""
    rows = sorted([*((image.path, image.split) for image in dataset.images), *dataset.omitted_files])
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(
        [("path", "split"), *((escape_path(path), split or "excluded") for path, split in rows)]
    )
    return text.getvalue()


def extract_frames(
    videos: str | Path | Sequence[str | Path], *, out: str | Path, interval: str = "2s"
) -> ExtractedFrames:
    """Write a frame for every `interval` of each video into the new directory `out`, for labeling.

    `videos` is a file, a directory, a glob or a list of those.
    """
    from archsearch.data.frame_extraction import write_frames  # it imports onnxruntime
    from archsearch.inference.sources import FileSource, resolve_source

    seconds = parse_duration(validate_arguments(interval=interval).interval or "")
    require_empty_directory(output_directory := parse_path(out, "out", "the path of a directory"))
    if not isinstance(source := resolve_source(videos, 0), FileSource):
        raise InputError("videos: must be files; `archsearch predict --save` takes the frames of a camera or a stream")
    return ExtractedFrames(frames=write_frames(source, seconds, output_directory), skipped=source.skipped)

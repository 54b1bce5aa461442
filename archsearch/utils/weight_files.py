"""Finding pretrained weights on disk, by their published file name."""

import os
from pathlib import Path

from archsearch.errors import InputError

WEIGHTS_VARIABLE = "ARCHSEARCH_WEIGHTS"


def find_weights_file(file_name: str, directory: Path | None) -> Path | None:
    """Return the file in `directory`, or else in that of ARCHSEARCH_WEIGHTS, or None if neither has it."""
    configured = os.environ.get(WEIGHTS_VARIABLE)
    if configured and not Path(configured).expanduser().is_dir():
        raise InputError(f"{WEIGHTS_VARIABLE}: {configured} is not a directory; correct it, or unset it")
    paths = (Path(each).expanduser() / file_name for each in (directory, configured) if each)
    return next(filter(Path.is_file, paths), None)

"""trials.csv. Cells contain only numbers and schema values, never user text, so they need no formula escaping."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from archsearch.errors import InputError
from archsearch.utils import limits
from archsearch.utils.documents import read_text
from archsearch.utils.filesystem import write_file

TRIALS_FILE = "trials.csv"
_BOOLEAN_LABELS = {"true": "on", "false": "off"}
# Spreadsheets change the letter case of booleans.
_PARSERS: dict[Any, Callable[[str], Any]] = {
    int: int,
    float: float,
    str: str,
    bool: lambda cell: cell.lower() == "true",
}


@dataclass(frozen=True)
class TrialRow:
    trial: int
    family: str
    round: int
    map50: float
    map50_95: float
    latency_ms: float
    latency_upper_ms: float
    parameters: int
    macs: int
    pareto: bool  # whether it is on the Pareto front of all trials that were scored in its rung
    latest: bool  # whether it was scored on its family's latest supernet checkpoint
    baseline: bool
    choices: dict[str, str]  # by path, `size` first; only those that the architecture has
    rung: int = 0  # the highest in which it was scored, which gave its mAP; 0 is shared weights alone
    train_seconds: float = 0  # up to that score, without the supernet's training


def write_trials(directory: Path, rows: Sequence[Mapping[str, Any]]) -> None:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    write_file(directory / TRIALS_FILE, text.getvalue())


def read_trials(directory: Path) -> list[TrialRow]:
    path = directory / TRIALS_FILE
    reader = csv.DictReader(io.StringIO(read_text(path, limits.MAX_LIST_BYTES), newline=""))
    with suppress(KeyError, ValueError, TypeError, AttributeError, csv.Error):
        if rows := [_parse_row(cells) for cells in reader]:
            return rows
    raise InputError(f"{path}: line {reader.line_num}: is not a valid trial; restore the file that archsearch wrote")


def _parse_row(cells: Mapping[str, str]) -> TrialRow:
    choice_paths = list(cells)[list(cells).index("size") :]
    return TrialRow(
        **{
            field.name: _PARSERS[field.type](cells[field.name])
            for field in fields(TrialRow)
            if field.type in _PARSERS and field.name in cells  # 0.4.0 and earlier wrote no columns that have a default
        },
        choices={path: _BOOLEAN_LABELS.get(cells[path].lower(), cells[path]) for path in choice_paths if cells[path]},
    )

"""Terminal output. Text is never parsed as markup, and its control characters are escaped."""

import json
import shlex
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text
from typer import Exit

if TYPE_CHECKING:
    from archsearch.schemas.results import ModelCard, Summary

_PIPED_WIDTH = 200  # columns


def escape_unprintable(text: object) -> str:
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in str(text))


def create_console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr)
    return console if console.is_terminal else Console(stderr=stderr, width=_PIPED_WIDTH)


def print_line(text: str = "", style: str = "", console: Console | None = None) -> None:
    (console or create_console()).print(Text(escape_unprintable(text), style), soft_wrap=True)


def print_notes(notes: Iterable[str], console: Console | None = None) -> None:
    for note in notes:
        print_line(f"Note: {note}", "yellow", console)


def print_command(*arguments: object) -> None:
    print_line(f"  {shlex.join(map(str, arguments))}", "cyan")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column is aligned left, for names, and the others right, for numbers."""
    columns = (
        Column(Text(heading), justify="right" if index else "left", overflow="fold")
        for index, heading in enumerate(headings)
    )
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for row in rows:
        table.add_row(*(Text(escape_unprintable(cell)) for cell in row))
    create_console().print(table)


def print_result[**P](as_json: bool, view: Callable[P, None], *arguments: P.args, **keywords: P.kwargs) -> None:
    """Call `view` with `arguments`; or with `as_json`, print the first of them, a pydantic model or a dict."""
    if as_json:
        print(json.dumps(arguments[0], indent=2, default=lambda model: model.model_dump(mode="json")))
    else:
        view(*arguments, **keywords)


def exit_if_failed(results: Iterable["ModelCard | Summary"]) -> None:
    """Exit with status 1 if a model must not be deployed, so that a script does not go on to deploy it."""
    if any(result.status == "failed" for result in results):
        raise Exit(1)

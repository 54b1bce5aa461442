"""Arguments and options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from archsearch.cli.progress import ConsoleWatcher

# For options whose type or default depends on the command.
DATA = Option(metavar="PATH", help="A dataset's directory, data.yaml or COCO file. Several are merged.")
SEED = Option(metavar="N", help="The random seed.")

Architecture = Annotated[
    str, Argument(metavar="ARCH", help="A built-in name, an ONNX or YAML file, a bundle or a run.")
]
Confidence = Annotated[float | None, Option(metavar="0..1", help="The threshold. [default: the model's best F1]")]
Device = Annotated[
    str | None, Option(metavar="cpu|cuda[:N]|mps", help="The training device. [default: cuda, if available]")
]
Model = Annotated[Path, Argument(help="A bundle, its model file, or a run directory, which means its best model.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and nothing else.")]
OutputDirectory = Annotated[Path, Option("--out", metavar="DIR", help="A new or empty directory.")]
Profile = Annotated[str | None, Option(metavar="P", help="The device's profile: a file or a built-in name.")]
Size = Annotated[str | None, Option(metavar="N|HxW", help="The input size. [default: the architecture's]")]
Teacher = Annotated[
    str | None,
    Option(metavar="auto|none|MODEL", help="The model to distill from. [default: auto, a ViT where it pays]"),
]
Unlabeled = Annotated[
    list[str] | None, Option(metavar="PATH", help="Images or videos for the teacher to label. May be repeated.")
]
Tile = Annotated[bool, Option("--tile", help="Run large images in overlapping tiles, for small objects.")]
TileSize = Annotated[
    int | None, Option(metavar="PIXELS", help="A tile's longer side; implies --tile. [default: the input size]")
]


def drop_unset(**options: Any) -> dict[str, Any]:
    """Omit options that are None, so that the defaults of the recipe or the API apply."""
    return {key: value for key, value in options.items() if value is not None}


def create_watcher(as_json: bool) -> "ConsoleWatcher":
    """With --json, progress goes to stderr."""
    from archsearch.cli.progress import ConsoleWatcher  # it imports pydantic

    return ConsoleWatcher(stderr=as_json)

"""The built-in recipes, search spaces, architectures, pretrained detectors and hardware profiles."""

from pathlib import Path
from typing import Literal

from archsearch.errors import InputError

BuiltinKind = Literal["recipes", "search_spaces", "architectures", "detectors", "hardware_profiles"]

_PACKAGE_DIRECTORY = Path(__file__).parent.parent
# The directories are inside the package in a wheel, and next to it in a source checkout.
_BUILTIN_DIRECTORY = (
    _PACKAGE_DIRECTORY / "builtin" if (_PACKAGE_DIRECTORY / "builtin").is_dir() else _PACKAGE_DIRECTORY.parent
)


def list_builtin_files(kind: BuiltinKind) -> dict[str, Path]:
    directory = _BUILTIN_DIRECTORY / ("search_spaces/reference" if kind == "architectures" else kind)
    return {path.stem: path for path in sorted(directory.glob("*.yaml"))}


def list_accepted_names(kind: BuiltinKind) -> dict[str, Path]:
    """Return paths by name. Search spaces and architectures are interchangeable; `kind` wins if both have a name."""
    fallback_kinds: dict[BuiltinKind, BuiltinKind] = {
        "search_spaces": "architectures",
        "architectures": "search_spaces",
    }
    return list_builtin_files(fallback_kinds.get(kind, kind)) | list_builtin_files(kind)


def resolve_file(kind: BuiltinKind, name: str | Path) -> Path:
    """Return `name` as a path if that file exists, or else the path of the built-in file with that name."""
    if (path := Path(name).expanduser()).is_file():
        return path
    if str(name) in (paths := list_accepted_names(kind)):
        return paths[str(name)]
    names = sorted([*paths, *(list_builtin_files("detectors") if kind == "architectures" else ())])
    raise InputError(f"{name}: no such file; the built-in {kind.replace('_', ' ')} are {', '.join(names)}")

"""An output directory with a manifest of the files written to it, so that a later command replaces only those."""

import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from archsearch.errors import InputError
from archsearch.utils.filesystem import ensure_writable_directory, require_empty_directory

MANIFEST_FILE = ".manifest.jsonl"  # a line is [relative path, signature]; the last line of a path applies
# In a saved dataset. A line is [image file name, [[class name, left, top, right, bottom], ...]].
MODEL_LABELS_FILE = "model_labels.jsonl"
_PARTIAL_FILE = ".output.partial"
_REMOVABLE_NAMES = (MANIFEST_FILE, _PARTIAL_FILE, ".DS_Store", "Thumbs.db")


def _get_signature(path: Path) -> str:
    status = path.lstat()
    return f"{status.st_size} {status.st_mtime_ns}"


def _list_own_files(directory: Path) -> Iterator[Path]:
    """Yield every file below `directory`, or raise InputError at one that differs from the manifest."""
    try:
        with (directory / MANIFEST_FILE).open("rb") as manifest:  # a full disk leaves an incomplete last line
            signatures = dict(json.loads(line) for line in manifest if line.endswith(b"\n"))
    except (OSError, ValueError, TypeError):
        raise InputError(
            f"{directory}: has no valid {MANIFEST_FILE} of an earlier predict, so --overwrite does not replace it; "
            "choose another --out"
        ) from None
    for parent, _, file_names in directory.walk():  # a symbolic link counts as a file
        for path in (parent / name for name in file_names):
            name, own_signatures = (
                path.relative_to(directory).as_posix(),
                (_get_signature(path), path.lstat().st_mtime_ns),
            )
            if path.name not in _REMOVABLE_NAMES and signatures.get(name) not in own_signatures:
                reason = "was modified after predict wrote it" if name in signatures else "was not written by predict"
                raise InputError(f"{path}: {reason}, so --overwrite does not remove it; move it, or change --out")
            yield path


class OutputDirectory:
    """Nothing on disk changes until `create`. With `overwrite`, `path` may hold an unmodified earlier output."""

    def __init__(self, path: Path, overwrite: bool, source_files: Iterable[str]) -> None:
        self.path, self._is_replaced = path, overwrite and path.is_dir() and any(path.iterdir())
        self._growing_files: dict[Path, int] = {}  # the modification time that signs each, in nanoseconds
        if not self._is_replaced:
            if (path / MANIFEST_FILE).is_file():
                raise InputError(f"{path}: already exists and has an earlier output; add --overwrite, or change --out")
            require_empty_directory(path)
            return
        real_path = path.resolve()
        for file in source_files:
            if Path(os.path.realpath(file)).is_relative_to(real_path):
                raise InputError(f"{file}: is a source, and --overwrite would remove it; choose another --out")
        for _ in _list_own_files(path):
            pass

    def create(self) -> None:
        try:
            ensure_writable_directory(self.path)
        except OSError as error:
            raise InputError(f"{self.path}: cannot create or write to this directory: {error.strerror}") from None
        if self._is_replaced:
            for path in sorted(_list_own_files(self.path), key=lambda path: path.name == MANIFEST_FILE):
                path.unlink()
            for parent, directory_names, _ in self.path.walk(top_down=False):
                for name in directory_names:
                    with suppress(OSError):
                        (parent / name).rmdir()

    def _append_entry(self, path: Path, signature: str | int) -> None:
        with (self.path / MANIFEST_FILE).open("a") as manifest:
            manifest.write(json.dumps([path.relative_to(self.path).as_posix(), signature]) + "\n")

    @contextmanager
    def create_file(self, path: Path) -> Iterator[BinaryIO]:
        """Yield a temporary file, which replaces `path` once it is complete and in the manifest."""
        partial_path = self.path / _PARTIAL_FILE
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with partial_path.open("wb") as file:
                yield file
            if path in self._growing_files:
                os.utime(partial_path, ns=(self._growing_files[path],) * 2)
            self._append_entry(path, self._growing_files.get(path) or _get_signature(partial_path))
            partial_path.replace(path)
        except OSError as error:  # the error of a failed write has no file name
            raise OSError(error.errno, error.strerror, error.filename or str(path)) from None
        finally:
            partial_path.unlink(missing_ok=True)

    def write_file(self, path: Path, content: str | bytes) -> None:
        with self.create_file(path) as file:
            file.write(content.encode() if isinstance(content, str) else content)

    @contextmanager
    def open_growing_file(self, path: Path, content: bytes = b"") -> Iterator[Path]:
        """Create `path`, which the block extends. It must call `sign_growing_files` after each write.

        Until the block exits, the file's signature is a past modification time, which any later edit changes.
        """
        self._growing_files[path] = (int(time.time()) // 2 - 1) * 2 * 10**9  # FAT stores even seconds
        try:
            self.write_file(path, content)
            yield path
        finally:
            with suppress(OSError):  # a full disk is reported by the write that failed
                self.sign_growing_files()
                self._append_entry(path, _get_signature(path))
            del self._growing_files[path]

    def sign_growing_files(self) -> None:
        for path, time_ns in self._growing_files.items():
            os.utime(path, ns=(time_ns, time_ns))

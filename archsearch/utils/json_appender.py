"""A JSON file that grows at its end, and is valid after a kill or a full disk at any moment."""

from typing import BinaryIO


class JsonAppender:
    """`file` is unbuffered, and ends with `footer`, which closes its last array."""

    def __init__(self, file: BinaryIO, footer: bytes) -> None:
        self._file, self._footer = file, footer
        self._size = file.seek(0, 2)
        self._offset = self._size - len(footer)

    def reserve_space(self, byte_count: int) -> None:
        """Extend the file by whitespace, so that no later write of `byte_count` can fail halfway."""
        self._file.seek(self._size)
        while (missing_count := self._offset + byte_count + len(self._footer) - self._size) > 0:
            self._size += self._file.write(b" " * missing_count)

    def append_text(self, text: bytes, footer: bytes | None = None) -> None:
        """Insert `text` before the footer, which a `footer` of at least the same length replaces."""
        self._footer = footer or self._footer
        self.reserve_space(len(text))
        self._file.seek(self._offset)
        self._file.write(text + self._footer)
        self._offset += len(text)

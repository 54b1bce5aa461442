"""The YAML file that describes a pretrained detector."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from archsearch.utils.documents import FrozenModel, read_lines, read_yaml, validate_model


class Normalization(FrozenModel):
    """The file's input is `(pixel - mean) / std`, for pixels from 0 to 255, in the order of `channels`."""

    channels: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, float, float] = (0, 0, 0)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (255, 255, 255)


class DetectorEntry(FrozenModel):
    file: Annotated[str, Field(pattern=r"^[^/\\]+\.onnx$")]  # its published name
    urls: tuple[Annotated[str, Field(pattern=r"^https?://")], ...] = ()  # tried in order
    sha256: Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
    normalization: Normalization
    classes: Literal["coco"] | tuple[str, ...] = ()  # by default, the names in the file's metadata
    license: str

    @property
    def class_names(self) -> tuple[str, ...]:
        if self.classes == "coco":
            return tuple(read_lines(Path(__file__).with_name("coco_classes.txt")))
        return self.classes

    def describes(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256


def load_entry(path: Path) -> DetectorEntry:
    return validate_model(DetectorEntry, read_yaml(path, as_text=True), path)

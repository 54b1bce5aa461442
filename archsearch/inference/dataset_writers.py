"""Writing frames and their detections as a model-labelled dataset that CVAT and Label Studio import."""

import io
import json
import re
import shutil
from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress
from itertools import chain, count
from pathlib import Path

import cv2
import numpy as np
import yaml
from PIL import ExifTags, Image

from archsearch.inference.detections import Detections, to_xywh
from archsearch.inference.drawing import is_generated_image
from archsearch.inference.model import Model
from archsearch.inference.sources import Frame
from archsearch.utils.json_appender import JsonAppender
from archsearch.utils.output_manifest import MODEL_LABELS_FILE, OutputDirectory

DATASET_DIRECTORY = "dataset"
Boxes = list[tuple[int, float, np.ndarray]]  # the label, score and xywh box of each detection
_COCO_FILE, _COPY_BYTES = "annotations/instances_default.json", 1 << 20
_JPEG_START = b"\xff\xd8"
_RESERVED_STEMS = ("classes", "_classes", "labels")  # with ".txt", readers take these for lists of class names
_MAX_STEM_BYTES = 200
_README = """# Model-labelled dataset

{notice}

To import it:

- CVAT: zip the content of this directory, and import it in the format "{writer.cvat_format}".
- Label Studio: run `label-studio-converter import {writer.converter_arguments} -o tasks.json`,
  and follow its instructions.
- archsearch: give this directory to `--data`. An image is never scored while its labels equal those in
  {model_labels_file}. Delete that file once you have checked every image.
"""


def _is_upright_jpeg(content: bytes) -> bool:
    with suppress(OSError, ValueError, SyntaxError), Image.open(io.BytesIO(content), formats=["JPEG"]) as image:
        return image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    return False


def allocate_image_path(directory: Path, frame: Frame) -> Path:
    """Return a path with a unique stem, without subdirectories, which Label Studio's converter does not list."""
    suffix = ".jpg" if frame.index is not None or frame.content.startswith(_JPEG_START) else ".png"
    stem = re.sub(r"^\.|[/\\\x00-\x1f\ud800-\udfff]", "_", frame.name.with_suffix("").as_posix())
    stem = stem.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    stem += "" if frame.index is None else f"_{frame.index:06}"
    return next(
        directory / f"{candidate}{suffix}"
        for candidate in chain([stem], (f"{stem}-{number}" for number in count(2)))
        if candidate.lower() not in _RESERVED_STEMS
        and not any((directory / f"{candidate}{other}").exists() for other in (".jpg", ".png"))
    )


def encode_frame(frame: Frame, suffix: str) -> bytes:
    """An upright JPEG file is copied. Others are encoded as a model sees them: tools differ on EXIF and bit depth."""
    if _is_upright_jpeg(frame.content) and not is_generated_image(frame.content):
        return frame.content
    return cv2.imencode(suffix, cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR))[1].tobytes()


def _list_boxes(detections: Detections) -> Boxes:
    """Return the detections that have an area after clipping to the image."""
    rows = zip(detections.labels.tolist(), detections.scores.tolist(), to_xywh(detections.boxes).round(2), strict=True)
    return [(label, score, box) for label, score, box in rows if box[2:].min() > 0]


class DatasetWriter(ExitStack, ABC):
    """The dataset is valid after every write. Exiting closes its files."""

    image_directory: str
    cvat_format: str
    converter_arguments: str

    def __init__(self, output: OutputDirectory, model: Model) -> None:
        super().__init__()
        self._output, self._root, self._classes = output, output.path / DATASET_DIRECTORY, model.classes
        self._notice = (
            f"These labels are model-labelled: `archsearch predict` wrote them at confidence {model.confidence:g}. "
            "Correct them before training or scoring."
        )
        readme = _README.format(notice=self._notice, writer=self, model_labels_file=MODEL_LABELS_FILE)
        output.write_file(self._root / "README.md", readme)
        self._model_labels_path = self.enter_context(output.open_growing_file(self._root / MODEL_LABELS_FILE))

    def write_frame(self, frame: Frame, detections: Detections) -> None:
        path, boxes = allocate_image_path(self._root / self.image_directory, frame), _list_boxes(detections)
        rows = [[self._classes[label], *box[:2], *(box[:2] + box[2:]).round(2)] for label, _, box in boxes]
        with self._model_labels_path.open("a") as file:
            print(json.dumps([path.name, rows], default=float), file=file)
        self._output.sign_growing_files()
        self._write_sample(path, frame, boxes)

    @abstractmethod
    def _write_sample(self, image_path: Path, frame: Frame, boxes: Boxes) -> None: ...


class YoloWriter(DatasetWriter):
    """CVAT needs a split's name in each path; Label Studio needs images/, labels/ and classes.txt in one directory."""

    image_directory, cvat_format = "train/images", "Ultralytics YOLO Detection"
    converter_arguments = "yolo -i train --image-ext .jpg,.png"

    def __init__(self, output: OutputDirectory, model: Model) -> None:
        super().__init__(output, model)
        config = {"path": "./", "train": self.image_directory, "names": dict(enumerate(model.classes))}
        config_text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        output.write_file(self._root / "data.yaml", f"# {self._notice}\n{config_text}")
        names = "".join(f"{' '.join(name.splitlines())}\n" for name in model.classes)
        output.write_file(self._root / "train/classes.txt", names)

    def _write_sample(self, image_path: Path, frame: Frame, boxes: Boxes) -> None:
        lines = []
        for label, _, box in boxes:
            values = np.hstack([box[:2] + box[2:] / 2, box[2:]]) / np.tile(frame.image.shape[1::-1], 2)
            lines.append(f"{label} {' '.join(f'{value:.6f}' for value in values)}\n")
        # The labels are first, because an image without any would be read as background.
        self._output.write_file(self._root / f"train/labels/{image_path.stem}.txt", "".join(lines))
        self._output.write_file(image_path, encode_frame(frame, image_path.suffix))


class CocoWriter(DatasetWriter):
    """Images fill whitespace that is reserved before the annotations, which grow at the end of the file."""

    image_directory, cvat_format = "images/default", "COCO"
    converter_arguments = (
        "coco -i annotations/instances_default.json --image-root-url '/data/local-files/?d=images/default'"
    )
    _FOOTER = b"\n]}\n"

    def __init__(self, output: OutputDirectory, model: Model) -> None:
        super().__init__(output, model)
        categories = [{"id": index, "name": name, "supercategory": ""} for index, name in enumerate(model.classes, 1)]
        document = {"info": {"description": self._notice}, "licenses": [], "categories": categories}
        header = f'{json.dumps(document).removesuffix("}")}, "images": ['.encode()
        content = header + b'\n], "annotations": [' + self._FOOTER
        self._path = self.enter_context(output.open_growing_file(self._root / _COCO_FILE, content))
        self._gap_start = self._gap_end = len(header)
        self._image_ids, self._annotation_ids = count(1), count(1)

    def _enlarge_gap(self, byte_count: int) -> None:
        with self._path.open("rb") as source, self._output.create_file(self._path) as file:
            for start in range(0, self._gap_end, _COPY_BYTES):
                file.write(source.read(min(_COPY_BYTES, self._gap_end - start)))
            file.write(b" " * byte_count)
            shutil.copyfileobj(source, file)
        self._gap_end += byte_count

    def _write_sample(self, image_path: Path, frame: Frame, boxes: Boxes) -> None:
        def format_item(item_id: int, **fields: object) -> bytes:
            return f"{',' if item_id > 1 else ''}\n{json.dumps({'id': item_id} | fields)}".encode()

        (height, width), image_id, annotations = frame.image.shape[:2], next(self._image_ids), b""
        for label, score, box in boxes:
            fields = {"bbox": box.tolist(), "area": round(box[2] * box[3], 2), "iscrowd": 0, "score": round(score, 4)}
            fields["segmentation"] = []  # CVAT imports a box if this is empty
            annotations += format_item(next(self._annotation_ids), image_id=image_id, category_id=label + 1, **fields)
        image = format_item(image_id, file_name=image_path.name, width=width, height=height)
        self._output.write_file(image_path, encode_frame(frame, image_path.suffix))
        if self._gap_start + len(image) > self._gap_end:
            self._enlarge_gap(len(image) + self._gap_end // 2)
        with self._path.open("r+b", 0) as file:
            (appender := JsonAppender(file, self._FOOTER)).reserve_space(len(annotations))
            file.seek(self._gap_start)
            self._gap_start += file.write(image)
            appender.append_text(annotations)


DATASET_WRITERS: dict[str, type[DatasetWriter]] = {"yolo": YoloWriter, "coco": CocoWriter}

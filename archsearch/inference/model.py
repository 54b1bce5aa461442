"""Loading an exported detector, and running it in its runtime."""

import ast
import json
import os
import time
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, overload

import cv2
import numpy as np

from archsearch.errors import InputError
from archsearch.inference.detections import NMS_IOU, DetectionLimits, Detections, decode_detections
from archsearch.inference.engines import Engine, create_engine, create_onnxruntime_session, wrap_onnxruntime_session
from archsearch.inference.images import ImageInput, Letterbox, parse_image_input, parse_path, read_image
from archsearch.inference.options import (
    MAX_THREADS,
    MAX_TILE_SIDE,
    MIN_TILE_SIDE,
    Provider,
    require_runtime,
    resolve_labels,
    resolve_providers,
    validate_fraction,
    validate_integer,
)
from archsearch.inference.tiling import FRAGMENT_CONFIDENCE, TileGrid
from archsearch.utils import limits
from archsearch.utils.documents import read_bytes

ONNX_FILE, CARD_FILE = "model.onnx", "model.json"
DEFAULT_CONFIDENCE = 0.25
_CONVERTED_RUNTIMES = {".xml": "openvino", ".param": "ncnn"}  # by the model file's suffix; each has a .bin file too


class ModelContent(NamedTuple):
    files: list[bytes]  # the model file, and its weights file if it has one
    runtime: str = "onnxruntime"
    precision: str = "fp32"
    metadata: Mapping[str, str] = {}  # as in an ONNX file, for the formats that do not store it


def _load_engine(
    content: ModelContent, threads: int | None, providers: Mapping[str, dict[str, Any]]
) -> tuple[Engine, Mapping[str, str]]:
    """Return the engine and the model's metadata. `providers` has the options of each, in order of priority."""
    if content.runtime != "onnxruntime":
        if list(providers) != ["CPUExecutionProvider"]:
            raise InputError(f"providers: are onnxruntime's, and this model runs in {content.runtime}; omit them")
        require_runtime(content.runtime, [content.runtime])
        return create_engine(content.runtime, content.files, content.precision, threads), content.metadata
    session = create_onnxruntime_session(content.files[0], threads, list(providers.items()))
    if failed := [name for name in providers if name not in session.get_providers()]:  # onnxruntime only logs this
        raise InputError(
            f"providers: {', '.join(failed)} failed to initialize; check its options, driver and libraries"
        )
    return wrap_onnxruntime_session(session), session.get_modelmeta().custom_metadata_map


class Model:
    """A detector from `content`, or the bytes of an ONNX file, which errors call `source`.

    `load` describes the other parameters. Call it on an image to get `Detections`. A pickle contains the model's files
    and the options.
    """

    def __init__(
        self,
        content: bytes | ModelContent,
        source: object,
        *,
        threads: int | None = None,
        providers: str | Sequence[Provider] | None = None,
        confidence: float | None = None,
        iou: float | None = None,
        max_detections: int | None = None,
        classes: str | int | Iterable[str | int] | None = None,
        tile: bool | int = False,
    ) -> None:
        self._content = ModelContent([content]) if isinstance(content, bytes) else content
        self._source, self.runtime = str(source), self._content.runtime
        self.threads = None if threads is None else validate_integer("threads", threads, 1, MAX_THREADS)
        self.providers = resolve_providers("cpu" if providers is None else providers)
        try:
            self._engine, metadata = _load_engine(self._content, self.threads, self.providers)
            self.classes: tuple[str, ...] = tuple(ast.literal_eval(metadata["names"]).values())
            height, width = ast.literal_eval(metadata["imgsz"])
        except InputError:
            raise
        except Exception as error:  # the runtimes' errors have no common base
            kind = "an ONNX detector" if self.runtime == "onnxruntime" else f"a model for {self.runtime}"
            raise InputError(f"{source}: is not {kind} exported by archsearch ({error!s:.200})") from None
        self.size: tuple[int, int] = (height, width)
        self.stretch_contrast = metadata.get("high_bit_depth") == "stretch"  # absent in bundles of 0.3.0
        self.confidence = float(metadata.get("confidence", DEFAULT_CONFIDENCE))
        if confidence is not None:
            self.confidence = validate_fraction("confidence", confidence)
        self._is_end_to_end = metadata.get("end2end") == "True"  # ultralytics' models that need no NMS
        self.iou = (1.0 if self._is_end_to_end else NMS_IOU) if iou is None else validate_fraction("iou", iou)
        self.max_detections = None if max_detections is None else validate_integer("max_detections", max_detections, 1)
        self.selected_labels = None if classes is None else resolve_labels(classes, self.classes)
        self.tile_size: tuple[int, int] | None = None  # (height, width), in image pixels
        if tile is not False and tile is not None:
            scale = 1 if tile is True else validate_integer("tile", tile, MIN_TILE_SIDE, MAX_TILE_SIDE) / max(self.size)
            self.tile_size = (max(1, round(height * scale)), max(1, round(width * scale)))
        self.step_seconds = dict.fromkeys(("read", "letterbox", "network", "nms"), 0.0)  # cumulative

    def __repr__(self) -> str:
        return f"Model({self._source!r}, size={self.size}, classes={self.classes}, confidence={self.confidence})"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_engine"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._engine, _ = _load_engine(self._content, self.threads, resolve_providers(self.providers.items()))

    def run_network(self, images: np.ndarray) -> np.ndarray:
        """images: (1, 3, H, W), float32 RGB in [0, 1]. Returns (1, 4 + classes, N)."""
        output, class_count = self._engine(images), len(self.classes)
        if output.ndim == 3 and output.shape[1] == 4 + class_count and not self._is_end_to_end:
            return output
        if output.ndim == 3 and output.shape[2] == 6:
            return _convert_detection_rows(output[0], class_count)[None]
        raise InputError(
            f"{self._source}: its output has the shape {output.shape}, but a detector of {class_count} classes has "
            f"1×{4 + class_count}×N or 1×N×6; give a model that detects upright boxes"
        )

    @overload
    def __call__(
        self, image: ImageInput, confidence: float | None = None, limits: DetectionLimits | None = None
    ) -> Detections: ...
    @overload
    def __call__[T: ImageInput](
        self, image: list[T] | tuple[T, ...], confidence: float | None = None, limits: DetectionLimits | None = None
    ) -> list[Detections]: ...
    def __call__(
        self, image: Any, confidence: float | None = None, limits: DetectionLimits | None = None
    ) -> Detections | list[Detections]:
        """Detect objects in a path, a PIL image or an RGB uint8 array; or in each element of a list or tuple of them.

        `confidence` overrides the model's threshold. Evaluation passes `limits` to cap the number of detections; its
        results then have no reference to the image.
        """
        threshold = validate_fraction("confidence", self.confidence if confidence is None else confidence)
        if not isinstance(limits, DetectionLimits | None):
            raise InputError(
                f"limits: must be DetectionLimits, not {limits!r:.60}; pass iou and max_detections to load"
            )
        if isinstance(image, list | tuple):
            return [self._detect_input(element, threshold, limits) for element in image]
        return self._detect_input(image, threshold, limits)

    def _detect_input(self, image: object, confidence: float, limits: DetectionLimits | None) -> Detections:
        source = self._time_step("read", parse_image_input, image, self.stretch_contrast)
        if isinstance(source, Path):
            pixels = self._time_step("read", read_image, source, stretch_contrast=self.stretch_contrast)
            source = source.absolute()
        else:
            pixels = source
        max_detections = min(filter(None, [self.max_detections, limits.per_image if limits else None]), default=None)
        grid = TileGrid(pixels.shape[:2], self.tile_size) if self.tile_size else None
        if grid and len(views := grid.views) > 1:
            view_confidence, view_limit = min(confidence, FRAGMENT_CONFIDENCE), limits.per_image if limits else None
            view_detections = [
                self._detect_view(pixels[top:bottom, left:right], view_confidence, limits, view_limit)
                for left, top, right, bottom in views
            ]
            result = self._time_step(
                "nms", grid.merge_detections, view_detections, confidence, self.iou, max_detections
            )
        else:
            result = self._detect_view(pixels, confidence, limits, max_detections)
        return replace(
            result, classes=self.classes, image=None if limits else source, stretch_contrast=self.stretch_contrast
        )

    def _detect_view(
        self, image: np.ndarray, confidence: float, limits: DetectionLimits | None, max_detections: int | None
    ) -> Detections:
        letterbox = Letterbox(image.shape[:2], self.size)
        input_tensor = self._time_step("letterbox", lambda: to_input_tensor(letterbox.apply(image)))
        output = self._time_step("network", self.run_network, input_tensor)[0]
        if self.selected_labels is not None:  # before NMS, so that other classes do not count toward `max_detections`
            output = np.vstack(
                [output[:4], output[4:] * np.isin(range(len(self.classes)), self.selected_labels)[:, None]]
            )
        max_counts = (limits.max_candidates if limits else None, max_detections)
        return self._time_step("nms", decode_detections, output, letterbox, confidence, *max_counts, self.iou)

    def _time_step[**P, T](self, step: str, function: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        start_time = time.perf_counter()
        result = function(*arguments, **keywords)
        self.step_seconds[step] += time.perf_counter() - start_time
        return result


def _convert_detection_rows(rows: np.ndarray, class_count: int) -> np.ndarray:
    """Convert (N, 6), each an xyxy box, a score and a class index, to (4 + class_count, N)."""
    starts, ends, scores = rows[:, :2], rows[:, 2:4], rows[:, 4:5] * (rows[:, 5:] == np.arange(class_count))
    return np.hstack([(starts + ends) / 2, ends - starts, scores]).T


def to_input_tensor(image: np.ndarray) -> np.ndarray:
    """Convert (H, W, 3) uint8 to (1, 3, H, W) float32 in [0, 1]."""
    tensor = np.empty((1, 3, *image.shape[:2]), np.float32)
    for channel, plane in zip(cv2.split(image), tensor[0], strict=True):  # faster than numpy's strided access
        np.multiply(channel, np.float32(1 / 255), out=plane)
    return tensor


def get_model_path(model: str | os.PathLike[str]) -> Path:
    """Return the file to deploy of `model`: that file, a bundle, or a finished run's `best` or most accurate model."""
    path = parse_path(model, "model", "the path of a bundle, a run directory or a model file")
    if not path.is_dir():
        return path
    if (path / CARD_FILE).exists():
        return path / Path(str(_read_card(path).get("model_file", ONNX_FILE))).name
    if (path / ONNX_FILE).exists():
        return path / ONNX_FILE
    if (summary_path := path / "summary.json").exists():
        bundle = path / "models" / _select_finalist(summary_path)
        return get_model_path(bundle) if bundle.is_dir() else bundle / ONNX_FILE
    if (path / "state.json").exists() or (path / ".checkpoints").exists():
        raise InputError(f"{path}: has not finished, so it has no model yet; if it was interrupted, repeat its command")
    raise InputError(f"{path}: has no {ONNX_FILE} and no summary.json; give a bundle, a finished run or an ONNX file")


def _read_card(bundle: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(read_bytes(bundle / CARD_FILE, limits.MAX_LIST_BYTES)))
    except (ValueError, TypeError, RecursionError):
        raise InputError(f"{bundle / CARD_FILE}: is corrupt; restore it, or give the path of {ONNX_FILE}") from None


def read_model_content(path: Path) -> ModelContent:
    if not (runtime := _CONVERTED_RUNTIMES.get(path.suffix)):
        return ModelContent([read_bytes(path, limits.MAX_MODEL_BYTES)])
    files = [read_bytes(file, limits.MAX_MODEL_BYTES) for file in (path, path.with_suffix(".bin"))]
    card = _read_card(path.parent)
    if card.get("checksum") != compute_checksum(files):  # NCNN does not check its files, and would crash
        raise InputError(f"{path}: it or its .bin file is not the one that {CARD_FILE} describes; export it again")
    metadata = {"names": dict(enumerate(card["classes"])), "imgsz": card["size"]}
    metadata |= {key: card[key] for key in ("confidence", "high_bit_depth")}
    return ModelContent(files, runtime, card["precision"], {key: str(value) for key, value in metadata.items()})


def compute_checksum(files: Iterable[bytes]) -> str:
    return f"{zlib.crc32(b''.join(files)):08x}"


def _select_finalist(summary_path: Path) -> str:
    """Reads only the keys that it needs: the `Summary` schema is in a higher layer, and is slow to import."""
    try:
        cards = json.loads(read_bytes(summary_path, limits.MAX_LIST_BYTES))["models"]
        return max(cards.keys(), key=lambda name: (name == "best", cards[name]["val"]["map50_95"]))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{summary_path}: is corrupt, or is not a run's summary; give a bundle directory") from None


def load(
    model: str | os.PathLike[str],
    *,
    threads: int | None = None,
    providers: str | Sequence[Provider] | None = None,
    confidence: float | None = None,
    iou: float | None = None,
    max_detections: int | None = None,
    classes: str | int | Iterable[str | int] | None = None,
    tile: bool | int = False,
) -> Model:
    """Load a detector from a bundle, its model file, or a run directory, which means its `best`.

    A bundle runs in its own runtime, or in onnxruntime if that is TensorRT. By default it has one thread per core, on
    the CPU; `providers` are onnxruntime's. `confidence` defaults to the model's threshold, and the `iou` of NMS to 0.7.
    `classes` are the names or indices to keep. `tile` is True for tiles of the model's input size, or a tile's longer
    side in image pixels.
    """
    path = get_model_path(model)
    return Model(
        read_model_content(path),
        path,
        threads=threads,
        providers=providers,
        confidence=confidence,
        iou=iou,
        max_detections=max_detections,
        classes=classes,
        tile=tile,
    )

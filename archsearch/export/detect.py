"""Detect objects: python3 detect.py MODEL SOURCE...

MODEL is the file that model.json names as `model_file`, an ONNX file, or an engine that trtexec built; model.json must
be beside this file. SOURCE is an image, a video, a camera's index or a GStreamer pipeline. It needs Python 3.6
or newer, numpy, OpenCV and the model's runtime; JetPack includes all of them for an engine.
Prints a line of JSON for each image or frame. Boxes are left, top, right and bottom, in image pixels.
"""

import argparse
import contextlib
import ctypes
import json
import sys
from pathlib import Path
from typing import Any, Dict, Iterator, List, Optional, Tuple

import cv2
import numpy as np

from archsearch.inference.engines import Engine, create_engine

CUDA_LIBRARY = "/usr/local/cuda/lib64/libcudart.so"
TO_DEVICE, TO_HOST = 1, 2  # cudaMemcpyKind
PADDING_VALUE, NMS_IOU, MAX_BILINEAR_RATIO = 114, 0.7, 2.25
WIDE_RANGE_FRACTION = 0.25  # of full scale: 64 gray levels after a plain shift
NO_DATA_VALUE = -9999  # this and lower values, by the convention of raster formats
JPEG_FILLER = b"".join(bytes([*range(90, 120), 0xFF, 0xD0 + index]) for index in range(8))  # data and restart markers


def load_tensorrt_engine(path: str) -> Engine:
    import tensorrt

    cuda = ctypes.CDLL(CUDA_LIBRARY)

    def call_cuda(function: str, *arguments: Any) -> None:
        status = getattr(cuda, function)(*arguments)
        if status:
            sys.exit(f"{function} failed with CUDA error {status}")

    logger = tensorrt.Logger(tensorrt.Logger.WARNING)
    runtime = tensorrt.Runtime(logger)
    engine = runtime.deserialize_cuda_engine(Path(path).read_bytes())
    if engine is None:
        sys.exit(f"{path}: cannot be loaded; build it on this board, with this TensorRT")
    context = engine.create_execution_context()
    # get_tensor_shape exists from TensorRT 8.5, and get_binding_shape until 10.
    get_shape = getattr(engine, "get_tensor_shape", None) or engine.get_binding_shape
    inputs, outputs = (np.empty(tuple(get_shape(name)), np.float32) for name in ("images", "output0"))
    buffers = [ctypes.c_void_p(), ctypes.c_void_p()]
    for buffer, array in zip(buffers, (inputs, outputs)):
        call_cuda("cudaMalloc", ctypes.byref(buffer), ctypes.c_size_t(array.nbytes))

    # The default argument holds references to the objects that must outlive `context`.
    def run_engine(images: np.ndarray, keep_alive: Any = (engine, runtime, logger)) -> np.ndarray:
        inputs[:] = images
        call_cuda(
            "cudaMemcpy", buffers[0], ctypes.c_void_p(inputs.ctypes.data), ctypes.c_size_t(inputs.nbytes), TO_DEVICE
        )
        if not context.execute_v2([buffer.value for buffer in buffers]):
            sys.exit("TensorRT could not run the engine")
        call_cuda(
            "cudaMemcpy", ctypes.c_void_p(outputs.ctypes.data), buffers[1], ctypes.c_size_t(outputs.nbytes), TO_HOST
        )
        return outputs

    return run_engine


def load_engine(path: Path, precision: str) -> Engine:
    runtime = {".onnx": "onnxruntime", ".xml": "openvino", ".param": "ncnn"}.get(path.suffix)
    if runtime is None:
        return load_tensorrt_engine(str(path))
    files = [path] if runtime == "onnxruntime" else [path, path.with_suffix(".bin")]
    return create_engine(runtime, [file.read_bytes() for file in files], precision, None)


def find_inlier_range(values: np.ndarray, medians: np.ndarray) -> Tuple[float, float]:
    """Return the minimum and maximum of those `values` that are within one span of the range of `medians`."""
    low, high = (float(medians.min()), float(medians.max())) if medians.size else (0, 0)
    is_inlier = (values >= 2 * low - high) & (values <= 2 * high - low) if low < high else values > NO_DATA_VALUE
    inliers = values[is_inlier]
    return (float(inliers.min()), float(inliers.max())) if inliers.size else (0, 0)


def find_stretch_range(image: np.ndarray) -> Optional[Tuple[float, float]]:
    """Return the values that map to 0 and 255, or None for a uint16 `image` whose contrast survives a plain shift."""
    is_float = image.dtype.kind == "f"
    full_scale = 1 if is_float else np.iinfo(image.dtype).max
    values = np.where(np.isfinite(image), image, np.float32(NO_DATA_VALUE)).astype(np.float32)
    # A median filter removes hot pixels and dead lines. Unlike a percentile, it keeps small objects.
    medians = cv2.medianBlur(values, 5)
    medians = medians[(medians > NO_DATA_VALUE) & (is_float | (medians < full_scale))]
    low, high = find_inlier_range(values, medians)
    if low >= 0 and high <= full_scale and not 0 < high - low <= WIDE_RANGE_FRACTION * full_scale:
        return None if image.dtype == np.uint16 else (0, full_scale)
    return find_inlier_range(values, medians[medians != 0])  # 0 fills borders, as around a sonar's sector


def scale_to_uint8(image: np.ndarray, low: float, high: float) -> np.ndarray:
    """Map `low` to 0 and `high` to 255, linearly. NaN becomes 0."""
    scaled = (np.nan_to_num(image.astype(np.float32)).clip(low, high) - low) * (255 / ((high - low) or 1))
    return np.where(np.isnan(image), 0, scaled.round()).astype(np.uint8)


def decode_image(content: bytes, flags: int = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH) -> Any:
    return cv2.imdecode(np.frombuffer(content, np.uint8), flags)


def read_image(path: str, stretch_contrast: bool = True) -> Optional[np.ndarray]:
    """Return (H, W, 3) BGR bytes, upright and converted to 8 bits as in training, or None for an unreadable file."""
    try:
        content = Path(path).read_bytes()
        image = decode_image(content)
        if image is None and content.startswith(b"\xff\xd8"):
            # If a JPEG lacks only its end marker, data appended to it does not change the pixels.
            unterminated = content.rstrip(b"\xff")
            image, padded_image = (decode_image(unterminated + filler + b"\xff\xd9") for filler in (b"", JPEG_FILLER))
            image = image if np.array_equal(image, padded_image) else None
    except (OSError, cv2.error):
        return None
    if image is not None and image.dtype != np.uint8:
        value_range = find_stretch_range(image) if stretch_contrast else None
        image = scale_to_uint8(image, *value_range) if value_range else decode_image(content, cv2.IMREAD_COLOR)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image is not None and image.ndim == 2 else image


def resize_image(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Halve a large image first, so that bilinear interpolation skips few pixels."""
    while image.shape[1] > MAX_BILINEAR_RATIO * width:
        image = cv2.resize(image, (image.shape[1] // 2, max(1, image.shape[0] // 2)))
    return cv2.resize(image, (width, height))


def detect_objects(network: Engine, card: Dict[str, Any], image: np.ndarray) -> List[Dict[str, Any]]:
    """image: (H, W, 3) BGR bytes, as OpenCV reads files and cameras. Sizes and offsets below are (x, y)."""
    image_size, input_size = np.array(image.shape[1::-1]), np.array(card["size"][::-1])
    scaled_size = np.maximum(1, np.round(image_size * (input_size / image_size).min())).astype(int)
    left, top = offset = (input_size - scaled_size) // 2
    canvas = np.full((input_size[1], input_size[0], 3), PADDING_VALUE, np.uint8)
    canvas[top : top + scaled_size[1], left : left + scaled_size[0]] = resize_image(image, *scaled_size.tolist())
    output = network(cv2.dnn.blobFromImage(canvas, 1 / 255, swapRB=True))[0]

    detections = []
    for name, scores in zip(card["classes"], output[4:]):
        points = np.flatnonzero(scores > card["confidence"])
        rectangles = np.hstack([(output[:2, points] - output[2:4, points] / 2).T, output[2:4, points].T])
        kept = cv2.dnn.NMSBoxes(rectangles.tolist(), scores[points].tolist(), 0, NMS_IOU) if len(points) else []
        for index in np.ravel(kept):
            corners = np.array([rectangles[index, :2], rectangles[index, :2] + rectangles[index, 2:]], float)
            box = ((corners - offset) / scaled_size).clip(0, 1) * image_size
            score = round(float(scores[points[index]]), 4)
            detections.append({"name": name, "score": score, "box": box.round(1).ravel().tolist()})
    return sorted(detections, key=lambda detection: -detection["score"])


def read_frames(source: str) -> Iterator[np.ndarray]:
    """Yield the BGR frames of a video file, or of the camera whose index `source` is."""
    is_camera = source.isdigit() and not Path(source).exists()
    capture = cv2.VideoCapture(int(source)) if is_camera else cv2.VideoCapture(source)
    has_frame, frame = capture.read()
    while has_frame:
        yield frame
        has_frame, frame = capture.read()


def main(arguments: List[str]) -> None:
    card = json.loads(Path(__file__).with_name("model.json").read_text("utf-8"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path, metavar="MODEL")
    parser.add_argument("sources", nargs="+", metavar="SOURCE")
    parser.add_argument("--confidence", type=float, help="from 0 to 1; by default the model's own")
    options = parser.parse_args(arguments)
    if options.confidence is not None:
        if not 0 <= options.confidence <= 1:
            parser.error("--confidence must be from 0 to 1")
        card["confidence"] = options.confidence
    network, exit_status = load_engine(options.model, card["precision"]), 0
    for source in options.sources:
        # FFmpeg would also decode a truncated image, which `read_image` rejects.
        is_image = Path(source).is_file() and cv2.haveImageReader(source)
        frames = [read_image(source, card["high_bit_depth"] == "stretch")] if is_image else read_frames(source)
        index = -1
        for index, frame in enumerate(frame for frame in frames if frame is not None):
            result = {"file": source} if is_image else {"file": source, "frame": index}
            print(json.dumps({**result, "detections": detect_objects(network, card, frame)}), flush=True)
        if index < 0:
            print(f"{source}: is not a readable image, video or camera", file=sys.stderr)
            exit_status = 2
    sys.exit(exit_status)


if __name__ == "__main__":
    with contextlib.suppress(KeyboardInterrupt):  # which ends a camera
        main(sys.argv[1:])

"""Boxes drawn on pictures."""

import colorsys
from collections.abc import Mapping, Sequence

import cv2
import numpy as np

_FONT, _FONT_SCALE = cv2.FONT_HERSHEY_SIMPLEX, 0.4
_TITLE_PIXELS = 24
_GOLDEN = 0.618034  # a step of hue that keeps neighbouring classes apart


def draw_boxes(pixels: np.ndarray, boxes: np.ndarray, labels: np.ndarray, captions: Sequence[str]) -> None:
    """In place. pixels: (H, W, 3) RGB bytes; boxes: (N, 4), xyxy. An empty caption is not drawn."""
    weight = max(1, round(max(pixels.shape) / 800))
    for (left, top, right, bottom), label, caption in zip(
        boxes.round().astype(int).tolist(), labels, captions, strict=True
    ):
        colour = [255 * part for part in colorsys.hsv_to_rgb(label * _GOLDEN % 1, 0.7, 1)]
        cv2.rectangle(pixels, (left, top), (right, bottom), colour, weight)
        if caption:
            (width, height), below = cv2.getTextSize(caption, _FONT, _FONT_SCALE * weight, weight)
            base = max(top, height + below)
            cv2.rectangle(pixels, (left, base - height - below), (left + width, base), colour, cv2.FILLED)
            cv2.putText(
                pixels, caption, (left, base - below), _FONT, _FONT_SCALE * weight, (0, 0, 0), weight, cv2.LINE_AA
            )


def draw_outlines(pixels: np.ndarray, boxes: np.ndarray) -> None:
    """In place, in white: the true boxes, to go under a model's."""
    for left, top, right, bottom in boxes.round().astype(int).tolist():
        cv2.rectangle(pixels, (left, top), (right, bottom), (255, 255, 255), 1)


def side_by_side(panels: Mapping[str, np.ndarray]) -> np.ndarray:
    """Pictures of one height, each under its title."""
    framed = []
    for title, pixels in panels.items():
        framed.append(np.pad(np.ascontiguousarray(pixels), ((_TITLE_PIXELS, 2), (2, 2), (0, 0)), constant_values=255))
        cv2.putText(framed[-1], title, (4, _TITLE_PIXELS - 7), _FONT, 0.5, (0, 0, 0), 1, cv2.LINE_AA)
    return np.hstack(framed)


def as_jpeg(pixels: np.ndarray, quality: int = 90) -> bytes:
    bgr = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()

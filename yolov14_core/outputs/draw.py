"""Boxes and labels on a picture."""

import colorsys
import unicodedata
import zlib
from collections.abc import Sequence

import cv2
import numpy as np

from yolov14_core.detections import Detections
from yolov14_core.picture import Image

_FONT = cv2.FONT_HERSHEY_SIMPLEX
Colour = tuple[int, int, int]


def annotate(bgr: Image, detections: Detections) -> Image:
    """Return a copy of the picture with the detections drawn on it, the highest score on top."""
    canvas = np.array(bgr, order="C")
    for record, class_id in zip(detections.records()[::-1], detections.class_ids[::-1].tolist(), strict=True):
        identity = f" #{record['id']}" if "id" in record else ""
        label = f"{_drawable(record['class']) or f'class {class_id}'}{identity} {record['score']:.2f}"
        draw_box(canvas, record["box"], class_colour(record["class"]), label, detections.view == "panoramic")
    return canvas


def draw_box(canvas: Image, box: Sequence[float], colour: Colour, label: str = "", wraps: bool = False) -> None:
    """Draw in place. With `wraps`, the part of a box that overhangs a panorama's seam is drawn at the other edge."""
    x0, y0, x1, y1 = box
    width = canvas.shape[1]
    for shift in (0, -width, width) if wraps else (0,):
        if x1 + shift > 1 and x0 + shift < width - 1:
            _draw_part(canvas, (x0 + shift, y0, x1 + shift, y1), colour, "" if shift else _drawable(label))


def _draw_part(canvas: Image, box: Sequence[float], colour: Colour, label: str) -> None:
    """Lines and text grow with the picture, and the label stays inside it."""
    height, width = canvas.shape[:2]
    unit = max(0.75, (height * width) ** 0.5 / 900)
    x0, y0, x1, y1 = (round(value) for value in box)
    tiny = max(x1 - x0, y1 - y0) < 28 * unit
    cv2.rectangle(canvas, (x0, y0), (x1 - 1, y1 - 1), colour, round(unit if tiny else 2 * unit))
    if not label or tiny:  # In a crowd of small objects, labels would hide the objects.
        return
    scale, weight, margin = 0.5 * unit, round(unit), round(2 * unit)
    (text_width, text_height), descent = cv2.getTextSize(label, _FONT, scale, weight)
    tag_width, tag_height = text_width + 2 * margin, text_height + descent + margin
    left = max(0, min(x0, width - tag_width))
    top = y0 - tag_height if y0 >= tag_height else max(0, y0)
    cv2.rectangle(canvas, (left, top), (left + tag_width, top + tag_height), colour, cv2.FILLED)
    cv2.putText(
        canvas, label, (left + margin, top + margin + text_height), _FONT, scale, (0, 0, 0), weight, cv2.LINE_AA
    )


def class_colour(name: str) -> Colour:
    """A light BGR colour that a class keeps from run to run and from model to model."""
    red, green, blue = colorsys.hls_to_rgb(zlib.crc32(name.encode()) % 360 / 360, 0.66, 1.0)
    return round(255 * blue), round(255 * green), round(255 * red)


def _drawable(name: str) -> str:
    """OpenCV 4's fonts have only ASCII."""
    return unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().strip()

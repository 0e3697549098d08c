"""The demo's options and output."""

import argparse
from pathlib import Path

import cv2
import numpy as np

from yolov14_core.detections import Detections
from yolov14_core.files import atomic_path
from yolov14_core.picture import Image


def add_output(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output",
        type=Path,
        default=Path("demo_output"),
        metavar="DIR",
        help="where the annotated pictures go (default: %(default)s)",
    )


def show(title: str, found: Detections, annotated: Image, path: Path) -> None:
    """Print one camera's detections, and save its picture."""
    save(annotated, path)
    print(f"\n{title}: {len(found)} objects, drawn in {path}")
    for record in found.records():
        print(f"  {record['class']:<14} {record['score']:.2f}  box {[round(value) for value in record['box']]}")


def save(image: Image, path: Path) -> None:
    """As a JPEG."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path) as temporary:
        temporary.write_bytes(np.asarray(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]).tobytes())

"""Each plan against the plain resize, on a labelled set rendered through several lenses, sizes and angles.

python benchmarks/plans_accuracy.py --weights W --labelled coco_val --limit 120
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from yolov14_core import Detector
from yolov14_core.camera.lenses import DoubleSphere, KannalaBrandt
from yolov14_core.evaluate import evaluate, read_labelled, render_set
from yolov14_core.plans import layout
from yolov14_core.render import Aerial, Fisheye, Panorama

CROPPED = KannalaBrandt(460, 460, 639.5, 399.5, (0.05, 0.026, -0.013, 0.0014))
DOUBLE_SPHERE = DoubleSphere(250, 250, 511.5, 511.5, -0.2, 0.57)
CASES = {
    "190° forward, 50° to the side": Fisheye(around=0),
    "190° forward, 50° off in any direction": Fisheye(),
    "190° forward, near the axis": Fisheye(off_axis=(0, 15)),
    "144° on 1280×800, forward": Fisheye((1280, 800), 220, CROPPED, off_axis=(0, 45), picture_fov=55),
    "144° on 1280×800, down": Fisheye((1280, 800), 220, CROPPED, mount="down", off_axis=(0, 45), picture_fov=55),
    "195° double sphere, pitch -30, roll 20": Fisheye(
        (1024, 1024), 195, DOUBLE_SPHERE, pitch=-30, roll=20, off_axis=(0, 70)
    ),
    "190°, pitch -55": Fisheye(pitch=-55, off_axis=(0, 70)),
    "190° down, on the nadir": Fisheye(mount="down", off_axis=0),
    "190° up": Fisheye(mount="up", off_axis=(10, 70)),
    "Panorama, near a pole": Panorama(place="anywhere", latitude=(55, 85), picture_fov=60),
    "Panorama, on the seam": Panorama(),
    "Drone, 720p, near objects": Aerial(size=(1280, 720), span=(0.6, 0.9)),
}


def with_margin(coverage: layout.Coverage, pixels: float) -> layout.Shapes:
    return replace(layout.choose_shapes(coverage, pixels), wraps=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--weights", required=True)
    parser.add_argument("--labelled", required=True, help="a set of ordinary pictures, as `yolov14 eval` takes it")
    parser.add_argument("--limit", type=int, default=120)
    args = parser.parse_args()
    detector, labelled = Detector(args.weights), replace(read_labelled(args.labelled), limit=args.limit)

    print("| Rendered camera | Plain resize | Plan |\n|---|---|---|")
    for name, renderer in CASES.items():
        rendered = render_set(labelled, renderer, seed=0)
        plain, planned = (evaluate(detector, rendered, plain=plain).map for plain in (True, False))
        print(f"| {name} | {plain:.1f} | {planned:.1f} |", flush=True)
    with patch("yolov14_core.plans.sphere.choose_shapes", with_margin):
        margin = evaluate(Detector(args.weights), render_set(labelled, Panorama(), seed=0)).map
    print(f"| Panorama, on the seam, with a margin in place of wrapping | | {margin:.1f} |")


if __name__ == "__main__":
    main()

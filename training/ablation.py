"""The paper's Table 3: train once for each of its rows, and score each on the rendered benchmarks.

    python training/ablation.py --val coco_val --recipe training/warm_start.yaml --data coco_train

Other options go to `yolov14 train`. The same command goes on where it was stopped.
"""

import argparse
import sys
from pathlib import Path

from yolov14_core import Detector
from yolov14_core.cli.main import main as yolov14
from yolov14_core.evaluate import evaluate, read_labelled, render_set
from yolov14_core.evaluate.suites import BENCHMARKS
from yolov14_core.train.settings import SWITCHES

SUITES = ("clean", "fisheye", "panorama", "aerial", "game")
TERMS = ("game", "adversary", "cross_view")
ROWS = {
    "baseline": (),
    "stylisation": ("game",),
    "domain": ("game", "domain"),
    "adversary": ("game", "domain", "adversary"),
    "deformation": ("deformation",),
    "view": ("view", "cross_view"),
    "router": ("router",),
    "panoramic": ("panoramic",),
    "full": (*TERMS, *SWITCHES),
}
"""What is on. Every row trains on the rendered views."""


def leaving_on(on: tuple[str, ...]) -> list[str]:
    off = ",".join(switch for switch in SWITCHES if switch not in on)
    return [f"--off={off}", *(f"--{term}=0" for term in TERMS if term not in on)]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--val", required=True, help="the labelled set that the benchmarks are rendered from")
    parser.add_argument("--rows", nargs="+", choices=list(ROWS), default=list(ROWS))
    parser.add_argument("--output", type=Path, default=Path("runs/ablation"))
    args, options = parser.parse_known_args()
    labelled = read_labelled(args.val)
    print(f"| Row | {' | '.join(SUITES)} |\n|---|{'--:|' * len(SUITES)}")
    for row in args.rows:
        folder = args.output / row
        if status := yolov14(["train", *options, *leaving_on(ROWS[row]), "--validations=0", f"--output={folder}"]):
            sys.exit(status)
        detector = Detector(folder / "last.safetensors")
        scores = (evaluate(detector, render_set(labelled, BENCHMARKS[suite])).map for suite in SUITES)
        print(f"| {row} | {' | '.join(f'{score:.1f}' for score in scores)} |", flush=True)


if __name__ == "__main__":
    main()

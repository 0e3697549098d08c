"""Us beside Ultralytics, interleaved, as a Markdown table.

    python benchmarks/peers.py --weights W --pictures FOLDER [--calibration FOLDER] [GROUP ...]

The tuned peer has the same weights, exported to OpenVINO at the frame's own shape. Each side has a process of its own
and all the cores, and only one side works at a time. Times are medians over the rounds; "Faster by" is the median of
the rounds' ratios, with their range. Frames are 1280×720 unless a case says otherwise. The command line's times are
for the whole source, start-up included. benchmarks/ros_node.py has the cases that go through ROS.
"""

import argparse
import statistics
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path += [str(ROOT), str(ROOT / "test")]

from cases import OURSELVES, Case, Groups  # noqa: E402
from workshop import SCRATCH  # noqa: E402

GROUPS = [name for name in vars(Groups) if not name.startswith("_")]
REST = 0.05
"""Seconds between two sides, for the first one's threads to stop spinning."""


def compare(case: Case, rounds: int, seconds: float) -> list[str]:
    """Print the case's rows, and return the peers that were faster."""
    with ExitStack() as stack:
        sides = [stack.enter_context(closing(start())) for start in (case.ours, *case.others.values())]
        laps = {side: [] for side in sides}
        for round_ in range(rounds):
            for side in sides[:: -1 if round_ % 2 else 1]:
                time.sleep(REST)
                laps[side].append(side.lap(seconds))

    ours, faster = sides[0], []
    ms = {side: statistics.median(lap.ms for lap in laps[side]) for side in sides}
    for label, other in zip(case.others, sides[1:], strict=True):
        ratios = [theirs.ms / mine.ms for mine, theirs in zip(laps[ours], laps[other], strict=True)]
        ratio = statistics.median(ratios)
        cells = [
            case.name,
            label,
            " / ".join(dict.fromkeys([ours.backend, other.backend])) or "defaults",
            f"{laps[ours][0].objects:.1f} / {laps[other][0].objects:.1f}",
            *(f"{ms[side]:.{1 if ms[side] < 200 else 0}f}" for side in (ours, other)),
            f"**{ratio:.2f}×** ({min(ratios):.2f} to {max(ratios):.2f})",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
        if ratio < 1 and label != OURSELVES:
            faster.append(f"{case.name} ({label})")
    return faster


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)} (default: all but quick and cuda)"
    )
    parser.add_argument("--weights", default="yolov14n", help="a YOLO12 .pt file, which Ultralytics reads too")
    parser.add_argument("--pictures", type=Path, required=True, help="a folder of real pictures")
    parser.add_argument("--calibration", type=Path, help="another folder of them, for the int8 group")
    parser.add_argument("--rounds", type=int, help="default: 7, or 3 on the command line")
    parser.add_argument("--seconds", type=float, default=0.3, help="the least time of each side in each round")
    parser.add_argument("--frames", type=int, default=200, help="in a folder, a video or a bag")
    parser.add_argument("--scratch", type=Path, default=SCRATCH, help="keeps the exports (default: %(default)s)")
    args = parser.parse_args()
    names = args.groups or [name for name in GROUPS if name not in ("quick", "cuda")]
    if unknown := set(names) - set(GROUPS):
        parser.error(f"there is no group {unknown.pop()}")
    if "int8" in names and (not args.calibration or args.calibration.resolve() == args.pictures.resolve()):
        parser.error("the int8 group needs --calibration, with other pictures than --pictures")

    groups, faster = Groups(args), []
    print("| Case | Against | Runs on | Objects a frame | Ours, ms | Theirs, ms | Faster by |")
    print("|---|---|---|---|--:|--:|--:|")
    for name in names:
        for case in getattr(groups, name)():
            faster += compare(case, args.rounds or (3 if name in ("files", "bags") else 7), args.seconds)
    if faster:
        print(f"\nWe are slower in: {'; '.join(faster)}.")


if __name__ == "__main__":
    main()

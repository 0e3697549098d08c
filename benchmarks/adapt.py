"""How much of the gap between effort 1 and its teacher `yolov14 adapt` closes, on one rendered ceiling fisheye.

    python benchmarks/adapt.py coco_train/ --weights W [--cast 24] [-- ADAPT OPTIONS]

The command sees only the frames. The gap is in mAP against the true labels, on the frames that it held back.
"Strangers" are frames of the same camera with pictures that the recording never showed.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
from room import CAMERA, Room

from yolov14_core import Camera, Detector
from yolov14_core.evaluate import LabelledSet, evaluate, read_labelled
from yolov14_core.evaluate.labelled import Sample
from yolov14_core.frame import Frame
from yolov14_core.sources.files import FilePicture
from yolov14_core.sources.open import open_source
from yolov14_core.train.adapt.frames import split, take_frames

FRAMES, STRANGERS = 300, 60


def record(room: Room, folder: Path) -> list[Sample]:
    folder.mkdir()
    samples = []
    for number, (pixels, labels) in enumerate(room):
        cv2.imwrite(str(path := folder / f"{number:04d}.jpg"), pixels, [cv2.IMWRITE_JPEG_QUALITY, 92])
        samples.append(Sample(Frame(path.name, FilePicture(path)), labels))
    return samples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path, help="the labelled pictures that the room is made of")
    parser.add_argument("--weights", default="yolov14n")
    parser.add_argument("--cast", type=int, default=24, help="pictures that come and go; 0 shows none twice")
    parser.add_argument("--seed", type=int, default=1, help="of the room. The defaults of adapt were chosen on 0")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the result here, or score the one that is there")
    parser.add_argument("options", nargs="*", help="for adapt, after --")
    args = parser.parse_intermixed_args()
    pictures = read_labelled(args.set)
    with tempfile.TemporaryDirectory() as scratch:
        frames, output = Path(scratch, "frames"), (args.keep or Path(scratch)) / "adapted"
        samples = record(Room(pictures.samples, args.cast, FRAMES, args.seed), frames)
        with open_source(frames, Camera(**CAMERA)) as source:
            _, held_back = split(take_frames(source, FRAMES, CAMERA["fps"]))
        sets = {"Held back": [samples[index] for index in held_back]}
        if args.cast:  # The same seed takes the strangers from the other end of the cast's order.
            sets["Strangers"] = record(Room(pictures.samples, 0, STRANGERS, args.seed), Path(scratch, "strangers"))

        camera = [f"--{name}={value}" for name, value in CAMERA.items()]
        command = ["-m", "yolov14_core", "adapt", frames, "--weights", args.weights, "--output", output, *camera]
        if not (output / "adapted.json").exists():
            subprocess.run([sys.executable, *command, *args.options], check=True)
            used = resource.getrusage(resource.RUSAGE_CHILDREN)
            print(f"adapt took {used.ru_utime + used.ru_stime:.0f} processor seconds and {used.ru_maxrss >> 10} MiB.\n")
        report = json.loads((output / "adapted.json").read_text())
        assert report["held_back_frames"] == len(held_back), "The options changed which frames are held back."

        old, new = Detector(args.weights), Detector(output / "adapted.safetensors")
        (effort,) = report["teacher_efforts"].values()
        print(f"| mAP | Effort 1 | Adapted | Teacher, effort {effort:g} | Gap closed |\n|---|---|---|---|---|")
        for name, part in sets.items():
            labelled = LabelledSet(name, pictures.class_names, part)
            sides = ((old, 1), (new, 1), (old, effort))
            show(f"{name}, true labels", *(evaluate(d, labelled, Camera(**CAMERA, effort=e)).map for d, e in sides))
        show("Held back, the teacher's labels", report["before"]["map"], report["after"]["map"], 100)


def show(name: str, before: float, after: float, teacher: float) -> None:
    print(f"| {name} | {before:.1f} | {after:.1f} | {teacher:.1f} | {(after - before) / (teacher - before):.0%} |")


if __name__ == "__main__":
    main()

"""Training windows a second from one loader worker, beside Ultralytics', in one interleaved run.

    python benchmarks/loader.py coco_train/ [--sizes 640 320]

Each side has a process of its own and one thread, makes batches of 16 as a worker does, and starts from the JPEG files
unless it is said to cache. The rate is by processor time.
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from yolov14_core.evaluate import read_labelled

BATCH = 16
PEER = "Ultralytics: mosaic, HSV, flip"
_LIKE_THE_PEER = dict.fromkeys(("game", "fisheye", "panorama", "aerial", "bev", "ground", "barrel", "policy"), 0)
SIDES: dict[str, dict[str, Any]] = {
    PEER: {"cache": False},
    "Ultralytics, cached": {"cache": "ram"},
    "Ours: mosaic, colour, flip": {**_LIKE_THE_PEER, "cache": 0},
    "The same, cached": {**_LIKE_THE_PEER},
    "Ours, defaults: also every view and the stylisation": {"cache": 0},
    "Ours, defaults, cached": {},
}


def write_yolo(source: Path, folder: Path) -> tuple[str, ...]:
    """Both sides read this copy of the set."""
    labelled = read_labelled(source)
    for part in ("images", "labels"):
        (folder / part).mkdir()
    for number, (_, sample) in enumerate(labelled.each()):
        picture, labels = sample.frame.picture, sample.labels.select(~sample.labels.crowd)
        (folder / "images" / f"{number}{picture.path.suffix}").symlink_to(picture.path.resolve())
        boxes = (labels.boxes / (picture.size * 2)).clip(0, 1)
        rows = np.column_stack([labels.class_ids, (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]])
        np.savetxt(folder / "labels" / f"{number}.txt", rows, "%.6g")
    (folder / "data.yaml").write_text(f"train: images\nnames: {list(labelled.class_names)}\n")
    return labelled.class_names


def ours(folder: Path, names: tuple[str, ...], size: int, options: dict[str, Any]) -> Callable[[int], object]:
    from yolov14_core.train.data import Batches, DataSettings, read_sets

    settings = DataSettings(size=size, side=size, batch=BATCH, workers=0, **options)
    return Batches(read_sets([folder]), names, settings, epochs=10_000).__getitem__


def theirs(folder: Path, names: tuple[str, ...], size: int, options: dict[str, Any]) -> Callable[[int], object]:
    sys.path.append(str(Path(__file__).parents[1] / "test"))
    from offline_ultralytics import go_offline

    go_offline(folder / "settings")
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_yolo_dataset

    data = {"names": dict(enumerate(names)), "nc": len(names), "channels": 3}
    dataset = build_yolo_dataset(get_cfg(overrides={"imgsz": size, **options}), str(folder / "images"), BATCH, data)
    return lambda step: dataset.collate_fn([dataset[(step * BATCH + row) % len(dataset)] for row in range(BATCH)])


def serve(pipe: Connection, name: str, folder: Path, names: tuple[str, ...], size: int) -> None:
    """Answer each number of batches with their rate."""
    import torch

    make = (theirs if name.startswith("Ultralytics") else ours)(folder, names, size, SIDES[name])
    torch.set_num_threads(1)
    cv2.setNumThreads(0)
    steps = count()
    while batches := pipe.recv():
        start = time.process_time()
        for _ in range(batches):
            make(next(steps))
        pipe.send(batches * BATCH / (time.process_time() - start))


def race(folder: Path, names: tuple[str, ...], size: int, rounds: int) -> dict[str, list[float]]:
    context, pipes = multiprocessing.get_context("spawn"), {}
    epoch = -(-len(list((folder / "images").iterdir())) // BATCH)
    for name in SIDES:
        pipes[name], other_end = context.Pipe()
        context.Process(target=serve, args=(other_end, name, folder, names, size), daemon=True).start()
        other_end.close()
        pipes[name].send(epoch if name.endswith("cached") and not name.startswith("Ultralytics") else 2)
        pipes[name].recv()
    rates: dict[str, list[float]] = {name: [] for name in SIDES}
    for _ in range(rounds):
        for name, pipe in pipes.items():
            pipe.send(4)
            rates[name].append(pipe.recv())
    for pipe in pipes.values():
        pipe.send(0)
    return rates


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path, help="a labelled set")
    parser.add_argument("--sizes", type=int, nargs="+", default=[640, 320])
    parser.add_argument("--rounds", type=int, default=7)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        names = write_yolo(args.set, Path(scratch))
        print("| Size | Loader | Windows a second | Against Ultralytics |\n|---|---|---|---|")
        for size in args.sizes:
            rates = race(Path(scratch), names, size, args.rounds)
            for name, own in rates.items():
                ratio = statistics.median(rate / peer for rate, peer in zip(own, rates[PEER], strict=True))
                print(f"| {size} | {name} | {statistics.median(own):.0f} | {ratio:.2f}× |", flush=True)


if __name__ == "__main__":
    main()

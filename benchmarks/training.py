"""Training pictures a second, beside Ultralytics' trainer, in one interleaved run.

    python benchmarks/training.py coco_train/ --weights yolo12n.pt [--size 640] [--device cuda]

Each side is a whole trainer with its loader, in a process of its own, with all the cores. Only one works at a time.
All train every layer of the same weights, on the same pictures, with the same size and batch.
"""

import argparse
import multiprocessing
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from loader import BATCH, write_yolo

from yolov14_core.runtime.machine import usable_cores

PEER = "Ultralytics"
_PLAIN = dict.fromkeys(("game", "fisheye", "panorama", "aerial", "bev", "ground", "barrel", "policy"), 0)
_LIVE = {"statistics": "live", "optimiser": "sgd", "distil": 0, "features": 0}
_YOLO12 = {"off": "all", "adversary": 0, "cross_view": 0, **_PLAIN}
SIDES: dict[str, dict[str, Any]] = {
    PEER: {},
    "Ours: the same layers, losses and augmentation": _YOLO12 | _LIVE,
    "Ours: the paper's recipe, with every module, loss and view": _LIVE,
    "Ours: the warm start, which also runs its teacher": {"freeze": "none"},
}
_EPOCHS = 1000

Tick = Callable[[], None]


def ours(args: argparse.Namespace, folder: Path, options: dict[str, Any], tick: Tick) -> None:
    from yolov14_core.model.yolo12 import import_yolo12
    from yolov14_core.train.data import Batches, DataSettings, read_sets
    from yolov14_core.train.hardware import Hardware
    from yolov14_core.train.settings import TrainSettings
    from yolov14_core.train.start import Start
    from yolov14_core.train.trainer import Trainer

    values = {**options, "size": args.size, "side": args.size, "batch": BATCH, "device": args.device, "epochs": _EPOCHS}
    settings, sets = TrainSettings.pick(values), read_sets([folder])
    start, hardware = Start.of(import_yolo12(args.weights), sets.class_names, settings, 0), Hardware.choose(settings)
    batches = Batches(sets, start.checkpoint.names, DataSettings.pick(values), _EPOCHS)
    with hardware.joined():
        trainer = Trainer(start, settings, hardware, len(batches))
        for batch in batches.stream():
            trainer.step(batch)
            if trainer.done % 10 == 0:
                trainer.losses()
            tick()


def theirs(args: argparse.Namespace, folder: Path, options: dict[str, Any], tick: Tick) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "test"))
    from offline_ultralytics import go_offline

    go_offline(folder / "settings")
    import torch
    from ultralytics import YOLO

    model = YOLO(args.weights)
    if args.device == "cpu":  # left alone, it would keep a core idle
        model.add_callback("on_train_start", lambda trainer: torch.set_num_threads(usable_cores()))
    model.add_callback("on_train_batch_end", lambda trainer: tick())
    model.train(
        data=folder / "data.yaml",
        imgsz=args.size,
        batch=BATCH,
        epochs=_EPOCHS,
        device=args.device,
        amp="bf16" if args.device == "cuda" else False,  # it has no mixed precision for a CPU
        optimizer="SGD",
        deterministic=False,
        project=folder / "runs",
        **dict.fromkeys(("val", "save", "plots"), False),
    )


def serve(pipe: Connection, name: str, args: argparse.Namespace, folder: Path) -> None:
    """Answer each number of steps with their rate, and wait."""
    left = asked = pipe.recv()
    began = time.perf_counter()

    def tick() -> None:
        nonlocal left, asked, began
        if left := left - 1:
            return
        if args.device == "cuda":
            sys.modules["torch"].cuda.synchronize()
        pipe.send(asked * BATCH / (time.perf_counter() - began))
        left = asked = pipe.recv()
        began = time.perf_counter()

    (theirs if name == PEER else ours)(args, folder, SIDES[name], tick)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("set", type=Path, help="a labelled set")
    parser.add_argument("--weights", type=Path, required=True, help="a YOLO12 .pt file")
    parser.add_argument("--size", type=int, default=640)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--steps", type=int, help="in each round and to warm up (default: 2 on a CPU, 200 on a GPU)")
    args = parser.parse_args()
    steps = args.steps or (2 if args.device == "cpu" else 200)  # far more than the workers can make ahead

    context, pipes, processes = multiprocessing.get_context("spawn"), {}, []
    rates: dict[str, list[float]] = {name: [] for name in SIDES}
    with tempfile.TemporaryDirectory() as scratch:
        write_yolo(args.set, folder := Path(scratch))
        with (folder / "data.yaml").open("a") as file:
            file.write("val: images\n")
        try:
            for name in SIDES:
                pipes[name], other_end = context.Pipe()
                processes.append(context.Process(target=serve, args=(other_end, name, args, folder)))
                processes[-1].start()
                other_end.close()
            for _ in range(1 + args.rounds):
                for name, pipe in pipes.items():
                    pipe.send(steps)
                    rates[name].append(pipe.recv())
        finally:
            for process in processes:
                process.terminate()
                process.join()

    print(f"| Trainer at {args.size} | Pictures a second | Against Ultralytics |\n|---|--:|--:|")
    for name, (_, *own) in rates.items():
        ratios = [rate / peer for rate, peer in zip(own, rates[PEER][1:], strict=True)]
        spread = f"{statistics.median(ratios):.2f}× ({min(ratios):.2f} to {max(ratios):.2f})"
        print(f"| {name} | {statistics.median(own):.1f} | {spread} |")


if __name__ == "__main__":
    main()

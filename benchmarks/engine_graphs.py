"""Scores the graphs that TensorRT gets, computed by ONNX Runtime on the CPU.

python benchmarks/engine_graphs.py int8.onnx coco_val fp32 fp16 int8
"""

import argparse
import sys
from pathlib import Path

from yolov14_core.evaluate import evaluate, read_labelled

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))

from deploy.on_cpu import graph_detector


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", help="for int8, a calibrated .onnx")
    parser.add_argument("labelled", type=Path)
    parser.add_argument("precisions", nargs="+", choices=("fp32", "fp16", "int8"))
    args = parser.parse_args()
    for precision in args.precisions:
        result = evaluate(graph_detector(args.weights, precision), read_labelled(args.labelled))
        print(f"{precision}: mAP {result.map:.2f}, AP50 {result.ap50:.2f}", flush=True)


if __name__ == "__main__":
    main()

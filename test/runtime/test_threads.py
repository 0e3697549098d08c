"""A library's first calls, from many threads at once: as when several cameras start with a warm cache."""

import subprocess
import sys

import pytest

STAMPEDE = """
import faulthandler, sys, threading
from concurrent.futures import ThreadPoolExecutor
import numpy as np, onnx.parser
from yolov14_core.runtime.backends import cpu, openvino

text = '<ir_version: 8, opset_import: ["": 17]> relu (float[2] x) => (float[2] y) { y = Relu(x) }'
graph, together = onnx.parser.parse_model(text).SerializeToString(), threading.Barrier(16)
if sys.argv[1] == "openvino":
    model = openvino._core().compile_model(openvino._core().read_model(graph), "CPU")
    make, items = openvino._stage, [model.create_infer_request() for _ in range(together.parties)]
else:
    make, items = lambda graph: cpu.session_stage(graph, 1), [graph] * together.parties

def first_calls(item):
    together.wait()
    stage = make(item)
    together.wait()
    return stage([np.float32([-1, 2])])[0].tolist()

faulthandler.dump_traceback_later(30, exit=True)
sys.setswitchinterval(1e-6)
print(*ThreadPoolExecutor(together.parties).map(first_calls, items), sep="\\n")
"""


@pytest.mark.parametrize("library", ["openvino", "onnxruntime"])
def test_threads_that_start_together_do_not_deadlock(library):
    done = subprocess.run([sys.executable, "-c", STAMPEDE, library], capture_output=True, text=True, check=False)
    assert done.stdout.splitlines() == ["[0.0, 2.0]"] * 16, done.stderr

"""From the exported graph to one with a fixed shape and view. It needs no PyTorch."""

import sys
from subprocess import DEVNULL, PIPE, Popen

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from yolov14_core.runtime.variant import Variant
from yolov14_core.views import VIEWS

_SPONGE = (sys.executable, "-I", "-S", "-c", "import sys; sys.stdout.buffer.write(sys.stdin.buffer.read())")


def specialise(exported: onnx.ModelProto, variant: Variant) -> onnx.ModelProto:
    """Keep one branch, and fold all that the shape and the view decide into constants."""
    (choice,) = (node for node in exported.graph.node if node.op_type == "If")
    branch = helper.get_node_attr_value(choice, "then_branch" if variant.wraps else "else_branch")
    constants = [tensor for tensor in exported.graph.initializer if tensor.name not in ("view", "wrap")]
    constants.append(numpy_helper.from_array(np.array([VIEWS.index(variant.view)], np.int64), "view"))
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, [1, variant.height, variant.width, 3])
    shared = [node for node in exported.graph.node if node is not choice]
    outputs = [helper.make_tensor_value_info(output.name, TensorProto.FLOAT, None) for output in branch.output]
    graph = helper.make_graph([*shared, *branch.node], str(variant), [image], outputs, constants)
    return fold_constants(helper.make_model_gen_version(graph, opset_imports=exported.opset_import))


def fold_constants(model: onnx.ModelProto) -> onnx.ModelProto:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC  # standard operators only
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    # ONNX Runtime gives the result only to a file. A pipe works on a full or read-only disk too. It takes a process
    # to empty it, because older releases hold the GIL while they write.
    with Popen(_SPONGE, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, start_new_session=True) as sponge:
        assert sponge.stdin
        options.optimized_model_filepath = f"/dev/fd/{sponge.stdin.fileno()}"
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
        folded = onnx.load_from_string(sponge.communicate()[0])
    del folded.opset_import[:]
    folded.opset_import.extend(model.opset_import)
    return folded

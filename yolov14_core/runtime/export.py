"""From a checkpoint to one ONNX graph with free height and width that serves every view."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from yolov14_core.model.addition import trained_parts
from yolov14_core.model.checkpoint import Checkpoint
from yolov14_core.model.deployed import Deployed
from yolov14_core.runtime.card import ModelCard

OPSET = 17


def card_of(checkpoint: Checkpoint) -> ModelCard:
    network = checkpoint.network
    parts = trained_parts(network)
    return ModelCard(network.scale, checkpoint.names, checkpoint.licence, parts, added_at=checkpoint.added_at)


def export_onnx(checkpoint: Checkpoint) -> onnx.ModelProto:
    """Trace the network with and without its panoramic modules, as two branches that share their weights.

    Only `image` has to be fed: `view` defaults to pinhole, and `wrap` to false.
    """
    plain, wrapped = (_trace(Deployed(checkpoint.network, wrap)).graph for wrap in (False, True))
    weights = {tensor.name: tensor for graph in (plain, wrapped) for tensor in graph.initializer}
    defaults = [
        numpy_helper.from_array(np.zeros(1, np.int64), "view"),
        numpy_helper.from_array(np.array(False), "wrap"),
    ]
    choice = helper.make_node(
        "If",
        ["wrap"],
        ["boxes", "logits"],
        then_branch=helper.make_graph(wrapped.node, "wrapped", [], wrapped.output),
        else_branch=helper.make_graph(plain.node, "plain", [], plain.output),
    )
    inputs = [
        helper.make_tensor_value_info("image", TensorProto.UINT8, [1, "height", "width", 3], "BGR"),
        helper.make_tensor_value_info("view", TensorProto.INT64, [1]),
        helper.make_tensor_value_info("wrap", TensorProto.BOOL, []),
    ]
    outputs = [
        helper.make_tensor_value_info("boxes", TensorProto.FLOAT, [1, "cells", 4], "x0, y0, x1, y1 in pixels"),
        helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, "cells", len(checkpoint.names)]),
    ]
    graph = helper.make_graph([choice], "yolov14", inputs, outputs, [*weights.values(), *defaults])
    model = helper.make_model_gen_version(
        graph, opset_imports=[helper.make_opsetid("", OPSET)], producer_name="yolov14"
    )
    card_of(checkpoint).write_into(model)
    return model


def _trace(deployed: Deployed) -> onnx.ModelProto:
    file = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            deployed,
            (torch.zeros(1, 64, 96, 3, dtype=torch.uint8), torch.zeros(1, dtype=torch.int64)),
            file,  # type: ignore[arg-type]
            input_names=["image", "view"],
            output_names=["cell_boxes", "cell_logits"],
            dynamic_axes={"image": {1: "height", 2: "width"}, "cell_boxes": {1: "cells"}, "cell_logits": {1: "cells"}},
            opset_version=OPSET,
            do_constant_folding=False,  # so that weights keep their names, and the two traces can share them
            dynamo=False,  # the newer exporter starts at opset 18
        )
    return onnx.load_from_string(file.getvalue())

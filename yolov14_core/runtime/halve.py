"""Stores an exported model's weights in FP16, which halves the file. It is still computed at any precision."""

from dataclasses import replace

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from yolov14_core.runtime.card import ModelCard


def halve_weights(exported: onnx.ModelProto, card: ModelCard) -> None:
    """Change the model in place. Biases stay as they are, and so does a tensor too large for FP16."""
    graph, casts = exported.graph, []
    for tensor in graph.initializer:
        if tensor.data_type != TensorProto.FLOAT or len(tensor.dims) < 2:
            continue
        name, values = tensor.name, numpy_helper.to_array(tensor)
        if np.abs(values).max() <= np.finfo(np.float16).max:
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), f"{name}.fp16"))
            casts.append(helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT))
    for cast in casts:
        graph.node.insert(0, cast)
    replace(card, precision="fp16", ranges={}).write_into(exported)

"""An ONNX detector exported by Ultralytics, given the input and outputs of our own graphs so that any backend runs it.

Every YOLO head ends by joining boxes and class scores. The graph is cut there, and what an export adds after it (top-k
or NMS, with a threshold and a limit fixed for good) is left off. So `confidence` and `iou` hold for every file.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import onnx
from onnx import NodeProto, TensorProto, helper, numpy_helper

from yolov14_core.errors import ModelError
from yolov14_core.runtime.card import ForeignCard
from yolov14_core.runtime.graph import Graph, attributes
from yolov14_core.runtime.specialise import fold_constants
from yolov14_core.runtime.variant import Variant

_FROM_BGR = {3: np.eye(3)[::-1], 1: np.array([[0.114, 0.587, 0.299]])}
"""By the number of channels that the model takes."""
_OLDEST_OPSET = 11
_GREY = 114


class _Head(NamedTuple):
    """Names of tensors that have a column for each cell."""

    top_left: str
    bottom_right: str
    strides: str
    logits: str


def read_card(model: onnx.ModelProto, origin: object) -> ForeignCard:
    """Describe the file, or refuse it."""
    metadata = _metadata(model)
    if "names" not in metadata or "stride" not in metadata:
        raise ModelError(f"{origin} was not written by `yolov14 export` or by Ultralytics: it has neither's metadata.")
    if (task := metadata.get("task", "detect")) != "detect":
        raise ModelError(f"{origin} is a model for the task '{task}'. Only a 'detect' model gives plain boxes.")
    batch, channels, height, width = _input_shape(model, origin)
    if batch > 1:
        raise ModelError(f"{origin} takes {batch} pictures at once. Export it with batch=1, or with dynamic=True.")
    if channels not in _FROM_BGR:
        raise ModelError(f"{origin} takes {channels} channels, and a camera gives colour or grey.")
    if _opset(model) < _OLDEST_OPSET:
        raise ModelError(f"{origin} has opset {_opset(model)}. Export it with opset={_OLDEST_OPSET} or later.")
    if any(tensor.data_location == TensorProto.EXTERNAL for tensor in _tensors(model.graph)):
        raise ModelError(f"{origin} keeps its weights in another file. Save it as a single file.")
    if _find_head({output: node for node in model.graph.node for output in node.output}) is None:
        raise ModelError(f"{origin} does not end in the detection head of YOLOv8, YOLO11, YOLO12 or YOLO26.")
    named = re.match(r"Ultralytics (YOLO\S+)", metadata.get("description", ""))
    return ForeignCard(
        scale="",
        names=_names(metadata, origin),
        licence=metadata.get("license", "unknown").split(" License")[0],
        trained_parts=(),
        maker="Ultralytics",
        architecture=named[1] if named else "YOLO",
        size=(width, height) if width and height else None,
    )


def specialise(model: onnx.ModelProto, variant: Variant, classes: int) -> onnx.ModelProto:
    """The FP32 graph for one shape, from `image` to boxes and logits. It spends `model`."""
    stride, (_, channels, _, _) = int(_metadata(model)["stride"]), _input_shape(model, "The model")
    height, width = (-(-side // stride) * stride for side in (variant.height, variant.width))
    pixels = _input(model).name
    _widen(model.graph)
    opset = helper.make_opsetid("", _opset(model))
    del model.graph.input[:], model.graph.value_info[:], model.opset_import[:]
    model.opset_import.append(opset)
    model.graph.input.append(helper.make_tensor_value_info(pixels, TensorProto.FLOAT, [1, channels, height, width]))
    for output in model.graph.output:
        output.type.tensor_type.ClearField("shape")

    graph = Graph(fold_constants(model))
    head = _find_head(graph.producers)
    if head is None or graph.shapes[head.logits][1] != classes:
        raise ModelError(f"its head does not give the {classes} classes that its metadata names")
    boxes = graph.add("Mul", graph.add("Concat", head.top_left, head.bottom_right, axis=1), head.strides)
    graph.outputs = [graph.add("Transpose", columns, perm=[0, 2, 1]) for columns in (boxes, head.logits)]

    image = graph.add("Transpose", graph.add("Cast", "image", to=TensorProto.FLOAT), perm=[0, 3, 1, 2])
    if (height, width) != (variant.height, variant.width):  # a head with a fourth scale wants multiples of 64
        margins = np.array([0, 0, 0, 0, 0, 0, height - variant.height, width - variant.width], np.int64)
        image = graph.add("Pad", image, margins, np.array(_GREY, np.float32))
    _feed(graph, pixels, image, (_FROM_BGR[channels] / 255).astype(np.float32))
    graph.inputs = [helper.make_tensor_value_info("image", TensorProto.UINT8, [1, variant.height, variant.width, 3])]
    return graph.model()


def _feed(graph: Graph, pixels: str, image: str, mix: np.ndarray) -> None:
    """Mix BGR into the model's channels within its first convolution, where that costs nothing."""
    for node in graph.nodes():
        if node.op_type == "Conv" and node.input[0] == pixels and node.input[1] in graph.constants:
            node.input[:2] = image, graph.constant(np.einsum("ocyx,cb->obyx", graph.constants[node.input[1]], mix))
    graph.replace(pixels, graph.add("Conv", image, mix[:, :, None, None]))


def _find_head(producers: Mapping[str, NodeProto]) -> _Head | None:
    def made_by(operator: str, name: str) -> NodeProto | None:
        node = producers.get(name)
        while node and node.op_type in ("Cast", "Identity", "QuantizeLinear", "DequantizeLinear"):
            node = producers.get(node.input[0])
        return node if node and node.op_type == operator else None

    for join in producers.values():
        if join.op_type != "Concat" or len(join.input) != 2 or attributes(join).get("axis") != 1:
            continue
        scaled, scores = made_by("Mul", join.input[0]), made_by("Sigmoid", join.input[1])
        if scaled and scores and (box := made_by("Concat", scaled.input[0])) and len(box.input) == 2:
            size = made_by("Sub", box.input[1])  # a centre and a size, which come from the two corners
            top_left, bottom_right = size.input[::-1] if size else box.input
            return _Head(top_left, bottom_right, scaled.input[1], scores.input[0])
    return None


def _widen(graph: onnx.GraphProto) -> None:
    """Turn FP16 into FP32. The `precision` setting decides the arithmetic, as for any other model."""
    for tensor in _tensors(graph):
        if tensor.data_type == TensorProto.FLOAT16:
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float32), tensor.name))
    for attribute in (attribute for node in graph.node if node.op_type == "Cast" for attribute in node.attribute):
        if attribute.name == "to" and attribute.i == TensorProto.FLOAT16:
            attribute.i = TensorProto.FLOAT
    for output in graph.output:
        output.type.tensor_type.elem_type = TensorProto.FLOAT


def _tensors(graph: onnx.GraphProto) -> Iterator[TensorProto]:
    yield from graph.initializer
    yield from (attribute.t for node in graph.node for attribute in node.attribute if attribute.HasField("t"))


def _metadata(model: onnx.ModelProto) -> dict[str, str]:
    return {entry.key: entry.value for entry in model.metadata_props}


def _opset(model: onnx.ModelProto) -> int:
    return max((opset.version for opset in model.opset_import if opset.domain in ("", "ai.onnx")), default=0)


def _input(model: onnx.ModelProto) -> onnx.ValueInfoProto:
    return model.graph.input[0] if model.graph.input else onnx.ValueInfoProto()


def _input_shape(model: onnx.ModelProto, origin: object) -> list[int]:
    """Batch, channels, height and width, with 0 for what is free."""
    shape = [side.dim_value for side in _input(model).type.tensor_type.shape.dim]
    if len(shape) != 4:
        raise ModelError(f"{origin} does not take a batch of pictures.")
    return shape


def _names(metadata: Mapping[str, str], origin: object) -> tuple[str, ...]:
    """They are written as a Python literal: a dict by index, or in old files a list."""
    try:
        names = ast.literal_eval(metadata["names"])
        if int(metadata["stride"]) < 1 or not isinstance(names, (dict, list)) or not names:
            raise ValueError("it gives no stride or no classes")
        return tuple(str(names[index]) for index in range(len(names)))
    except (ValueError, SyntaxError, LookupError, TypeError, RecursionError, MemoryError) as error:
        raise ModelError(f"The metadata of {origin} is damaged: {error!r}") from error

"""A fixed-shape ONNX graph in a form that is easy to rewrite."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper


def attributes(node: NodeProto) -> dict[str, Any]:
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}


class Graph:
    """Nodes may be added in any order, and those that no output needs are dropped when the model is built."""

    def __init__(self, model: onnx.ModelProto) -> None:
        inferred = onnx.shape_inference.infer_shapes(model).graph
        self._opsets = model.opset_import
        self._counter = itertools.count(len(inferred.node))
        self.inputs = list(inferred.input)
        self.outputs = [output.name for output in inferred.output]
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in inferred.initializer}
        self.producers = {output: node for node in inferred.node for output in node.output}
        self.shapes = {
            value.name: [side.dim_value for side in value.type.tensor_type.shape.dim]
            for value in (*inferred.input, *inferred.value_info, *inferred.output)
        }

    def add(self, operator: str, *inputs: str | NDArray[Any], **options: Any) -> str:
        """Add a node, and return the name of its output. Arrays become constants."""
        output = self._fresh(operator)
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.producers[output] = helper.make_node(operator, names, [output], output, **options)
        return output

    def add_like(self, node: NodeProto, *inputs: str | NDArray[Any]) -> str:
        """Add a copy of a node, on other inputs."""
        return self.add(node.op_type, *inputs, **attributes(node))

    def constant(self, value: NDArray[Any]) -> str:
        name = self._fresh("constant")
        self.constants[name] = value
        return name

    def replace(self, old: str, new: str) -> None:
        """Make all that reads `old` read `new`, which must not depend on `old`."""
        self.outputs = [new if name == old else name for name in self.outputs]
        for node in self.producers.values():
            if old in node.input:
                node.input[:] = [new if name == old else name for name in node.input]

    def nodes(self, outputs: Iterable[str] | None = None) -> list[NodeProto]:
        """The nodes that the outputs need, each after those that it reads."""
        ordered: list[NodeProto] = []
        seen: set[str] = set()
        stack = [(name, False) for name in reversed(list(outputs or self.outputs))]
        while stack:
            name, inputs_done = stack.pop()
            if inputs_done:
                ordered.append(self.producers[name])
            elif name in self.producers and name not in seen:
                seen.update(self.producers[name].output)
                stack += [(name, True), *((source, False) for source in reversed(self.producers[name].input))]
        return ordered

    def model(
        self, outputs: Sequence[str] | None = None, inputs: Sequence[onnx.ValueInfoProto] | None = None
    ) -> onnx.ModelProto:
        nodes = self.nodes(outputs)
        used = dict.fromkeys(name for node in nodes for name in node.input if name in self.constants)
        graph = helper.make_graph(
            nodes,
            "yolov14",
            inputs or self.inputs,
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs or self.outputs],
            [numpy_helper.from_array(np.asarray(self.constants[name]), name) for name in used],
        )
        return helper.make_model_gen_version(graph, opset_imports=self._opsets)

    def _fresh(self, kind: str) -> str:
        while (name := f"{kind}.{next(self._counter)}") in self.producers or name in self.constants:
            pass
        return name

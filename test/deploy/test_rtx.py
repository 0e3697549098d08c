"""Our builder against a real one: TensorRT-RTX, which builds engines without a GPU.

A pass shows that a TensorRT parser and optimiser accept the graph. It proves neither the numerics nor TensorRT 10.3.
"""

import itertools
import os
from types import SimpleNamespace

import onnx
import pytest
from networks import ALL_PARTS, photos, random_checkpoint, with_trained_additions

from yolov14_core.errors import ModelError
from yolov14_core.runtime.cache import Cache
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.tensorrt import builder
from yolov14_core.runtime.tensorrt.graph import engine_graph
from yolov14_core.runtime.tensorrt.library import Library
from yolov14_core.runtime.variant import Variant
from yolov14_core.views import VIEWS

pytest.importorskip("tensorrt_rtx_libs")
rtx = pytest.importorskip("tensorrt_rtx_bindings")
pytestmark = pytest.mark.filterwarnings("ignore:.*Timing cache operations are no-ops")

KINDS = list(itertools.product("ns", ("fp16", "int8")))
EVERY_BUILD = [(*kind, view) for kind in KINDS for view in VIEWS]
# Only the panorama has other layers; the other views differ in one constant, so they take the kinds in turn.
# Scale s has the same layers, and takes longer.
BUILDS = [(*kind, "panoramic") for kind in KINDS[:2]] + [("s", "int8", "pinhole")]
BUILDS += [
    (*kind, view) for kind, view in zip(itertools.cycle(KINDS[:2]), [one for one in VIEWS if one != "panoramic"])
]


class Builder:
    """Names the GPU that is not here."""

    gpu = rtx.ComputeCapability.SM75  # the T4

    def __init__(self, logger):
        self._real = rtx.Builder(logger)

    def __getattr__(self, name):
        return getattr(self._real, name)

    def create_builder_config(self):
        config = self._real.create_builder_config()
        config.num_compute_capabilities = 1
        config.set_compute_capability(self.gpu, 0)
        return config


LIBRARY = Library(SimpleNamespace(**{**vars(rtx), "__version__": "11.0", "Builder": Builder}))


@pytest.fixture(scope="module")
def model_n(trained_model, calibrated):
    return StoredModel(str(calibrated(trained_model, photos(128, 128))))


@pytest.fixture(scope="module")
def model_s(calibrated, tmp_path_factory):
    path = tmp_path_factory.mktemp("s") / "s.safetensors"
    with_trained_additions(random_checkpoint("s")).save(path)
    return StoredModel(str(calibrated(StoredModel(str(path)), photos(128, 128))))


@pytest.mark.parametrize(("scale", "precision", "view"), EVERY_BUILD if os.environ.get("YOLOV14_TEST_ALL") else BUILDS)
def test_engines_build(request, tmp_path, scale, precision, view):
    model = request.getfixturevalue(f"model_{scale}")
    assert (model.card.scale, model.card.trained_parts) == (scale, ALL_PARTS)
    graph = engine_graph(model, Variant(256, 512, view, view == "panoramic"), precision)
    operators = {node.op_type for node in onnx.load_from_string(graph.content).graph.node}
    assert ("QuantizeLinear" in operators) == (precision == "int8")
    assert not operators & {"GridSample", "ScatterND", "NonMaxSuppression", "NonZero", "If", "Shape"}
    assert len(builder.build_engine(LIBRARY, graph, 1 << 30, Cache(tmp_path))) > len(graph.content) / 4


def test_fp32_builds_for_the_largest_canvas(plain_onnx, tmp_path, monkeypatch):
    monkeypatch.setattr(Builder, "gpu", rtx.ComputeCapability.SM86)  # RTX has no FP32 for the T4
    graph = engine_graph(StoredModel(str(plain_onnx)), Variant(992, 1728), "fp32")
    assert len(builder.build_engine(LIBRARY, graph, builder.workspace_for(8 << 30), Cache(tmp_path))) > 1e6


def test_a_rejected_graph_gives_the_parsers_reason(plain_onnx, tmp_path):
    graph = engine_graph(StoredModel(str(plain_onnx)), Variant(64, 64), "fp16")
    model = onnx.load_from_string(graph.content)
    next(node for node in model.graph.node if node.op_type == "Sigmoid").op_type = "Unheard"
    with pytest.raises(ModelError, match=r"rejects the graph: \w+"):
        builder.build_engine(LIBRARY, graph._replace(content=model.SerializeToString()), 1 << 30, Cache(tmp_path))


class Layer:
    """A parsed layer that notes its pins, since RTX has none."""

    precision = None

    def __init__(self, real):
        self._real = real

    def __getattr__(self, name):
        return getattr(self._real, name)

    def set_output_type(self, index, dtype):
        assert self._real.get_output(index).dtype == dtype


def test_pins_for_old_versions_reach_the_layers_that_a_real_parser_makes(trained_model):
    graph = engine_graph(trained_model, Variant(64, 96), "fp16", strongly_typed=False)
    network = Builder(LIBRARY.logger).create_network(0)
    parser = rtx.OnnxParser(network, LIBRARY.logger)
    assert parser.parse(graph.content)
    layers = [Layer(network.get_layer(index)) for index in range(network.num_layers)]
    builder._pin(rtx, SimpleNamespace(num_layers=len(layers), get_layer=layers.__getitem__), graph.pinned)
    pinned = [layer for layer in layers if layer.precision]
    assert {layer.type.name for layer in pinned} >= {"SOFTMAX", "CONSTANT", "REDUCE", "TOPK", "GATHER"}
    assert not {layer.type.name for layer in pinned} & {"CONVOLUTION", "MATRIX_MULTIPLY", "CAST"}
    floors = [layer for layer in layers if layer.name.rpartition("/")[2].startswith("Floor")]
    assert floors
    assert all(layer.precision for layer in floors)

"""Buffers, shapes, CUDA graphs and errors, against the strict stand-ins."""

import gc
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace

import numpy as np
import pytest
from networks import photos

from yolov14_core.errors import ModelError
from yolov14_core.runtime import shortlist
from yolov14_core.runtime.backends.onnxruntime import dense_runner
from yolov14_core.runtime.backends.tensorrt import TensorRt
from yolov14_core.runtime.candidates import pick_candidates
from yolov14_core.runtime.selfcheck import check
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.tensorrt.cuda import CudaError
from yolov14_core.runtime.variant import Variant

VARIANT = Variant(224, 256)  # 1176 cells: more than a shortlist holds
PHOTOS = photos(VARIANT.width, VARIANT.height)
ONE_SET = [slice(0, 80)]
_BUILT = {}


@pytest.fixture(scope="module")
def model(plain_onnx):
    return StoredModel(str(plain_onnx))


@pytest.fixture(scope="module")
def reference(model):
    return dense_runner(model.specialised(VARIANT).SerializeToString(), 1)


@pytest.fixture
def load(gpu, model):
    backend = TensorRt(model, "fp32")
    engine = _BUILT["engine"] = _BUILT.get("engine") or backend.compile(VARIANT)
    yield lambda streams=1, variant=VARIANT: backend.load(variant, engine, streams)
    gc.collect()
    assert not gpu.contexts


def rows(candidates):
    table = np.column_stack([candidates.boxes, candidates.scores, candidates.class_ids])
    return table[np.lexsort(table[:, [5, 0, 1, 2, 3]].T)]


def assert_same(output, expected, confidence=0.05, wanted=None, sets=ONE_SET):
    ours, theirs = output.pick(confidence, wanted), pick_candidates(expected, confidence, wanted, sets)
    assert len(theirs.scores)
    np.testing.assert_allclose(rows(ours), rows(theirs), rtol=1e-4, atol=1e-4)


def test_each_frame_is_one_graph_launch_and_little_comes_back(gpu, load, reference):
    (runner,) = load()
    gpu.cuda.calls.clear()
    gpu.cuda.downloaded.clear()
    for photo in PHOTOS:
        assert_same(runner(photo), reference(photo))
    assert gpu.cuda.calls == {"cudaGraphLaunch": 3, "cudaStreamSynchronize": 3}
    assert gpu.cuda.downloaded == [shortlist.LENGTH * 6 * 4] * 3


def test_a_crowd_beyond_the_shortlist_loses_nothing(load, reference):
    (runner,) = load()
    expected = reference(PHOTOS[0])
    assert len(pick_candidates(expected, 0, None, ONE_SET).scores) > shortlist.LENGTH
    assert_same(runner(PHOTOS[0]), expected, confidence=0)
    weakest = np.arange(80) == expected.logits[expected.logits.max(1).argmin()].argmax()
    assert_same(runner(PHOTOS[0]), expected, confidence=0, wanted=weakest)


def test_each_set_of_classes_has_rows_of_its_own(gpu, model, reference):
    split = copy(model)
    split.card = replace(model.card, added_at=(1, 40))
    backend = TensorRt(split, "fp32")
    (runner,) = backend.load(VARIANT, backend.compile(VARIANT), 1)
    expected = reference(PHOTOS[0])
    for confidence in (0.001, 0):
        assert_same(runner(PHOTOS[0]), expected, confidence, sets=split.card.class_sets)
    assert len(runner(PHOTOS[0]).pick(0, None).scores) == 3 * len(expected.logits)
    check(runner(PHOTOS[0]), expected, 3)
    with pytest.raises(ModelError, match="not those of the model"):
        check(runner(PHOTOS[0]), expected, 1)


def test_candidates_outlive_the_next_frame_and_the_runner(load, reference):
    (runner,) = load()
    first = runner(PHOTOS[0]).pick(0.05, None)
    runner(PHOTOS[1])
    del runner
    expected = pick_candidates(reference(PHOTOS[0]), 0.05, None, ONE_SET)
    np.testing.assert_allclose(rows(first), rows(expected), rtol=1e-4)


def test_streams_do_not_share_buffers(load, reference):
    with ThreadPoolExecutor(3) as pool:
        outputs = list(pool.map(lambda runner, photo: runner(photo), load(3), PHOTOS))
    for output, photo in zip(outputs, PHOTOS, strict=True):
        assert_same(output, reference(photo))


def test_wrong_shapes_are_refused(gpu, load):
    (runner,) = load()
    for canvas in (PHOTOS[0][:1], PHOTOS[0][..., :1], PHOTOS[0].swapaxes(0, 1), PHOTOS[0].astype(np.float32)):
        with pytest.raises(ModelError, match=r"takes uint8 of shape \(224, 256, 3\)"):
            runner(canvas)
    with pytest.raises(ModelError, match=r"not built by yolov14 for 224×256.*image \(1, 224, 256, 3\)"):
        load(variant=Variant(256, 224))


def test_all_is_released_with_the_last_reference(gpu, load):
    runners = load(2)
    assert len(gpu.contexts) == 2
    del runners
    assert not gpu.cuda.held
    assert not gpu.contexts


@pytest.mark.parametrize("step", ["engine", "cudaStreamBeginCapture", "cudaStreamEndCapture", "cudaGraphInstantiate"])
def test_it_runs_without_a_graph_if_the_capture_fails(gpu, load, reference, caplog, step):
    gpu.capturable, gpu.cuda.failing = step != "engine", {step: "always"}
    (runner,) = load()
    assert "without a CUDA graph" in caplog.text
    assert_same(runner(PHOTOS[0]), reference(PHOTOS[0]))
    del runner
    caplog.clear()
    gc.collect()
    assert not gpu.cuda.held


@pytest.mark.parametrize(
    ("function", "call"),
    [
        ("cudaStreamCreateWithFlags", 1),
        ("cudaMallocHost", 2),
        ("cudaMalloc", 3),
        ("cudaMemcpyAsync", 1),
        ("cudaMemcpyAsync", 2),
        ("cudaStreamSynchronize", 1),
    ],
)
def test_a_failed_start_names_the_call_and_leaks_nothing(gpu, load, function, call):
    gpu.cuda.failing = {function: call}
    with pytest.raises(CudaError, match=f"{function} failed with cudaErrorUnknown"):
        load()
    assert not gpu.cuda.held


def test_tensorrts_own_failures_carry_its_reason(gpu, load):
    gpu.faults["context"] = True
    with pytest.raises(ModelError, match="create an execution context: out of memory"):
        load()
    gpu.faults, gpu.runs = {}, False
    with pytest.raises(ModelError, match=r"run the engine: Cuda Runtime"):
        load()
    assert not gpu.cuda.held


@pytest.mark.parametrize("function", ["cudaGraphLaunch", "cudaStreamSynchronize"])
def test_a_failed_frame_raises_and_the_next_is_right(gpu, load, reference, function):
    (runner,) = load()
    gpu.cuda.failing = {function: gpu.cuda.calls[function] + 1}
    with pytest.raises(CudaError, match=function):
        runner(PHOTOS[0])
    assert_same(runner(PHOTOS[1]), reference(PHOTOS[1]))


def test_a_failed_release_is_told_and_the_rest_goes_on(gpu, load, caplog):
    gpu.cuda.failing = {"cudaFree": 1}
    load()
    assert "cudaFree failed" in caplog.text
    assert [kind for kind, _ in gpu.cuda.held.values()] == ["device memory"]


def test_an_overflow_on_a_later_frame_is_not_taken_for_an_empty_scene(gpu, load):
    (runner,) = load()
    gpu.faults["fp32"] = lambda strongest, cells: strongest.fill(np.nan)
    with pytest.raises(ModelError, match="NaN"):
        runner(PHOTOS[0]).pick(0.25, None)

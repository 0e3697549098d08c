"""Measuring what values the network's tensors take on a user's own frames, for INT8."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from yolov14_core.picture import Image
from yolov14_core.runtime.backends.cpu import session_stage
from yolov14_core.runtime.graph import Graph
from yolov14_core.runtime.machine import usable_cores
from yolov14_core.runtime.neighbourhoods import Stage
from yolov14_core.runtime.quantise import quantisable
from yolov14_core.runtime.store import StoredModel
from yolov14_core.runtime.variant import Variant


def measure_ranges(model: StoredModel, canvases: Iterable[tuple[Variant, Image]]) -> dict[str, list[list[float]]]:
    """Return `ModelCard.ranges`. They serve every shape and view, whichever ones they were measured on."""

    @lru_cache(maxsize=2)
    def probe(variant: Variant) -> tuple[list[str], Stage]:
        graph = Graph(model.specialised(variant))
        convolutions = quantisable(graph)
        statistics = [
            graph.add(reduction, conv.input[0], axes=[0, 2, 3], keepdims=0)
            for conv in convolutions
            for reduction in ("ReduceMin", "ReduceMax", "ReduceMean")
        ]
        stage = session_stage(graph.model(statistics).SerializeToString(), usable_cores())
        return [conv.name for conv in convolutions], stage

    seen: dict[str, list[np.ndarray]] = {}
    for variant, canvas in canvases:
        names, stage = probe(variant)
        outputs = stage([canvas[None]])
        for index, name in enumerate(names):
            seen.setdefault(name, []).append(np.stack(outputs[3 * index : 3 * index + 3]))
    ranges = {}
    for name, rows in seen.items():
        lows, highs, means = np.stack(rows, axis=1).astype(np.float64)
        ranges[name] = np.round([lows.min(0), highs.max(0), means.mean(0)], 5).tolist()
    return ranges

import numpy as np
import pytest

from yolov14_core.live.cap import LiveCap
from yolov14_core.sources.rate import RateLimit

ARRIVALS = 5000 + np.arange(600) / 30
JITTER = np.random.default_rng(0).uniform(-1, 1, len(ARRIVALS))


def admitted(stamps, arrivals=ARRIVALS, rate=2):
    cap = LiveCap(rate)
    passed = [cap.admits(stamp, arrival) for stamp, arrival in zip(stamps, arrivals, strict=True)]
    assert cap.refused == passed.count(False)
    return passed


@pytest.mark.parametrize(
    "stamps",
    [
        pytest.param(0 * ARRIVALS, id="none"),
        pytest.param(np.arange(600) // 3 / 10, id="a clock of 10 Hz"),
        pytest.param(1.8e9 + np.floor(ARRIVALS), id="whole seconds"),
        pytest.param(ARRIVALS % 1.1, id="a short bag in a loop"),
        pytest.param(np.minimum(ARRIVALS, 5005) + np.maximum(ARRIVALS - 5015, 0), id="a clock that pauses"),
    ],
)
def test_the_cap_holds_whatever_the_stamps(stamps):
    passed = np.flatnonzero(admitted(stamps))
    assert 39 <= len(passed) <= 41 and np.diff(passed).max() <= 17


def test_sound_stamps_pick_the_same_frames_as_in_a_bag_at_any_speed():
    stamps, limit = 1.8e9 + ARRIVALS + JITTER / 300, RateLimit(7)
    offline = [limit.admits(stamp) for stamp in stamps]
    assert admitted(stamps, ARRIVALS / 4, 7) == admitted(stamps, ARRIVALS * 3, 7) == offline


def test_a_slow_camera_without_stamps_loses_nothing():
    assert all(admitted(0 * ARRIVALS, ARRIVALS * 6, rate=10))

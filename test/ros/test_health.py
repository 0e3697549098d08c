import numpy as np
import pytest

from yolov14_core.live.health import Health


def report(stamps, infos=0, now=None):
    clock = [0.0]
    health = Health(lambda: clock[0])
    for clock[0] in stamps:
        health.received(clock[0])
        health.published(0.02, 0.01)
    for _ in range(infos):
        health.received_info()
    clock[0] = now or clock[0]
    return health.report()


def steady(rate, seconds=4.9):
    return np.arange(0, seconds, 1 / rate)


def test_rates_and_latency():
    made = report(steady(30, 20))
    assert (made.received, made.published, made.latency, made.processing) == (600, 600, 0.02, 0.01)
    assert made.input_rate == pytest.approx(30) and made.output_rate == pytest.approx(30)


def test_the_rate_falls_when_frames_stop():
    assert report(steady(30, 2), now=4).input_rate == pytest.approx(15)
    silent = report(steady(30, 2), now=9)
    assert silent.input_rate == 0 and silent.silence > 7 and silent.latency is None


def test_a_stamp_from_another_clock_gives_no_latency():
    health = Health()
    health.published(1.8e9, 0.01)
    health.published(-40, 0.01)
    assert health.report().latency is None


@pytest.mark.parametrize("lost", [0.4, 0.6, 0.8, 0.95])
@pytest.mark.parametrize("seed", range(5))
def test_skipping_stamps_show_loss(lost, seed):
    rng, stamps = np.random.default_rng(seed), steady(30, 15)
    stamps += rng.normal(0, 0.001, len(stamps))
    assert "the stamps skip" in report(stamps[rng.random(len(stamps)) > lost]).loss


def test_camera_info_without_images_shows_loss():
    assert report([1.0, 2.0], infos=100).loss == "100 CameraInfo messages arrived with 2 images"


@pytest.mark.parametrize(
    "stamps",
    [
        steady(30),
        np.zeros(100),
        np.r_[steady(30, 1), 4 + steady(30, 0.9)],
        np.r_[steady(30, 2), 2 + steady(15, 2)],
        np.delete(steady(30), [10, 50, 90, 120]),
        np.cumsum(np.random.default_rng(0).uniform(0.01, 0.06, 130)),
    ],
    ids=["steady", "no stamps", "a pause", "half the rate", "a few lost", "jitter"],
)
def test_these_are_no_loss(stamps):
    assert report(stamps, infos=len(stamps) + 1).loss is None

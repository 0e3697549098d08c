"""The scheduler, with a detector whose steps the test holds and releases. No ROS."""

import threading
import time
from collections import Counter
from types import SimpleNamespace

import pytest

from yolov14_core.errors import FrameError, ModelError
from yolov14_core.frame import Frame
from yolov14_core.live.scheduler import Scheduler


def until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


class HeldDetector:
    """A message is its own picture and its own result. `holds[step, message]` stops that step until it is set."""

    def __init__(self, streams):
        self.streams, self.holds, self.entered = streams, {}, []
        self.uncompiled, self.running, self.most_running = set(), set(), 0

    def hold(self, step, message):
        return self.holds.setdefault((step, message), threading.Event())

    def step(self, step, message):
        self.entered.append((step, message))
        if (step, message) in self.holds:
            self.holds[step, message].wait()

    def prepare(self, message, camera, gravity):
        self.step("prepare", message)
        if message == "broken":
            raise FrameError("cut short")
        return SimpleNamespace(message=message, plan=SimpleNamespace(reason="asked for"))

    def is_compiled(self, job):
        return job.message not in self.uncompiled

    def compile(self, job):
        self.step("compile", job.message)
        if job.message == "impossible":
            raise ModelError("cannot compile")
        self.uncompiled.discard(job.message)

    def infer(self, job):
        self.running.add(id(job))
        self.most_running = max(self.most_running, len(self.running))
        self.step("infer", job.message)
        time.sleep(0.002)
        self.running.remove(id(job))

    def finish(self, job):
        self.step("finish", job.message)
        return job.message


class Client:
    def __init__(self, scheduler):
        self.delivered, self.failed, self.scheduler = [], [], scheduler
        self.slot = scheduler.add(self)

    def offer(self, message):
        self.scheduler.offer(self.slot, message)

    def frame(self, message):
        return Frame("test", message)

    def deliver(self, message, frame, found):
        self.delivered.append(found)

    def fail(self, message, error):
        self.failed.append(str(error))


@pytest.fixture(params=[1, 2], ids=["1 stream", "2 streams"])
def rig(request):
    detector = HeldDetector(request.param)
    scheduler = Scheduler(detector)
    yield detector, [Client(scheduler) for _ in range(4)]
    for hold in detector.holds.values():
        hold.set()
    scheduler.close(timeout=20)
    assert detector.most_running <= detector.streams


def test_busy_cameras_share_evenly_in_order_and_every_frame_is_accounted_for(rig):
    _, clients = rig
    offered = Counter()
    while min(len(client.delivered) for client in clients) < 30:
        for client in [*clients, *[clients[0]] * 5]:
            offered[client] += 1
            client.offer(offered[client])
        time.sleep(0.0002)
    until(lambda: all(client.delivered[-1] == offered[client] for client in clients))
    counts = [len(client.delivered) for client in clients]
    assert max(counts) - min(counts) <= 0.2 * max(counts)
    for client in clients:
        assert client.delivered == sorted(set(client.delivered))
        assert len(client.delivered) + client.slot.skipped == offered[client]


@pytest.mark.parametrize("step", ["prepare", "finish", "compile"])
def test_one_cameras_slow_step_does_not_hold_up_the_others(rig, step):
    detector, (slow, other, *_) = rig
    detector.uncompiled.add("slow")
    hold = detector.hold(step, "slow")
    slow.offer("slow")
    until(lambda: (step, "slow") in detector.entered)
    for number in range(5):
        other.offer(number)
        until(lambda number=number: number in other.delivered)
    hold.set()
    until(lambda: slow.delivered == ["slow"])


def test_after_compiling_only_the_newest_frame_is_served(rig):
    detector, (client, *_) = rig
    detector.uncompiled.add("first")
    hold = detector.hold("compile", "first")
    client.offer("first")
    until(lambda: client.slot.compiling)
    for number in range(50):
        client.offer(number)
    hold.set()
    until(lambda: client.delivered == [49])
    assert client.slot.skipped == 50


def test_a_frame_that_overtakes_is_delivered_after_the_one_before(rig):
    detector, (client, *_) = rig
    hold = detector.hold("finish", 1)
    for number in (1, 2):
        client.offer(number)
        until(lambda number=number: ("finish", number) in detector.entered)
    assert client.delivered == []
    hold.set()
    until(lambda: client.delivered == [1, 2])


def test_failures_are_reported_once_and_the_next_frame_is_served(rig):
    detector, (client, *_) = rig
    detector.uncompiled.add("impossible")
    for count, message in enumerate(("broken", "impossible"), 1):
        client.offer(message)
        until(lambda count=count: len(client.failed) == count)
    client.offer("fine")
    until(lambda: client.delivered == ["fine"] and not client.slot.in_progress)
    assert client.failed == ["cut short", "cannot compile"]

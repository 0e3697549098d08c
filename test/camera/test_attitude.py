import math
from types import SimpleNamespace as Message

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from yolov14_core.camera import CameraSettings
from yolov14_core.camera.attitude import Attitude
from yolov14_core.camera.gravity import angles_of, gravity_at

OPTICAL_IN_BODY = Rotation.from_quat([-0.5, 0.5, -0.5, 0.5])  # REP 103


def header(stamp, frame=""):
    return Message(stamp=Message(sec=int(stamp), nanosec=round(stamp % 1 * 1e9)), frame_id=frame)


def quaternion(rotation):
    return Message(**dict(zip("xyzw", rotation.as_quat(), strict=True)))


def imu(stamp, rotation, covariance=0.0, force=(0, 0, 9.8)):
    return Message(
        header=header(stamp),
        orientation=quaternion(rotation),
        orientation_covariance=[covariance] * 9,
        linear_acceleration=Message(**dict(zip("xyz", force, strict=True))),
    )


def tf(stamp, parent, child, rotation):
    link = Message(
        header=header(stamp, parent),
        child_frame_id=child,
        transform=Message(translation=Message(x=0, y=0, z=0), rotation=quaternion(rotation)),
    )
    return Message(transforms=[link])


def turn(axis, degrees):
    return Rotation.from_euler(axis, degrees, degrees=True)


def attitude(**settings):
    return Attitude(CameraSettings(**{"attitude": "/imu", **settings}))


def test_any_body_and_mount_against_composed_rotations():
    rng = np.random.default_rng(0)
    for _ in range(50):
        body, roll, pitch = Rotation.from_quat(rng.normal(size=4)), rng.uniform(-180, 180), rng.uniform(-90, 90)
        optical = body * turn("y", -pitch) * turn("x", roll) * OPTICAL_IN_BODY
        in_ned = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]]) * body * turn("x", 180)
        for axes, reported in ("enu", body), ("ned", in_ned):
            buffer = attitude(roll=roll, pitch=pitch, attitude_axes=axes)
            buffer.add(imu(5, reported))
            np.testing.assert_allclose(buffer.gravity(5), optical.inv().apply([0, 0, -1]), atol=1e-9)
        assert angles_of(gravity_at(roll, pitch)) == pytest.approx((roll, pitch))


def test_every_message_type_gives_the_same():
    banked = quaternion(turn("x", 20))
    for message in (
        imu(1, turn("x", 20)),
        Message(header=header(1), pose=Message(pose=Message(orientation=banked))),
        Message(header=header(1), pose=Message(orientation=banked)),
        Message(header=header(1), transform=Message(rotation=banked)),
        Message(header=Message(stamp=Message(secs=1, nsecs=0)), quaternion=banked),
        imu(1, turn("x", 0), -1, (0, 9.8 * math.sin(math.radians(20)), 9.8 * math.cos(math.radians(20)))),
    ):
        buffer = attitude()
        buffer.add(message)
        assert buffer.gravity(1) == pytest.approx(gravity_at(20, 0))


@pytest.mark.parametrize(
    ("covariance", "force", "roll"), [(0, (0, 9.8, 0), 90), (0.01, (0, 9.8, 0), 0), (0, (0, 1.5, 0), 0)]
)
def test_an_orientation_that_the_driver_never_filled_in_is_not_taken_for_level(covariance, force, roll):
    buffer = attitude()
    buffer.add(imu(1, Rotation.identity(), covariance, force))
    assert buffer.gravity(1) == pytest.approx(gravity_at(roll, 0))


def test_interpolates_at_the_stamp_whatever_the_order_of_arrival():
    buffer = attitude()
    for stamp, bank in (10.2, 30), (10.0, 0), (10.1, 10):
        buffer.add(imu(stamp, turn("x", bank)))
    assert angles_of(buffer.gravity(10.15))[0] == pytest.approx(20)


def test_stale_attitude_falls_back_and_says_so_once(caplog):
    buffer = attitude()
    buffer.add(imu(1, turn("x", 20)))
    assert buffer.gravity(1.4) is not None
    assert [buffer.gravity(stamp) for stamp in (2, 3)] == [None, None]
    assert "stale, 2.0 s before" in buffer.problem
    assert caplog.text.count("Using the mount") == 1
    buffer.add(imu(4, turn("x", 20)))
    assert buffer.gravity(4) is not None
    assert buffer.problem is None


def test_a_looped_bag_starts_afresh():
    buffer = attitude()
    for stamp, bank in (1.1, 40), (5, 40), (1, 0):
        buffer.add(imu(stamp, turn("x", bank)))
    assert buffer.gravity(1.1) == pytest.approx((0, 1, 0))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (Message(header=header(1), quaternion=Message(x=math.nan, y=0, z=0, w=1)), "not a number"),
        (Message(), "no stamped"),
    ],
)
def test_unusable_messages_are_named(message, cause):
    buffer = attitude()
    buffer.add(message)
    assert buffer.gravity(1) is None
    assert cause in buffer.problem


def test_tf_is_followed_through_static_and_moving_links():
    buffer = attitude(attitude="odom", mount="up")
    buffer.add_transforms(tf(0, "base_link", "optical", turn("y", 40) * OPTICAL_IN_BODY), static=True)
    buffer.add_transforms(tf(0, "map", "odom", turn("x", 77)))
    for stamp, nod in (100.0, 0), (100.2, 20):
        buffer.add_transforms(tf(stamp, "/odom", "base_link", turn("z", 179) * turn("y", nod)))
    assert buffer.gravity(100.1, "optical") == pytest.approx(gravity_at(0, -50))
    assert buffer.gravity(102, "optical") is None
    assert buffer.gravity(100.1, "other") is None
    assert "'other'" in buffer.problem

"""Tracks and positions from a bag, on the command line."""

import json
import math

import numpy as np
import pytest
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation
from tracking.world import turned

from yolov14_core.camera import CameraSettings
from yolov14_core.cli.main import main
from yolov14_core.locating.telemetry import Telemetry

SIZE = (640, 480)


@pytest.fixture(scope="module")
def flight(ros):
    from tracking import flight

    return flight


@pytest.fixture(scope="module")
def recording(flight, data, tmp_path_factory):
    """Six frames. The other sensors report at 50 Hz, never at an image's stamp, and depth is recorded late."""
    from rclpy.serialization import serialize_message
    from recordings import ROS2
    from rosbags.rosbag2 import Writer

    person = flight.cut_out(data)
    moments = [(flight.START - 1, flight.fixed())]
    moments += [
        (seconds, flight.sensors(seconds)) for seconds in (flight.START - 0.047 + step / 50 for step in range(35))
    ]
    for seconds in (flight.START + step / flight.FPS for step in range(6)):
        images = flight.images(person, seconds)
        moments += [(seconds + 0.06, {"depth": images.pop("depth")}), (seconds, images)]
    path, connections = tmp_path_factory.mktemp("flight") / "bag", {}
    with Writer(path, version=9) as writer:
        for seconds, messages in sorted(moments, key=lambda moment: moment[0]):
            for topic, message in messages.items():
                if topic not in connections:
                    kind = f"{type(message).__module__.split('.')[0]}/msg/{type(message).__name__}"
                    connections[topic] = writer.add_connection(f"/{topic.lstrip('/')}", kind, typestore=ROS2)
                writer.write(connections[topic], round(seconds * 1e9), serialize_message(message))
    return path


def detect(recording, weights, capsys, *options):
    main(
        ["detect", str(recording), "--weights", str(weights), "--classes", "person", "--json", "-", *map(str, options)]
    )
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_ground_positions_geojson_and_the_output_bag(recording, flight, weights, capsys, tmp_path):
    where = "--attitude", "/odom", "--pitch", flight.PITCH, "--height-from", "/range", "--gps", "/fix"
    outputs = "--geojson", tmp_path / "a.geojson", "--bag", tmp_path / "out"
    lines = detect(recording, weights, capsys, "--track", *where, *outputs)
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    with AnyReader([tmp_path / "out"]) as reader:
        written = [(one.topic, reader.deserialize(data, one.msgtype)) for one, _, data in reader.messages()]
    assert {message.detections[0].id for _, message in written} == {"1"}
    objects = [message for topic, message in written if topic == "/yolov14/camera/objects"]
    assert len(lines) == 6
    errors = []
    for line, feature, array in zip(lines, features, objects, strict=True):
        (found,), (rotation, place) = line["detections"], flight.camera(line["stamp"])
        distance = np.linalg.norm(flight.FOOT - place)
        errors.append(np.linalg.norm(rotation.apply(found["position"]) + place - flight.FOOT) / distance)
        on_the_globe = flight.metres_from_the_person(found["longitude"], found["latitude"])
        assert on_the_globe == pytest.approx(errors[-1] * distance, abs=0.01)
        assert feature["geometry"]["coordinates"] == [found["longitude"], found["latitude"]]
        assert found["id"] == feature["properties"]["id"] == 1 and line["frame"] == array.header.frame_id == "optical"
        assert array.detections[0].results[0].pose.pose.position.z == pytest.approx(found["position"][2], abs=1e-3)
    assert max(errors) < flight.TOLERANCE and sorted(errors)[-2] < 0.02


def test_depth_in_the_map(recording, flight, weights, capsys):
    for line in detect(recording, weights, capsys, "--attitude", "map", "--depth", "depth", "--target-frame", "map"):
        assert line["frame"] == "map" and "id" not in line["detections"][0]
        assert np.linalg.norm(line["detections"][0]["position"] - flight.FOOT - (0, 0, 0.875)) < 0.1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--height-from", "/rang"], "Did you mean '/range'"),
        (["--depth", "/imu"], "/imu is sensor_msgs/msg/Imu"),
        (["--height", "2", "--height-from", "/range"], "not both"),
        (["--height", "2", "--geojson", "unused.geojson"], "needs --gps"),
    ],
)
def test_wrong_settings_are_refused(recording, capsys, options, cause):
    assert main(["detect", str(recording), "--weights", "unread.pt", *options])
    assert cause in capsys.readouterr().err


def situation(flight, change=lambda sensors: None, **settings):
    telemetry, sensors = Telemetry(CameraSettings(**settings)), flight.sensors(flight.START)
    change(sensors)
    if settings.get("attitude") == "map":
        telemetry.attitude.add_transforms(sensors["/tf"])
        telemetry.attitude.add_transforms(flight.fixed()["/tf_static"], static=True)
    elif "attitude" in settings:
        telemetry.attitude.add(sensors[settings["attitude"]])
    for one in telemetry.inputs:
        one.add(sensors[one.topic])
    return telemetry.situation(flight.START, "optical", SIZE), " ".join(telemetry.problems.values())


def test_where_the_height_comes_from(flight):
    true, slant = flight.camera(flight.START)[1][2], flight.sensors(flight.START)["range"].range

    def unlinked(sensors):
        sensors["range"].header.frame_id = "elsewhere"

    assert situation(flight, attitude="odom", gps="fix")[0].height is None
    for settings in ({"attitude": "imu"}, {"attitude": "map"}, {"attitude": "map", "change": unlinked}):
        assert situation(flight, height_from="range", **settings)[0].height == pytest.approx(true)
    assert situation(flight, attitude="imu", height_from="odom")[0].height == pytest.approx(true)
    assert situation(flight, attitude="imu", height_from="range", rangefinder="vertical")[0].height == pytest.approx(
        slant
    )
    for reading in (math.inf, -math.inf, math.nan, 0.1, 50.0):
        known, problem = situation(
            flight, lambda sensors, r=reading: setattr(sensors["range"], "range", r), height_from="range"
        )
        assert known.height is None and "out of the sensor's range" in problem


def test_where_north_comes_from(flight):
    def as_ned(sensors):
        swap, flip = Rotation.from_matrix([[0, 1, 0], [1, 0, 0], [0, 0, -1]]), Rotation.from_euler("x", np.pi)
        turn = sensors["imu"].orientation
        turn.x, turn.y, turn.z, turn.w = (swap * flight.body(flight.START)[0] * flip).as_quat().tolist()

    true, common = flight.camera(flight.START)[0], {"height": 2, "gps": "fix", "pitch": flight.PITCH}
    for settings, expected in (
        ({"attitude": "imu"}, true),
        ({"attitude": "imu", "attitude_axes": "ned", "change": as_ned}, true),
        ({"attitude": "imu", "heading": 80}, Rotation.from_euler("z", 10, degrees=True) * true),
        ({"heading": 180}, turned(-90, flight.PITCH)),
        ({"heading": 180, "attitude_axes": "ned"}, turned(-90, flight.PITCH)),
    ):
        known, problem = situation(flight, **common, **settings)
        assert known.orientation == pytest.approx(expected.as_matrix()) and known.fix and not problem
    assert "north is unknown" in situation(flight, **common)[1]
    assert (
        "no fix"
        in situation(flight, lambda sensors: setattr(sensors["fix"].status, "status", -1), heading=0, **common)[1]
    )


def test_a_pose_that_has_not_come_is_awaited_and_never_held_through_a_turn(flight):
    telemetry = Telemetry(CameraSettings(attitude="imu", height=2, target_frame="map"))
    telemetry.add_transforms(flight.fixed()["/tf_static"], static=True)
    for seconds in (-0.2, -0.1, 0.1):
        known = telemetry.situation(flight.START, "optical", SIZE)
        assert telemetry.awaits(flight.START, "optical")
        sensors = flight.sensors(flight.START + seconds)
        telemetry.attitude.add(sensors["imu"])
        telemetry.add_transforms(sensors["/tf"])
    assert known.target is None and known.down is None and set(telemetry.problems) == {"attitude", "target_frame"}
    assert not telemetry.awaits(flight.START, "optical")
    target = telemetry.situation(flight.START, "optical", SIZE).target
    assert target[:3, 3] == pytest.approx(flight.camera(flight.START)[1], abs=1e-3) and not telemetry.problems

"""Identities and frame conventions, through the node over DDS."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation


def xyz(point):
    return np.array([point.x, point.y, point.z])


def test_a_yawing_drone_keeps_and_places_a_person(robot, data):
    from rclpy.qos import DurabilityPolicy, QoSProfile
    from std_msgs.msg import String
    from tracking import flight
    from vision_msgs.msg import Detection3DArray
    from visualization_msgs.msg import Marker, MarkerArray

    person = flight.cut_out(data)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    fixed, publishers = flight.fixed(), {}
    for topic, message in {**fixed, **flight.sensors(flight.START), **flight.images(person, flight.START)}.items():
        publishers[topic] = robot.node.create_publisher(type(message), topic, latched if topic in fixed else 20)

    def publish(messages):
        for topic, message in messages.items():
            publishers[topic].publish(message)

    publish(fixed)
    cameras = {
        "imu": {"attitude": "imu", "pitch": flight.PITCH, "height_from": "range", "gps": "fix"},
        "tf": {"attitude": "map", "height_from": "range", "target_frame": "map"},
        "stereo": {"attitude": "map", "depth": "depth", "target_frame": "map"},
    }
    untilted = {"bare.view": "ground", "bare.height": 2.5, "bare.image": "image_raw"}
    own = {
        f"{name}.{key}": value for name, one in cameras.items() for key, value in {**one, "image": "image_raw"}.items()
    }
    robot.start(cameras=[*cameras, "bare"], track=True, classes="person", streams=1, **own, **untilted)
    flat = {name: robot.listen(f"{name}/detections") for name in cameras}
    placed = {name: robot.listen(f"{name}/objects", Detection3DArray) for name in cameras}
    markers, geojson = robot.listen("tf/markers", MarkerArray), robot.listen("imu/geojson", String)

    def hover():
        publish(flight.sensors(flight.START) | flight.images(person, flight.START))

    robot.until(lambda: all([*placed.values(), *flat.values(), markers, geojson]), hover, 0.3)
    # All at once, since DDS may hold back small messages for seconds after a large one overflows its buffers.
    for step in range(1, 14):
        publish(flight.sensors(flight.START + 0.043 * step))
    assert all(publisher.wait_for_all_acked() for publisher in publishers.values())
    for seconds in (flight.START + step / flight.FPS for step in range(1, 6)):
        images = flight.images(person, seconds)
        stamp = images["image_raw"].header.stamp
        robot.until(
            lambda stamp=stamp: all(heard[-1].header.stamp == stamp for heard in [*placed.values(), *flat.values()]),
            lambda images=images: publish(images),
            period=1,
        )
        (rotation, place), arrays = flight.camera(seconds), {name: heard[-1] for name, heard in placed.items()}
        assert [one.header.frame_id for one in arrays.values()] == ["optical", "map", "map"]
        (imu,), (tf,), (stereo,) = (one.detections for one in arrays.values())
        allowed = flight.TOLERANCE * np.linalg.norm(flight.FOOT - place)
        assert (
            np.linalg.norm(xyz(imu.results[0].pose.pose.position) - rotation.inv().apply(flight.FOOT - place)) < allowed
        )
        assert np.linalg.norm(xyz(tf.results[0].pose.pose.position) - flight.FOOT) < allowed
        assert np.linalg.norm(xyz(stereo.results[0].pose.pose.position) - flight.FOOT - (0, 0, 0.875)) < 0.1
        turn = tf.bbox.center.orientation
        assert Rotation.from_quat([*xyz(turn), turn.w]).apply([0, 0, 1]) == pytest.approx([0, 0, 1], abs=0.01)
        assert (tf.bbox.center.position.z, tf.bbox.size.z) == pytest.approx((0.875, 1.75), abs=0.15)
        longest = np.linalg.eigh(tf.results[0].pose.covariance.reshape(6, 6)[:3, :3])[1][:, -1]
        assert abs(longest[1]) > 0.95  # The doubt is along the line of sight, which is north.
        for name, item in (("imu", imu), ("tf", tf)):
            assert item.id == flat[name][-1].detections[0].id == flat[name][-2].detections[0].id != ""
            assert item.header == arrays[name].header

    robot.until(lambda: markers[-1].markers[0].header.stamp == stamp and str(seconds) in geojson[-1].data)
    clear, box, label = markers[-1].markers
    assert (clear.action, box.pose, box.header.frame_id) == (Marker.DELETEALL, tf.bbox.center, "map")
    assert label.text == f"person #{tf.id}"
    (feature,) = json.loads(geojson[-1].data)["features"]
    assert flight.metres_from_the_person(*feature["geometry"]["coordinates"]) < allowed

    # With no depth, no range and no TF, the boxes go on, nothing is made up, and the cause is told.
    late = flight.images(person, flight.START)["image_raw"]
    late.header.stamp.sec += 20
    assert robot.answer(publishers["image_raw"], late, flat["stereo"]).detections
    robot.status("stereo", lambda status: "depth" in status["message"] and "target_frame map" in status["message"])
    assert all(heard[-1].header.stamp == stamp for heard in placed.values())
    robot.status("bare", lambda status: "does not give the tilt" in status["message"])

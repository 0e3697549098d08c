"""One node, one named camera: what it publishes, and what it survives."""

from array import array

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from ros.harness import Robot, frame, header, names, photo
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from vision_msgs.msg import LabelInfo

from yolov14_core.detection_messages import detections_from_message
from yolov14_core.sources.messages import picture_from_message

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@pytest.fixture(scope="module")
def running(ros, weights):
    robot = Robot(weights).start(image="cam/image_raw")
    robot.heard = robot.listen("camera/detections")
    yield robot
    robot.close()
    assert "Traceback" not in robot.log


@pytest.fixture
def driver(running):
    """Makes a publisher that lasts for one test, so the node sees its camera restart again and again."""
    made = []

    def make(kind=Image, qos=10, topic="cam/image_raw"):
        made.append(running.node.create_publisher(kind, topic, qos))
        return made[-1]

    yield make
    for publisher in made:
        running.node.destroy_publisher(publisher)


def test_detections_equal_the_detectors_own(running, driver, detector):
    sent = frame(photo())
    answer = running.answer(driver(), sent, running.heard)
    found, expected = detections_from_message(answer), detector(photo())
    assert "person" in found.names and found.names == expected.names
    np.testing.assert_allclose(found.boxes, expected.boxes, atol=0.01)
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-4)
    assert all(item.header == sent.header and item.id == "" for item in answer.detections)
    assert running.state() == "active"


def test_a_frame_without_objects_gets_an_empty_answer(running, driver):
    assert running.answer(driver(), frame(np.full((384, 640, 3), 114, np.uint8)), running.heard).detections == []


@pytest.mark.parametrize("qos", [qos_profile_sensor_data, LATCHED, 10], ids=["best effort", "latched", "reliable"])
def test_it_matches_each_later_publisher(running, driver, qos):
    publisher = driver(qos=qos)
    assert "person" in names(running.answer(publisher, frame(photo(size=(320, 192))), running.heard))
    wanted = publisher.qos_profile
    running.until(
        lambda: (
            [
                (one.qos_profile.reliability, one.qos_profile.durability)
                for one in running.node.get_subscriptions_info_by_topic(publisher.topic_name)
            ]
            == [(wanted.reliability, wanted.durability)]
        )
    )


def test_it_follows_changes_of_encoding_layout_and_size(running, driver):
    publisher, bgr = driver(), photo()
    expected = detections_from_message(running.answer(publisher, frame(bgr), running.heard)).boxes[0]
    planar = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420)
    chroma = planar[384:].reshape(2, -1).T.reshape(192, 640)
    ten_bits = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY).astype(">u2") * 4
    for encoding, rows, scale in [
        ("rgb8", np.pad(bgr[..., ::-1].reshape(384, -1), ((0, 0), (0, 64))), 1),
        ("nv12", np.vstack([planar[:384], chroma]), 1),
        ("mono16", ten_bits.astype(">u2").view(np.uint8), 1),
        ("bgr8", photo(size=(1280, 768)).reshape(768, -1), 2),
    ]:
        sent = Image(header=header(), width=640 * scale, height=384 * scale, encoding=encoding, step=rows.shape[1])
        sent.is_bigendian, sent.data = 1, array("B", rows.tobytes())
        found = detections_from_message(running.answer(publisher, sent, running.heard))
        assert found.names[0] == "person", encoding
        np.testing.assert_allclose(found.boxes[0] / scale, expected, atol=25, err_msg=encoding)


def test_odd_stamps_are_served(running, driver):
    publisher = driver()
    for stamp in (1000.5, 0, 999.25, 2**31 - 1, 3):
        assert "person" in names(running.answer(publisher, frame(photo(), stamp), running.heard))


def test_broken_frames_are_dropped_counted_and_reported(running, driver):
    publisher = driver()
    running.answer(publisher, frame(photo()), running.heard)
    truncated, empty, unknown = frame(photo()), Image(header=header()), frame(photo())
    truncated.data, unknown.encoding = truncated.data[:1000], "martian8"
    for count, broken in enumerate((truncated, empty, unknown), 1):
        publisher.publish(broken)
        status = running.status("camera", lambda status, count=count: status["dropped as broken"] == str(count))
    assert status["level"] > 0 and "martian8" in status["message"]
    assert "dropped a frame" in running.log
    assert "person" in names(running.answer(publisher, frame(photo()), running.heard))


def test_diagnostics_give_rates_latency_and_view(running, driver):
    publisher = driver()
    running.answer(publisher, frame(photo()), running.heard)
    status = running.status("camera", meanwhile=lambda: publisher.publish(frame(photo())))
    assert status["view"] == "pinhole" and status["view reason"] in running.log
    assert status["topic"] == publisher.topic_name
    for key in ("input rate (Hz)", "output rate (Hz)", "latency from stamp (ms)", "latency from arrival (ms)"):
        assert float(status[key]) > 0


def test_confidence_and_classes_change_at_run_time(running, driver):
    publisher, labels = driver(), running.listen("labels", LabelInfo, LATCHED)
    both = np.hstack([photo("astronaut", (320, 384)), photo("coffee", (320, 384))])
    running.until(lambda: labels)
    assert (labels[0].class_map[0].class_name, len(labels[0].class_map), labels[0].threshold) == ("person", 80, 0.25)
    try:
        assert {"person", "cup"} <= set(names(running.answer(publisher, frame(both), running.heard)))
        assert running.set(classes="Cup, dog").successful
        assert set(names(running.answer(publisher, frame(both), running.heard))) == {"cup"}
        assert running.set(classes=["person"], confidence=1).successful
        assert names(running.answer(publisher, frame(both), running.heard)) == []
        running.until(lambda: labels[-1].threshold == 1)
        assert running.set(classes="", confidence=0.25, iou=1).successful
        assert names(running.answer(publisher, frame(both), running.heard)).count("person") > 3
    finally:
        assert running.set(classes="", confidence="", iou="").successful


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"confidence": 1.5}, "from 0 to 1"),
        ({"confidence": 0.9, "classes": "persn"}, "Did you mean 'person'"),
        ({"confidnce": 0.5}, "Did you mean 'confidence'"),
        ({"view": "fisheye"}, "unconfigured"),
    ],
)
def test_a_bad_change_is_refused_whole(running, change, cause):
    before = running.get("confidence")
    result = running.set(**change)
    assert not result.successful and cause in result.reason
    assert running.get("confidence") == before


def test_annotated_pictures_go_to_a_subscriber(running, driver):
    publisher, pictures = driver(), running.listen("camera/annotated", Image, qos_profile_sensor_data.depth)
    sent = frame(photo())
    running.until(lambda: pictures, lambda: publisher.publish(sent))
    changed = (picture_from_message(pictures[0]).bgr() != photo()).any(axis=2).mean()
    assert pictures[0].header == sent.header and 0.005 < changed < 0.3


def test_camera_info_turns_the_pose_along_the_bearing(running, driver):
    publisher, infos = driver(), driver(CameraInfo, topic="cam/camera_info")
    for focal in (400.0, 900.0):
        info = CameraInfo(width=640, height=384, distortion_model="plumb_bob", d=[0.0] * 5)
        info.k = [focal, 0.0, 500.0, 0.0, focal, 50.0, 0.0, 0.0, 1.0]

        def agrees(focal=focal):
            item = running.answer(publisher, frame(photo()), running.heard).detections[0]
            q, centre = item.results[0].pose.pose.orientation, item.bbox.center.position
            z_axis = [2 * (q.x * q.z + q.w * q.y), 2 * (q.y * q.z - q.w * q.x), 1 - 2 * (q.x**2 + q.y**2)]
            ray = np.array([centre.x - 500.5, centre.y - 50.5, focal])
            return np.allclose(z_axis, ray / np.linalg.norm(ray), atol=0.01)

        running.until(agrees, lambda info=info: infos.publish(info))
    running.until(lambda: running.log.count("view pinhole: a calibrated") == 2)


def test_a_remapped_compressed_topic_is_known_by_its_type(robot):
    heard = robot.start(["-r", "image:=jpegs"]).listen("camera/detections")
    sent = CompressedImage(header=header(), format="rgb8; jpeg compressed bgr8")
    sent.data = array("B", cv2.imencode(".jpg", photo("chelsea"))[1].tobytes())
    assert "cat" in names(robot.answer(robot.node.create_publisher(CompressedImage, "jpegs", 1), sent, heard))

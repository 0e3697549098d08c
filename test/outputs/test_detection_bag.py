"""Detection messages, and the bag that holds them."""

from types import SimpleNamespace

import numpy as np
import pytest
import yaml
from mcap.reader import make_reader
from recordings import START, Messages, scene, write_bag
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

from yolov14_core.camera import Camera
from yolov14_core.detection_messages import DetectionMessages, detections_from_message
from yolov14_core.detections import Detections
from yolov14_core.outputs.bag import DetectionBag
from yolov14_core.sources.open import open_source

UPSTREAM_HASH = "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
FOUND = Detections(
    np.array([[10, 20, 50, 80], [-5, 0, 15, 9.5], [1, 2, 3, 4]], np.float32),
    np.array([0.875, 0.5, 0.25], np.float32),
    np.array([1, 0, 1]),
    ("person", "café table"),
    bearings=np.array([[0.6, 0, 0.8], [0, 0, -1], [-0.48, 0.64, -0.6]], np.float32),
)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder, make = tmp_path_factory.mktemp("bags"), Messages("ros1")
    images = [("/front/image_raw", START + n + 50, make.image(START + n, scene())) for n in (123456789, 223456789)]
    with open_source(write_bag(folder / "in", "ros1", images), Camera()) as source:
        output = DetectionBag(folder / "out.v2", source, fps=30)
        for frame, found in zip(source.frames, [FOUND, FOUND.select(slice(0))], strict=True):
            output.write(frame, found)
        output.close()
    return folder / "out.v2"


def test_the_bag_holds_what_the_node_would_publish(written):
    with AnyReader([written]) as reader:
        (link, time, data), (_, _, empty) = reader.messages()
        message = reader.deserialize(data, link.msgtype)
        assert reader.deserialize(empty, link.msgtype).detections == []
    assert (link.topic, link.digest, time) == ("/yolov14/front/detections", UPSTREAM_HASH, START + 123456839)
    assert (message.header.stamp.nanosec, message.header.frame_id) == (123456789, "optical")
    first = message.detections[0]
    assert (first.header, first.id) == (message.header, "")
    assert (first.results[0].hypothesis.class_id, first.results[0].hypothesis.score) == ("café table", 0.875)
    box = first.bbox
    assert (box.center.position.x, box.center.position.y, box.size_x, box.size_y) == (30, 50, 40, 60)
    turns = [item.results[0].pose.pose.orientation for item in message.detections]
    z_axes = Rotation.from_quat([[turn.x, turn.y, turn.z, turn.w] for turn in turns]).apply([0, 0, 1])
    assert z_axes == pytest.approx(FOUND.bearings, abs=1e-6)
    back = detections_from_message(message, FOUND.class_names)
    assert (back.boxes.tolist(), back.class_ids.tolist()) == (FOUND.boxes.tolist(), [1, 0, 1])


def test_the_metadata_is_what_humble_and_later_parse(written):
    assert sorted(path.name for path in written.iterdir()) == ["metadata.yaml", "out.v2.mcap"]
    metadata = yaml.safe_load((written / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (metadata["version"], metadata["storage_identifier"]) == (8, "mcap")
    assert metadata["relative_file_paths"] == ["out.v2.mcap"]
    assert metadata["topics_with_message_count"][0]["topic_metadata"]["offered_qos_profiles"] == ""


def test_the_file_is_indexed_and_defines_its_types_for_foxglove(written):
    with (written / "out.v2.mcap").open("rb") as file:
        reader = make_reader(file, validate_crcs=True)
        assert (reader.get_header().profile, reader.get_summary().statistics.message_count) == ("ros2", 2)
        schema, channel, _ = next(reader.iter_messages())
    assert (schema.name, schema.encoding) == ("vision_msgs/msg/Detection2DArray", "ros2msg")
    assert channel.message_encoding == "cdr"
    for part in ("vision_msgs/Point2D", "builtin_interfaces/Time", "geometry_msgs/Quaternion"):
        assert f"{'=' * 80}\nMSG: {part}\n" in schema.data.decode()


def test_rclpy_reads_the_same_message_that_it_would_build(written):
    serialization = pytest.importorskip("rclpy.serialization")
    vision = pytest.importorskip("vision_msgs.msg")
    geometry = pytest.importorskip("geometry_msgs.msg")
    with AnyReader([written]) as reader:
        read = serialization.deserialize_message(bytes(next(reader.messages())[2]), vision.Detection2DArray)
    builder = DetectionMessages(lambda name: getattr(vision if "vision" in name else geometry, name.split("/")[2]))
    built = serialization.serialize_message(builder.array(FOUND, read.header))
    assert serialization.deserialize_message(built, vision.Detection2DArray) == read


def test_older_messages_of_other_detectors_are_read():
    def item(theta, *guesses):
        centre = SimpleNamespace(x=50.0, y=50.0, theta=theta)
        results = [SimpleNamespace(id=number, score=score) for number, score in guesses]
        return SimpleNamespace(results=results, bbox=SimpleNamespace(center=centre, size_x=20.0, size_y=40.0))

    found = detections_from_message(
        SimpleNamespace(detections=[item(0, (3, 0.1), (7, 0.5)), item(np.pi / 2, (3, 0.9))])
    )
    assert found.names == ["3", "7"]
    assert found.boxes == pytest.approx(np.array([[30, 40, 70, 60], [40, 30, 60, 70]]))

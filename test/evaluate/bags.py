"""Bags with images and Detection2DArray topics, written by rosbags."""

import cv2
import numpy as np
from rosbags.rosbag2 import Writer

from yolov14_core.detection_messages import DetectionMessages
from yolov14_core.detections import Detections
from yolov14_core.sources.bags.types import standard_types

START = 1_700_000_000
BLANK = np.zeros((120, 160, 3), np.uint8)


def kind(name):
    return standard_types().types[name]


def header(seconds, frame_id):
    whole, rest = divmod(round(seconds * 1e9), 10**9)
    stamp = kind("builtin_interfaces/msg/Time")(sec=START + whole, nanosec=rest)
    return kind("std_msgs/msg/Header")(stamp=stamp, frame_id=frame_id)


def image(seconds, frame_id="front", pixels=BLANK):
    data = cv2.imencode(".png", pixels)[1].ravel()
    return kind("sensor_msgs/msg/CompressedImage")(header=header(seconds, frame_id), format="png", data=data)


def boxes(seconds, rows, frame_id="front"):
    """Each row is (class name, box, score)."""
    found = Detections(
        np.array([box for _, box, _ in rows], np.float32).reshape(-1, 4),
        np.array([score for *_, score in rows], np.float32),
        np.arange(len(rows)),
        tuple(name for name, *_ in rows),
    )
    return DetectionMessages(kind).array(found, header(seconds, frame_id))


def label_info(names):
    classes = [kind("vision_msgs/msg/VisionClass")(class_id=index, class_name=name) for index, name in enumerate(names)]
    return kind("vision_msgs/msg/LabelInfo")(header=header(0, ""), class_map=classes, threshold=0.25)


def write_bag(path, entries):
    """Each entry is (topic, seconds when it was recorded, message)."""
    store, connections = standard_types(), {}
    with Writer(path, version=9) as writer:
        for topic, seconds, message in sorted(entries, key=lambda entry: entry[1]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            data = store.serialize_cdr(message, message.__msgtype__)
            writer.write(connections[topic], START * 10**9 + round(seconds * 1e9), data)
    return path

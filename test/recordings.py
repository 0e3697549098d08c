"""Messages and bags for tests, written by rosbags and mcap rather than by the product."""

from types import SimpleNamespace

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

ROS1 = get_typestore(Stores.ROS1_NOETIC)
ROS2 = get_typestore(Stores.ROS2_JAZZY)
START = 1_700_000_000 * 10**9
FORMATS = (
    "ros1",
    "ros1-bz2",
    "ros1-lz4",
    "mcap",
    "mcap-storage",
    "mcap-message",
    "mcap-file",
    "sqlite3",
    "sqlite3-message",
    "sqlite3-file",
)


def scene(width=96, height=72):
    """Smooth, and different in every channel and direction, so that a swap or a flip shows."""
    y, x = np.mgrid[:height, :width] / np.array([height, width])[:, None, None]
    return np.dstack([40 + 170 * x, 50 + 150 * y, 220 - 90 * x - 90 * y * y]).round().astype(np.uint8)


def image_message(data, encoding, width, height, step, big_endian=False):
    return SimpleNamespace(data=data, encoding=encoding, width=width, height=height, step=step, is_bigendian=big_endian)


class Messages:
    """Builds the messages of one ROS version."""

    def __init__(self, form="mcap"):
        self.ros1 = form.startswith("ros1")
        self.types = (ROS1 if self.ros1 else ROS2).types

    def new(self, name, *values, **fields):
        return self.types[name.replace("/", "/msg/")](*values, **fields)

    def header(self, time, frame="optical"):
        stamp = self.new("builtin_interfaces/Time", *divmod(time, 10**9))
        return self.new("std_msgs/Header", *[0][: self.ros1], stamp, frame)

    def image(self, time, pixels, encoding="bgr8"):
        data = np.ascontiguousarray(pixels).view(np.uint8).ravel()
        height, width = pixels.shape[:2]
        return self.new("sensor_msgs/Image", self.header(time), height, width, encoding, 0, len(data) // height, data)

    def compressed(self, time, pixels, label="jpeg"):
        data = np.frombuffer(pixels, np.uint8) if isinstance(pixels, bytes) else cv2.imencode(".jpg", pixels)[1].ravel()
        return self.new("sensor_msgs/CompressedImage", self.header(time), label, data)

    def info(self, time, width, height, focal):
        k = np.array([focal, 0, (width - 1) / 2, 0, focal, (height - 1) / 2, 0, 0, 1], float)
        p = np.hstack([k.reshape(3, 3), np.zeros((3, 1))]).ravel()
        roi = self.new("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
        fields = (height, width, "plumb_bob", np.zeros(5), k, np.eye(3).ravel(), p, 0, 0, roi)
        return self.new("sensor_msgs/CameraInfo", self.header(time), *fields)

    def imu(self, time, quaternion):
        zero, unknown = self.new("geometry_msgs/Vector3", 0.0, 0.0, 0.0), np.zeros(9)
        turn = self.new("geometry_msgs/Quaternion", *quaternion)
        return self.new("sensor_msgs/Imu", self.header(time), turn, unknown, zero, unknown, zero, unknown)

    def tf(self, time, parent, child, quaternion):
        zero, turn = self.new("geometry_msgs/Vector3", 0.0, 0.0, 0.0), self.new("geometry_msgs/Quaternion", *quaternion)
        link = self.new("geometry_msgs/Transform", zero, turn)
        return self.new(
            "tf2_msgs/TFMessage", [self.new("geometry_msgs/TransformStamped", self.header(time, parent), child, link)]
        )


def write_bag(path, form, messages):
    """Write (topic, time, message) in one of FORMATS, and return the file or the folder."""
    container, _, compression = form.partition("-")
    if container == "ros1":
        path = path.with_suffix(".bag")
        writer, store, serialise = rosbag1.Writer(path), ROS1, ROS1.serialize_ros1
        writer.chunk_threshold = 2**18
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression.upper()])
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[container.upper()])
        store, serialise = ROS2, ROS2.serialize_cdr
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for topic, time, message in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=store)
            writer.write(connections[topic], time, serialise(message, message.__msgtype__))
    return path


def write_video(path, pictures, fps, codec="mp4v"):
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), fps, pictures[0].shape[1::-1])
    for picture in pictures:
        writer.write(picture)
    writer.release()
    return path

"""A ROS 2 bag of Detection2DArray and Detection3DArray, on the topics that the node would publish."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Final

from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer

from yolov14_core.detection_messages import DETECTION_ARRAY, OBJECT_ARRAY, DetectionMessages
from yolov14_core.detections import Detections
from yolov14_core.errors import InputError
from yolov14_core.frame import Frame
from yolov14_core.outputs.output import Output
from yolov14_core.sources.bags.frames import BagFrame
from yolov14_core.sources.bags.layout import METADATA, has_bag_suffix
from yolov14_core.sources.bags.types import standard_types
from yolov14_core.sources.source import Source
from yolov14_core.sources.topics import name_cameras

_VERSION: Final = 8  # Version 9 turned the QoS profiles from a string into a list, which Humble cannot parse.


class DetectionBag(Output):
    """A rosbag2 folder or, for a path that ends in .mcap, a lone file. MCAP carries the definitions Foxglove needs."""

    def __init__(self, path: Path, source: Source, fps: float) -> None:
        """`fps` gives loose pictures their times."""
        if path.suffix.lower() != ".mcap" and has_bag_suffix(path):
            raise InputError(f"{path}: the bag is written as MCAP, so name a folder or a .mcap file.")
        self._lone = path.suffix.lower() == ".mcap"
        self._file = path if self._lone else path / f"{path.resolve().name}.mcap"
        self._cameras = {topic: name for name, topic in name_cameras(source.clips).items()}
        self._fps, self._count = fps, 0
        self._types = standard_types()
        self._messages = DetectionMessages(self._types.types.__getitem__)
        self._writer: Writer | None = None
        self._connections: dict[str, Connection] = {}

    def targets(self) -> list[Path]:
        if self._lone:
            return [self._file]
        # Writing our metadata over another recording's would orphan its files.
        if others := [path for path in self._file.parent.glob("*") if has_bag_suffix(path) and path != self._file]:
            raise InputError(f"{self._file.parent} holds another recording ({others[0].name}). Choose another folder.")
        return [self._file, self._file.with_name(METADATA)]

    def write(self, frame: Frame, found: Detections) -> None:
        writer = self._writer or self._open()
        if isinstance(frame, BagFrame):
            camera, frame_id = self._cameras[frame.source], frame.header.frame_id
            stamp, log_time = frame.header.stamp.sec * 10**9 + frame.header.stamp.nanosec, frame.log_time
        else:
            camera = frame_id = "camera"
            stamp = log_time = round(1e9 * (self._count / self._fps if frame.stamp is None else frame.stamp))
        self._count += 1
        time = self._types.types["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
        header = self._types.types["std_msgs/msg/Header"](time, frame_id)
        messages = [("detections", DETECTION_ARRAY, self._messages.array(found, header))]
        if found.positions is not None:
            framed = replace(found, frame=found.frame or frame_id)
            messages.append(("objects", OBJECT_ARRAY, self._messages.objects(framed, time)))
        for name, kind, message in messages:
            if (topic := f"/yolov14/{camera}/{name}") not in self._connections:
                self._connections[topic] = writer.add_connection(topic, kind, typestore=self._types)
            writer.write(self._connections[topic], log_time, self._types.serialize_cdr(message, kind))

    def _open(self) -> Writer:
        """rosbags insists on making the folder itself, so it works in a hidden one beside the target."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._scratch = tempfile.TemporaryDirectory(prefix=".partial-", dir=self._file.parent)
        self._writer = Writer(
            Path(self._scratch.name, self._file.stem), version=_VERSION, storage_plugin=StoragePlugin.MCAP
        )
        self._writer.open()
        return self._writer

    def close(self) -> None:
        if not self._writer:
            return
        with self._scratch:
            self._writer.close()
            (self._writer.path / f"{self._file.stem}.mcap").replace(self._file)
            if not self._lone:
                (self._writer.path / METADATA).replace(self._file.with_name(METADATA))

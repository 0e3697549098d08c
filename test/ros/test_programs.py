"""The bag player and the demo, as users run them."""

import json
import subprocess
import sys

import cv2
import numpy as np
import pytest

pytest.importorskip("rclpy")

from rclpy.serialization import serialize_message
from ros.harness import Robot

from yolov14_core.cli.main import main
from yolov14_core.detection_messages import detections_from_message
from yolov14_core.sources.bags import Bag
from yolov14_core.sources.bags.types import standard_types
from yolov14_core.sources.messages import stamp_seconds
from yolov14_ros.replay import to_rclpy
from yolov14_ros.subscriptions import message_class


def test_a_bag_gives_the_same_detections_offline_and_through_the_node(ros, weights, bag, tmp_path):
    assert main(["detect", str(bag), "--weights", str(weights), "--json", str(tmp_path / "offline.jsonl")]) == 1
    offline = [json.loads(line) for line in (tmp_path / "offline.jsonl").read_text().splitlines()]
    offline = {(line["source"], round(line["stamp"], 3)): line["detections"] for line in offline if "error" not in line}

    robot = Robot(weights, "/recorded").start(use_sim_time=True, streams=1)
    heard = {name: robot.listen(f"{name}/detections") for name in ("front", "rear")}
    command = [sys.executable, "-m", "yolov14_ros.replay", str(bag), "--detector", "/recorded/yolov14", "--rate"]
    try:
        robot.state()  # which it can answer only when it has discovered the listeners' node
        with subprocess.Popen([*command, "0"], stdout=subprocess.PIPE, text=True) as player:
            try:
                robot.until(lambda: player.poll() is not None)
            finally:
                player.kill()
            assert player.returncode == 0 and "Played 12 frames" in player.stdout.read()
    finally:
        robot.close()

    live = {
        (f"/recorded/{name}/image_raw", round(stamp_seconds(answer.header), 3)): detections_from_message(answer)
        for name, answers in heard.items()
        for answer in answers
    }
    assert len(live) == 11 and live.keys() == offline.keys()
    for key, found in live.items():
        assert len(found) and found.names == [record["class"] for record in offline[key]]
        np.testing.assert_allclose(found.boxes, [record["box"] for record in offline[key]], atol=0.02)
        np.testing.assert_allclose(found.scores, [record["score"] for record in offline[key]], atol=1e-3)


def test_the_player_converts_the_messages_of_real_recordings(data):
    converted = set()
    for path in sorted((data / "bags").iterdir()):
        with Bag(path) as recording:
            for topic, kind in recording.types.items():
                if kind.startswith(("sensor_msgs/", "tf2_msgs/")) and (first := recording.first(topic)):
                    message = to_rclpy(first, message_class(kind)())
                    again = standard_types().deserialize_cdr(serialize_message(message), kind)
                    if kind.endswith("Image"):
                        assert again.data.tobytes() == bytes(first.data)
                    if kind.endswith("CameraInfo"):
                        assert list(again.k) == list(first.k if hasattr(first, "k") else first.K)
                    converted.add(kind.rpartition("/")[2])
    assert converted >= {"Image", "CompressedImage", "CameraInfo"}


def test_the_demo_finds_the_same_objects_with_and_without_the_node(ros, weights, tmp_path, capsys):
    options = ["--weights", str(weights), "--output"]
    assert main(["demo", *options, str(tmp_path / "bare")]) == 0
    command = [sys.executable, "-m", "yolov14_ros.demo", *options, str(tmp_path / "node")]
    through_node = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=240).stdout

    def classes(printed):
        scenes = [scene.splitlines()[1:] for scene in printed.strip().split("\n\n")[:3]]
        return [sorted(line.split()[0] for line in lines if float(line[17:21]) > 0.4) for lines in scenes]

    assert classes(through_node) == classes(capsys.readouterr().out)
    assert all(scene.count("person") == 2 and {"cat", "cup"} <= set(scene) for scene in classes(through_node))
    for name, shape in (("fisheye", (1080, 1080)), ("panorama", (960, 1920)), ("drone", (1080, 1920))):
        assert cv2.imread(str(tmp_path / "node" / f"{name}.jpg")).shape[:2] == shape

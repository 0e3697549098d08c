"""Parameters, launch arguments, the shipped files and the transport's environment. No ROS."""

import math
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import yaml

from yolov14_core.errors import InputError, SettingError
from yolov14_core.live import config, transport
from yolov14_core.live.parameter_file import flattened, read_parameters
from yolov14_core.locating.telemetry import Telemetry
from yolov14_ros import launching

ROOT = Path(__file__).parents[2]
OLD_VARIABLE, NEW_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"


def test_image_alone_is_one_camera_and_nothing_is_a_search():
    assert config.read({"image": "/a", "roll": 90}).cameras["camera"].camera.settings.roll == 90.0
    searching = config.read({"image": "", "cameras": "", "mount": "Down"})
    assert not searching.cameras and searching.default_camera.settings.mount == "down"


@pytest.mark.parametrize("cameras", [["front", "top"], "front,top", "[front, top]", "['front', \"top\"]"])
def test_cameras_inherit_what_they_do_not_set(cameras):
    shared = {"cameras": cameras, "max_rate": "10", "pitch": -20, "front.image": "a", "top.image": "b"}
    front, top = config.read(shared | {"top.max_rate": 0, "top.mount": "up", "front.pitch": ""}).cameras.values()
    assert (front.camera.settings.max_rate, top.camera.settings.max_rate) == (10, 0)
    assert front.camera.settings.pitch == -20 and top.camera.gravity == pytest.approx((0, 0, -1))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"cameras": "front", "front.veiw": "drone"}, "Did you mean 'view'"),
        ({"cameras": "front", "front.image": "a", "frnt.view": "drone"}, "Did you mean 'front'"),
        ({"front.image": "a"}, "Add 'front' to the setting 'cameras'"),
        ({"cameras": "front", "front.confidence": 0.5}, "all cameras share 'confidence'"),
        ({"cameras": "front", "front.image": "a", "front.roll": "left"}, "'front.roll' cannot be 'left'"),
        ({"cameras": "front"}, "set 'front.image'"),
        ({"cameras": "a,b", "image": "x"}, "NAME.image"),
        ({"cameras": "a,a"}, "twice"),
        ({"cameras": "/front/image_raw"}, "cannot name a camera"),
        ({"threshold": 0.5}, "The settings are .*confidence"),
    ],
)
def test_mistakes_are_named(values, cause):
    with pytest.raises(SettingError, match=cause):
        config.read(values)


@pytest.mark.parametrize("name", sorted(path.stem for path in (ROOT / "config").glob("*.yaml")))
def test_shipped_files_and_their_commented_settings_are_valid(name):
    text = launching.parameter_file(name).read_text()
    assert config.read(dict(flattened(yaml.safe_load(text)["/**"]["ros__parameters"]))).cameras
    offered = re.sub(r"^( +)# (\w+: )", r"\1\2", text, flags=re.MULTILINE)
    assert config.parse(dict(flattened(yaml.safe_load(offered)["/**"]["ros__parameters"])))


@pytest.mark.parametrize("tilt", [10, 40, 90])
def test_a_gimbals_tilt_counts_once_and_not_for_the_rangefinder(tilt):
    wanted = config.read(read_parameters(launching.parameter_file("gimbal")) | {"height_from": "range"})
    telemetry, angle = Telemetry(wanted.cameras["camera"].camera.settings), math.radians(tilt)
    header = SimpleNamespace(stamp=SimpleNamespace(sec=5, nanosec=0), frame_id="")
    nose_down = SimpleNamespace(x=0.0, y=math.sin(angle / 2), z=0.0, w=math.cos(angle / 2))
    telemetry.attitude.add(SimpleNamespace(header=header, quaternion=nose_down))
    telemetry.inputs[0].add(SimpleNamespace(header=header, range=30.0, min_range=0.0, max_range=100.0))
    assert telemetry.attitude.gravity(5) == pytest.approx((0, math.cos(angle), math.sin(angle)))
    assert telemetry.situation(5, "optical", (640, 480)).height == 30


def test_a_parameter_file_names_the_files_beside_it(tmp_path):
    for name in ("chain.yaml", "mask.png", "cam"):
        (tmp_path / name).touch()
    given = {"image": "cam", "weights": "yolov14n", "mask": "mask.png", "calibration": "elsewhere.yaml"}
    tree = {"/**": {"ros__parameters": given | {"left": {"calibration": "chain.yaml#cam1"}}}}
    (tmp_path / "node.yaml").write_text(yaml.safe_dump(tree))
    beside = {"mask": f"{tmp_path}/mask.png", "left.calibration": f"{tmp_path}/chain.yaml#cam1"}
    assert read_parameters(tmp_path / "node.yaml") == given | beside


def test_a_missing_parameter_file_is_named():
    with pytest.raises(InputError, match="Did you mean 'panoramic'"):
        launching.parameter_file("panorama")


def test_launch_passes_on_only_what_was_given_for_the_node():
    given = {"view": "", "iou": "0.5", "top.image": "a", "robot_name": "r2", "confidnce": "1"}
    assert launching.parameters(given) == {"iou": "0.5", "top.image": "a"}
    typed = launching.typed_arguments(["ros2", "launch", "yolov14_ros", "replay.launch.py"], ["bag:=b", "confidnce:=1"])
    assert typed == {"confidnce"} and "confidnce" in launching.parameters(given, typed)
    assert launching.typed_arguments(["ros2", "launch", "my_robot", "detect.launch.py"], ["robot_name:=r2"]) is None


def test_a_mount_given_to_launch_overrides_the_files_pitch():
    in_file = {"cameras": ["top"], "top.image": "a", "pitch": -45, "top.pitch": -30}
    for given in ({"top.mount": "down"}, {"top.mount": "up", "top.pitch": "-90"}):
        camera = config.read(in_file | launching.parameters(given)).cameras["top"].camera
        assert camera.gravity == pytest.approx((0, 0, 1), abs=1e-9)
    assert launching.parameters({"mount": "down", "pitch": ""}) == {"mount": "down", "pitch": ""}


def test_parameters_for_every_node_are_ours_only_if_they_look_it():
    foreign = ["robot_name", "bond_disable_heartbeat_timeout", "lidar.fov", "planner.rate"]
    ours = ["confidence", "confidnce", "front.view", "frnt.view", "front.gain", "rear.image"]
    assert [name for name in foreign + ours if config.is_foreign(name, ["front"])] == foreign
    kept = [("use_sim_time", True), ("front.view", "drone"), "robot.yaml"]
    assert launching.without_foreign([("robot_name", "r2"), *kept]) == kept


def test_launch_files_need_only_what_rosdep_installs():
    """`ros2 launch` runs on the system's Python, outside the virtual environment."""
    code = (
        "import sys; before = set(sys.modules); import yolov14_ros.launching\n"
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, capture_output=True, text=True).stdout
    allowed = {"numpy", "cv2", "yaml", "psutil", "yolov14_core", "yolov14_ros", "cython_runtime"}
    assert {name for name in loaded.split() if not name.startswith("_")} <= allowed


def test_the_profile_gives_way_to_the_users_own(monkeypatch, tmp_path):
    monkeypatch.setattr(transport, "has_room", lambda: True)
    assert Path(transport.environment({})[OLD_VARIABLE]).is_file()
    for name in (OLD_VARIABLE, NEW_VARIABLE):
        assert OLD_VARIABLE not in transport.environment({name: "mine.xml"})
    monkeypatch.chdir(tmp_path)
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert OLD_VARIABLE not in transport.environment({})


@pytest.mark.parametrize(
    ("distro", "name"), [("humble", OLD_VARIABLE), ("kilted", NEW_VARIABLE), ("lyrical", NEW_VARIABLE)]
)
def test_the_profile_is_named_as_the_distributions_fast_dds_reads_it(monkeypatch, distro, name):
    monkeypatch.setattr(transport, "has_room", lambda: True)
    monkeypatch.setenv("ROS_DISTRO", distro)
    assert transport.environment({"ROS_DISTRO": distro}).keys() & {OLD_VARIABLE, NEW_VARIABLE} == {name}
    assert f"export {name}=" in transport.advice("rmw_fastrtps_cpp")


@pytest.mark.parametrize(("current", "kinds"), [({}, ["SHM", "UDPv4"]), ({"ROS_LOCALHOST_ONLY": "1"}, ["SHM"])])
def test_the_profile_keeps_the_network_as_the_user_has_it(current, kinds):
    tree = ElementTree.parse(transport.profile(current))
    assert [kind.text for kind in tree.iterfind(".//{*}type")] == kinds
    assert int(tree.findtext(".//{*}segment_size")) == transport.SEGMENT_BYTES


def test_the_manual_lists_every_parameter_of_the_node():
    manual = (ROOT / "docs" / "node.md").read_text()
    for name in config.NodeSettings.specs() | config.TopicSettings.specs():
        assert f"| `{name}` |" in manual

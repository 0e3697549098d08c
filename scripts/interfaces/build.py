"""Build the message packages that have no wheel into the running virtual environment.

Each folder here holds the field lists of one standard package. They stand in for it in the tests and the demo only;
a real ROS installation has the originals.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PREFIX = Path(sys.prefix)

# An equal hash proves that the messages are the standard ones on the wire.
UPSTREAM_HASHES = {
    "vision_msgs/msg/Detection2DArray": "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968",
    "tf2_msgs/msg/TFMessage": "RIHS01_e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087",
}

CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.20)
project({name})
find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(std_msgs REQUIRED)
file(GLOB messages RELATIVE ${{CMAKE_SOURCE_DIR}} msg/*.msg)
rosidl_generate_interfaces({name} ${{messages}} DEPENDENCIES geometry_msgs std_msgs)
ament_package()
"""

# Written at build time: colcon and rosdep would take a package.xml in the source tree for the real package.
MANIFEST = """\
<package format="3">
  <name>{name}</name>
  <version>0.0.0</version>
  <description>Field lists of {name}</description>
  <maintainer email="yolov14_ros@example.invalid">yolov14_ros</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""


def repair_wheels() -> None:
    """The wheels name include folders of the machine that built them, and CMake refuses folders that are missing."""
    for path in PREFIX.glob("share/*/cmake/export_*__rosidl_generator_pyExport.cmake"):
        path.write_text(re.sub(r'"/opt/python/[^"]*"', '""', path.read_text()))


def build(messages: Path) -> None:
    environment = os.environ | {"AMENT_PREFIX_PATH": str(PREFIX), "CMAKE_PREFIX_PATH": str(PREFIX)}
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch)
        shutil.copytree(messages, source / "msg")
        (source / "CMakeLists.txt").write_text(CMAKE_LISTS.format(name=messages.parent.name))
        (source / "package.xml").write_text(MANIFEST.format(name=messages.parent.name))
        options = [f"-DCMAKE_INSTALL_PREFIX={PREFIX}", f"-DPython3_EXECUTABLE={sys.executable}", "-DBUILD_TESTING=OFF"]
        for step in (
            ["-S", ".", "-B", "build", *options],
            ["--build", "build", "--parallel", str(os.cpu_count())],
            ["--install", "build"],
        ):
            done = subprocess.run(["cmake", *step], cwd=source, env=environment, capture_output=True, text=True)
            if done.returncode:
                sys.exit(f"{done.stdout}{done.stderr}\nCannot build {messages.parent.name}.")


def check_hashes() -> None:
    for name, upstream in UPSTREAM_HASHES.items():
        built = json.loads((PREFIX / "share" / f"{name}.json").read_text())["type_hashes"][0]["hash_string"]
        if built != upstream:
            sys.exit(f"{name} differs from the standard message: its type hash is {built}, not {upstream}.")


if __name__ == "__main__":
    repair_wheels()
    for folder in sorted(Path(__file__).parent.glob("*/msg")):
        print(f"Building {folder.parent.name}", flush=True)
        build(folder)
    check_hashes()

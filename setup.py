"""The package's metadata. colcon reads it from here, and not from pyproject.toml."""

import os
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

NAME = "yolov14_ros"
MANIFEST = ElementTree.parse("package.xml")
# A robot that runs an exported model needs no PyTorch, and pip has no way to leave a dependency out.
WITH_TORCH = os.environ.get("YOLOV14_WITHOUT_TORCH") != "1"
TRAINING = ["matplotlib>=3.5", "tensorboard>=2.12", "torch>=2.6"] if WITH_TORCH else []
HUB = ["timm>=1.0", "transformers>=5.0"]
X86_LINUX = "sys_platform == 'linux' and platform_machine == 'x86_64'"

setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description="YOLOv14 object detection for fisheye, panoramic and drone cameras in ROS 2",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["yolov14_core*", "yolov14_ros*"]),
    package_data={"yolov14_core.evaluate": ["templates/*"], "yolov14_core.runtime": ["probe.jpg"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", sorted(map(str, Path("launch").glob("*.py")))),
        (f"share/{NAME}/config", sorted(map(str, Path("config").iterdir()))),
        (f"share/{NAME}/training", sorted(map(str, Path("training").glob("*.yaml")))),
    ],
    install_requires=[
        "apsw>=3.46",
        "faster-coco-eval>=1.6",
        "filelock>=3.6",
        "jinja2>=3.0",
        "lap>=0.5.12",
        "lz4>=3.1",
        "mcap>=1.2",
        "numpy>=1.21",
        "onnx>=1.16",
        "onnxruntime>=1.18",
        "opencv-python>=4.5",
        "openvino>=2025.0",
        "pillow>=9.0",
        "platformdirs>=2.5",
        "psutil>=5.9",
        "pymap3d>=3.0",
        "pyyaml>=5.4",
        "rich>=13.0",
        "rosbags>=0.10",
        "safetensors>=0.4",
        "zstandard>=0.17",
        *TRAINING,
    ],
    extras_require={
        "demo": ["scikit-image>=0.19", *(HUB if WITH_TORCH else [])],
        "hf": HUB,
        "mot": ["motrics>=0.3"],  # the scores of tracking; it needs a newer NumPy than Humble's
        "tensorrt": ["cuda-bindings>=12.8", "tensorrt>=10.3,<12; platform_machine == 'x86_64'"],  # JetPack has its own
        "dev": [
            *HUB,
            "build",
            "cuda-bindings>=12.8; sys_platform == 'linux'",
            "import-linter>=2.18",
            "motrics>=0.3",
            "mypy",
            "onnxslim",  # the peer's ONNX export
            "playwright",
            "pycocotools",
            "pytest",
            "pytest-xdist",
            "ruff",
            "scikit-image>=0.19",
            "scipy",
            # Without a GPU, the first builds engines and the second has the real runtime's names.
            *(f"tensorrt-rtx-cu13-{part}==1.7.1.*; {X86_LINUX}" for part in ("libs", "bindings")),
            *(f"tensorrt-lean-cu13-{part}==11.4.*; {X86_LINUX}" for part in ("libs", "bindings")),
            "types-PyYAML",
            "ultralytics==8.4.190",  # the tests' oracle and the benchmarks' peer; the product never imports it
            "wheel",
        ],
    },
    entry_points={
        "console_scripts": [
            "detector = yolov14_ros.main:main",
            "replay = yolov14_ros.replay:main",
            "yolov14 = yolov14_core.cli.main:main",
        ]
    },
)

"""`yolov14 doctor`, on made-up machines that have each known trouble."""

import re
import sys
from types import SimpleNamespace

import pytest
import torch

from yolov14_core.cli.main import main
from yolov14_core.doctor import host, ros
from yolov14_core.live import transport
from yolov14_core.runtime.machine import is_installed


@pytest.fixture
def report(capsys):
    def run(*options, status):
        assert main(["doctor", *options]) == status
        return re.sub(r" +", " ", capsys.readouterr().out)

    return run


@pytest.fixture(autouse=True)
def _plain_machine(monkeypatch, tmp_path):
    monkeypatch.setattr(host, "ROOT", tmp_path)
    monkeypatch.setattr(host, "has_nvidia_gpu", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    for name in ("AMENT_PREFIX_PATH", "ROS_DISTRO", "RMW_IMPLEMENTATION"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def jetson(monkeypatch, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/nv_tegra_release").write_text("# R36 (release), REVISION: 4.3, GCID: 38968081, BOARD: generic\n")
    monkeypatch.setattr(host, "has_nvidia_gpu", lambda: True)


def test_a_healthy_jetson_with_a_cpu_only_torch(gpu, jetson, report, plain_onnx, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    text = report("--weights", str(plain_onnx), status=0)
    assert "ok JetPack 6.1 or 6.2 (Jetson Linux 36.4)" in text
    assert "ok GPU Orin (SM 8.7, 8 multiprocessors), 8.0 GiB, CUDA 12.6" in text
    assert re.search(r"warning torch this build is CPU-only\n fix: .*NVIDIA's wheel for this JetPack", text)
    assert re.search(r"ok tensorrt fp16 .*passes the self-check.*\n(.*\n)*ok onnxruntime fp32 version .* passes", text)
    assert len(gpu.builds) == 1

    gpu.faults = {"fp16": lambda strongest, cells: cells.fill(0), "fp32": "no memory"}  # the cached engine goes bad
    text = report("--weights", str(plain_onnx), "--backend", "tensorrt", status=1)
    assert re.search(
        r"warning tensorrt fp16 it failed the self-check.*\n.*\nproblem tensorrt fp32 .*out of memory", text
    )


def test_an_environment_that_cannot_see_the_systems_tensorrt(gpu, jetson, report, tmp_path, monkeypatch):
    monkeypatch.setattr(host, "is_installed", lambda name: name != "tensorrt")
    assert "fix: sudo apt install python3-libnvinfer" in report("--quick", status=0)
    (tmp_path / "usr/lib/python3.0/dist-packages/tensorrt").mkdir(parents=True)
    assert "/usr/bin/python3 -m venv --system-site-packages" in report("--quick", status=1)
    (tmp_path / "usr/lib/python3.0").rename(tmp_path / f"usr/lib/python3.{sys.version_info[1]}")
    monkeypatch.setattr(sys, "base_prefix", "/elsewhere")
    assert f"Set include-system-site-packages = true in {sys.prefix}/pyvenv.cfg" in report("--quick", status=1)


def test_cuda_troubles(gpu, jetson, report, monkeypatch):
    gpu.cuda.bindings = 13000
    assert "pip install 'cuda-bindings==12.*'" in report("--quick", status=1)
    monkeypatch.setitem(sys.modules, "cuda.bindings.runtime", None)
    assert "pip install 'cuda-bindings==12.*'" in report("--quick", status=0)
    monkeypatch.setattr(host, "has_nvidia_gpu", lambda: False)
    assert "--runtime nvidia" in report("--quick", status=1)


def test_a_broken_package_or_model_does_not_end_the_report(report, monkeypatch):
    assert "problem model There is no weights file" in report("--weights", "absent.onnx", status=1)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    text = report(status=1)
    assert "problem onnxruntime does not load" in text
    assert "self-check not run" in text


@pytest.mark.skipif(not is_installed("rclpy"), reason="needs ROS")
def test_an_entry_script_with_the_wrong_python(report, tmp_path, monkeypatch):
    script, bare = tmp_path / "lib/yolov14_ros/detector", tmp_path / "bare python"
    script.parent.mkdir(parents=True)
    bare.write_text(f'#!/bin/sh\nexec {sys.executable} -I -S "$@"\n')
    bare.chmod(0o755)
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"/nowhere:{tmp_path}")
    script.write_text(f'#!/bin/sh\n\'\'\'exec\' "{bare}" "$0" "$@"\n')
    text = report("--quick", status=1)
    assert "bare python, which lacks onnx, onnxruntime, rclpy" in text
    assert f"{sys.executable} -m colcon build" in text
    script.write_text("#!/gone/python3\n")
    assert "a Python that is not there" in report("--quick", status=1)
    script.write_text(f"#!{sys.executable}\n")
    assert "ok entry script" in report("--quick", status=0)


def test_dds_buffers_and_a_sourced_ros_that_python_cannot_see(report, tmp_path, monkeypatch):
    monkeypatch.setattr(ros, "is_installed", lambda name: name != "cv_bridge")
    monkeypatch.setattr(ros, "RECEIVE_BUFFER", tmp_path / "rmem_max")
    monkeypatch.setattr(transport.shutil, "disk_usage", lambda path: SimpleNamespace(free=64 << 20))
    monkeypatch.delenv(transport.profile_variable(), raising=False)
    ros.RECEIVE_BUFFER.write_text("212992\n")
    text = report("--quick", status=0)
    assert "--ipc=host" in text
    assert re.search(r"at most 208 KiB.*\n.*sysctl -w net.core.rmem_max", text)
    monkeypatch.setattr(transport, "has_room", lambda: True)
    assert f"export {transport.profile_variable()}=" in report("--quick", status=0)
    monkeypatch.setenv(transport.profile_variable(), "mine.xml")
    ros.RECEIVE_BUFFER.write_text("67108864\n")
    assert "warning DDS" not in report("--quick", status=0)
    monkeypatch.setattr(ros, "is_installed", lambda name: False)
    monkeypatch.setenv("ROS_DISTRO", "humble")
    assert "humble is sourced, but this Python has no rclpy" in report("--quick", status=1)


@pytest.mark.parametrize(("online", "warned"), [("0-7", True), ("0-11", False)])
def test_a_power_mode_with_cores_switched_off(report, tmp_path, monkeypatch, online, warned):
    monkeypatch.setattr(host.platform, "machine", lambda: "aarch64")
    (folder := tmp_path / "sys/devices/system/cpu").mkdir(parents=True)
    (folder / "online").write_text(online)
    (folder / "present").write_text("0-11")
    assert ("nvpmodel" in report("--quick", status=0)) == warned

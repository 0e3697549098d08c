"""Each way to install, from a copy of the checkout that is gone by the time the result detects in a photograph.

The environments borrow their libraries from this one, so nothing is downloaded; pip still checks each requirement.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from importlib.metadata import PathDistribution, packages_distributions
from pathlib import Path

import cv2
import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from skimage import data

ROOT = Path(__file__).resolve().parents[2]
OFFLINE = ("--no-index", "--no-build-isolation", "--quiet")
PACKAGES = ("yolov14_core", "yolov14_ros")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def tracked():
    listed = subprocess.run(["git", "ls-files", "-coz", "--exclude-standard"], cwd=ROOT, capture_output=True, text=True)
    if listed.returncode:
        pytest.skip("the installs start from a git checkout")
    return [name for name in listed.stdout.split("\0") if (ROOT / name).is_file()]


def copy(tracked, folder):
    for name in tracked:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, folder / name)
    return folder


@pytest.fixture(scope="module")
def wheel(tracked, tmp_path_factory):
    """Built by way of the source distribution, so that is complete too."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, cwd=copy(tracked, folder / "clone"))
    shutil.rmtree(folder / "clone")
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def any_weights(request):
    try:
        return str(request.getfixturevalue("weights"))
    except pytest.skip.Exception:
        return request.getfixturevalue("hub_weights")


@pytest.fixture
def python(tmp_path, monkeypatch):
    """A new environment. A folder named in a .pth file lends its libraries, and not its link to the checkout."""
    run(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "venv", cwd=tmp_path)
    (tmp_path / "venv" / "COLCON_IGNORE").touch()
    (libraries,) = tmp_path.glob("venv/lib/python*/site-packages")
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    others = [one for one in os.environ.get("PYTHONPATH", "").split(":") if one and not Path(one, PACKAGES[0]).exists()]
    monkeypatch.setenv("PYTHONPATH", ":".join(others))  # a sourced ROS stays, and a workspace of ours does not
    return tmp_path / "venv" / "bin" / "python"


def assert_detects(command, weights, folder):
    cv2.imwrite(str(folder / "photo.png"), cv2.resize(data.astronaut()[..., ::-1], (640, 384)))
    printed = run(*command, "detect", "photo.png", "--weights", weights, "--json", "-", cwd=folder)
    assert json.loads(printed)["detections"][0]["class"] == "person"


def assert_is_installed(python):
    where = run(python, "-c", "import yolov14_core; print(yolov14_core.__file__)", cwd=python.parent)
    assert Path(where.strip()).is_relative_to(python.parents[1])
    assert (python.parents[1] / "share" / "yolov14_ros" / "config" / "fisheye.yaml").is_file()


def test_a_wheel(wheel, python, any_weights, tmp_path):
    run(python, "-m", "pip", "install", *OFFLINE, "--dry-run", "--upgrade", wheel, cwd=tmp_path)
    # Without the force, pip would take the checkout's own entry among the borrowed libraries for this wheel.
    run(python, "-m", "pip", "install", *OFFLINE, "--force-reinstall", "--no-deps", wheel, cwd=tmp_path)
    assert_is_installed(python)
    assert_detects([python.with_name("yolov14")], any_weights, tmp_path)


def test_pip_from_git(tracked, python, any_weights, tmp_path):
    clone = copy(tracked, tmp_path / "clone")
    nobody = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for step in (["init"], ["add", "."], [*nobody, "commit", "--message", "All"]):
        run("git", *step, cwd=clone)
    run(python, "-m", "pip", "install", *OFFLINE, f"git+{clone.as_uri()}", cwd=tmp_path)
    shutil.rmtree(clone)
    assert_is_installed(python)
    assert_detects([python.with_name("yolov14")], any_weights, tmp_path)


def test_a_colcon_workspace(tracked, python, any_weights, tmp_path):
    pytest.importorskip("colcon_ros")
    copy(tracked, tmp_path / "src" / "yolov14_ros")
    run(python, "-m", "colcon", "build", cwd=tmp_path)
    for folder in ("src", "build"):
        shutil.rmtree(tmp_path / folder)
    programs = tmp_path / "install" / "yolov14_ros" / "lib" / "yolov14_ros"  # where `ros2 run` looks
    sourced = ["sh", "-c", '. install/local_setup.sh && exec "$@"', "sh"]
    assert_detects([*sourced, programs / "yolov14"], any_weights, tmp_path)
    assert (programs / "detector").read_text().startswith(f"#!{python}")
    shipped = (
        "from yolov14_ros.launching import parameter_file; import yolov14_ros.main; print(parameter_file('drone'))"
    )
    assert run(*sourced, python, "-c", shipped, cwd=tmp_path).startswith(str(tmp_path / "install"))


def test_the_wheel_holds_every_file_that_the_product_reads(wheel, tracked):
    held = {re.sub(r".*\.data/data/share/yolov14_ros/", "", name) for name in zipfile.ZipFile(wheel).namelist()}
    code = {name for name in tracked if name.split("/")[0] in (*PACKAGES, "config", "launch")}
    recipes = {name for name in tracked if re.fullmatch(r"training/.*\.yaml", name)}
    assert recipes and not (code | recipes) - held


def test_every_library_that_the_core_imports_is_declared(wheel):
    (metadata,) = (one for one in zipfile.Path(wheel).iterdir() if one.name.endswith(".dist-info"))
    requirements = [Requirement(line) for line in PathDistribution(metadata).requires]
    declared = {canonicalize_name(one.name) for one in requirements if '"dev"' not in str(one.marker)}
    declared |= {"huggingface-hub", "protobuf"}  # with transformers, and with onnx
    graph = grimp.build_graph("yolov14_core", include_external_packages=True, cache_dir=None)
    imported = {name.split(".")[0] for name in graph.modules} - {"yolov14_core", *sys.stdlib_module_names}
    providers = {name: set(map(canonicalize_name, found)) for name, found in packages_distributions().items()}
    assert "numpy" in imported
    assert not [name for name in imported if not providers.get(name, {canonicalize_name(name)}) & declared]

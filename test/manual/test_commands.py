"""Every command and Python example of the README and the docs.

`yolov14` and Python are run, on tiny inputs and with the test weights for the published ones. The others are checked
as far as they can be without ROS's launch packages, a GPU, Docker, apt or a package registry.
"""

import re
import subprocess
import sys
from functools import cache
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

import pytest
from manual import inputs
from manual.snippets import ROOT, blocks, commands

from yolov14_core.cli.main import main
from yolov14_core.live import config
from yolov14_core.live.parameter_file import read_parameters
from yolov14_core.runtime.machine import has_nvidia_gpu
from yolov14_ros import launching

OUTPUTS = ("--output", "--json", "--html", "--bag", "--canvases", "--labels", "--geojson")
BRIEFLY = {
    "bench": "--runs 1 --warm-up 0 --backend onnxruntime",
    "train": "--epochs 1 --size 64 --batch 2 --workers 0",
    "adapt": "--steps 1",
}
"""Options that come last, and so replace those of an example that would take long."""
BY_PROGRAM = {"yolov14": [], "ros2": [], "python": [], "others": []}
for command in commands():
    BY_PROGRAM.get(command.words[0], BY_PROGRAM["others"]).append(command)


@pytest.fixture
def workspace(weights, tmp_path, monkeypatch):
    """Returns a function that makes the files which some words name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("yolov14_core.runtime.store.fetch_published", lambda name: weights)
    monkeypatch.setattr("yolov14_core.demo.weights.fetch_published", lambda name: weights)
    (tmp_path / "training").symlink_to(ROOT / "training")

    def provide(words, count=inputs.FRAMES):
        for before, word in pairwise(["", *words]):
            if before not in OUTPUTS:
                inputs.make(re.sub(r"^\w+:?=|#.*", "", word), weights, count)

    return provide


@pytest.mark.parametrize("command", BY_PROGRAM["yolov14"], ids=str)
def test_the_command_line_runs(command, workspace, capsys, request):
    words = [word for word in command.words[1:] if word != "OPTIONS"]
    if any(word.startswith("hf:") for word in words):
        assert request.getfixturevalue("hub_weights") in words, "the only hub model that the tests fetch"
    workspace(words, inputs.FRAMES_TO_CALIBRATE if {"--calibrate", "adapt"} & set(words) else inputs.FRAMES)
    status = main([*words, *BRIEFLY.get(words[0], "").split()])
    printed = capsys.readouterr()
    if any(word.endswith(".engine") for word in words) and not has_nvidia_gpu():
        assert "there is no NVIDIA GPU" in printed.err
    else:
        assert status == 0, printed
        assert all(Path(word).exists() for before, word in pairwise(words) if before in OUTPUTS and word != "-")


@pytest.mark.parametrize(("page", "code"), [pytest.param(*block, id=block[0]) for block in blocks("python")])
def test_python_runs(page, code, workspace):
    workspace(re.findall(r'"([\w./]+)"', code))
    exec(compile(code, page, "exec"), {"bgr_image": inputs.photo()})


@pytest.mark.parametrize("command", BY_PROGRAM["ros2"], ids=str)
def test_the_node_takes_the_arguments_of_ros2(command, workspace):
    _, verb, package, program, *rest = command.words
    if verb not in ("launch", "run"):
        return test_the_shell_reads_it_and_our_files_exist(command)
    assert package == "yolov14_ros"
    source = (ROOT / "launch" / program if verb == "launch" else ROOT / "setup.py").read_text()
    assert verb == "launch" or f'"{program} = ' in source
    workspace(rest)
    given = dict(word.split(":=", 1) for word in rest if ":=" in word)
    own = {name for name in given if f'"{name}"' in source} if verb == "launch" else set()
    from_file = read_parameters(launching.parameter_file(given["params_file"])) if "params_file" in given else {}
    config.read(from_file | launching.parameters(given, given.keys() - own))


@cache
def help_of(script):
    return subprocess.run(
        [sys.executable, script, "--help"], cwd=ROOT, capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.parametrize("command", BY_PROGRAM["python"], ids=str)
def test_scripts_start_and_know_their_options(command):
    """They are benchmarks, which take many minutes."""
    if "-m" in command.words:
        assert find_spec(command.words[command.words.index("-m") + 1])
        return
    script = next(word for word in command.words if word.endswith(".py"))
    assert all(
        word in help_of(script) for word in [*(word for word in command.words if word.startswith("--")), "usage"]
    )


@pytest.mark.parametrize("command", BY_PROGRAM["others"], ids=str)
def test_the_shell_reads_it_and_our_files_exist(command):
    subprocess.run(["bash", "-n", "-c", command.line], check=True)
    line = command.line.replace("$ROS_DISTRO", "jazzy")
    for path in re.findall(r"\b(?:benchmarks|config|constraints|docker|scripts|test|training)/[\w./]+", line):
        assert (ROOT / path).exists(), path
    for extra in re.findall(r"[.s]\[(\w+)\]", line):
        assert f'"{extra}": ' in (ROOT / "setup.py").read_text()

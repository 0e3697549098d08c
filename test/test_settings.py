from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from yolov14_core.camera import CameraSettings
from yolov14_core.errors import SettingError
from yolov14_core.settings import ModelSettings, Settings, reject_unknown, setting


@dataclass(frozen=True)
class WithSwitch(ModelSettings):
    switch: bool = setting("switch", False, "On or off")


@pytest.mark.parametrize(
    ("name", "given", "meant"),
    [
        ("confidence", " 0.5 ", 0.5),
        ("confidence", "5e-3", 0.005),
        ("confidence", 1, 1.0),
        ("confidence", 0, 0.0),
        ("confidence", np.float32(0.5), 0.5),
        ("confidence", "", 0.25),
        ("confidence", None, 0.25),
        ("streams", "2", 2),
        ("streams", 2.0, 2),
        ("streams", np.int64(2), 2),
        ("backend", " OpenVINO ", "openvino"),
        ("weights", Path("My Models/Best.pt"), "My Models/Best.pt"),
        ("classes", "person", ("person",)),
        ("classes", "person, traffic light,", ("person", "traffic light")),
        ("classes", "['person', \"car\"]", ("person", "car")),
        ("classes", "[person,car]", ("person", "car")),
        ("classes", ["a, b", " car ", ""], ("a, b", "car")),
        ("classes", np.array(["person"]), ("person",)),
        ("classes", "[]", ()),
        *(("switch", word, True) for word in (True, "True", "on", "YES", 1, "1")),
        *(("switch", word, False) for word in (False, "false", "Off", "no", 0, "0")),
    ],
)
def test_values_as_python_a_shell_or_yaml_gives_them(name, given, meant):
    value = getattr(WithSwitch(**{name: given}), name)
    assert (value, type(value)) == (meant, type(meant))


@pytest.mark.parametrize(
    ("name", "given", "cause"),
    [
        ("confidence", 25, "from 0 to 1"),
        ("confidence", "-0.1", "from 0 to 1"),
        *(("confidence", value, "a number") for value in ("0,5", "nan", float("inf"), True, [0.5], 10**400)),
        ("streams", 1.5, "whole number"),
        ("streams", 0, "from 1 to"),
        ("backend", "onnx-runtime", "Did you mean 'onnxruntime'"),
        ("backend", False, "text"),
        ("classes", [0, 2], "names"),
        ("classes", 0, "names"),
        ("switch", "maybe", "true or false"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_value_is_refused_by_name(name, given, cause):
    with pytest.raises(SettingError, match=f"'{name}'.*{cause}"):
        WithSwitch(**{name: given})


@pytest.mark.parametrize("group", [ModelSettings, CameraSettings])
def test_defaults_are_valid_and_survive_being_written_as_text(group):
    assert issubclass(group, Settings)
    defaults = group()
    assert defaults.values() == {name: spec.default for name, spec in group.specs().items()}
    assert group(**{name: str(value) for name, value in defaults.values().items() if value}) == defaults


def test_groups_share_no_name_and_each_picks_its_own():
    assert not ModelSettings.specs().keys() & CameraSettings.specs().keys()
    assert ModelSettings.pick({"iou": "0.5", "view": "drone"}) == ModelSettings(iou=0.5)
    with pytest.raises(SettingError, match=r"no setting 'confidance'\. Did you mean 'confidence'"):
        reject_unknown(["view", "confidance"], ModelSettings, CameraSettings)

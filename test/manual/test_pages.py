"""The manual against the code."""

import math
import re

import pytest
from manual.snippets import PAGES, ROOT

from yolov14_core.camera import CameraSettings
from yolov14_core.settings import ModelSettings


def settings_rows():
    for name, spec in {**ModelSettings.specs(), **CameraSettings.specs()}.items():
        default = "" if spec.default in (None, ()) else f"`{spec.default}`"
        limits = "{:g} to {:g}".format(*spec.limits) if math.isfinite(spec.limits[0]) else ""
        yield f"| `{name}` | {default} | {', '.join(spec.choices) or limits} | {spec.help} |"


def test_the_settings_table_is_that_of_the_code():
    section = (ROOT / "docs" / "python.md").read_text().split("## Settings")[1]
    assert [line for line in section.splitlines() if line.startswith("| `")] == list(settings_rows())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

"""Report the versions, the GPU, JetPack, ROS and each backend, run the self-check, and name each trouble's fix."""

import argparse
from collections import Counter
from collections.abc import Iterator

from yolov14_core.cli.options import add_settings, given_settings
from yolov14_core.doctor.finding import Finding
from yolov14_core.doctor.host import examine_computer, examine_gpu
from yolov14_core.doctor.ros import examine_ros
from yolov14_core.errors import Yolov14Error
from yolov14_core.settings import ModelSettings


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--quick", action="store_true", help="skip the self-check, which may download weights and build an engine"
    )
    add_settings(parser, ModelSettings, only=["weights", "backend", "precision"])


def run(args: argparse.Namespace) -> None:
    levels: Counter[str] = Counter()
    for finding in _findings(ModelSettings.pick(given_settings(args)), args.quick):
        levels[finding.level] += 1
        print(f"{finding.level:8} {finding.subject:17} {finding.text}", flush=True)
        if finding.fix:
            print(f"{'':8} {'fix:':>17} {finding.fix}", flush=True)
    if problems := levels["problem"]:
        raise Yolov14Error(f"Found {problems} problem{'s' * (problems > 1)}.")


def _findings(settings: ModelSettings, quick: bool) -> Iterator[Finding]:
    basics = list(examine_computer())
    yield from basics
    yield from examine_gpu()
    yield from examine_ros()
    if quick:
        return
    if any(finding.level == "problem" and finding.subject != "torch" for finding in basics):
        yield Finding("self-check", "not run: it needs the packages above", "warning")
        return
    from yolov14_core.doctor.backends import examine_backends

    yield from examine_backends(settings)

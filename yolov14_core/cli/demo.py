"""Detect in a rendered fisheye, panoramic and drone scene, without ROS, and save the annotated pictures."""

import argparse

from yolov14_core.cli.options import add_settings, given_settings
from yolov14_core.demo.comparison import comparison
from yolov14_core.demo.scenes import scenes
from yolov14_core.demo.show import add_output, save, show
from yolov14_core.demo.weights import with_reachable_weights
from yolov14_core.detector import Detector
from yolov14_core.outputs.draw import annotate
from yolov14_core.settings import ModelSettings


def configure(parser: argparse.ArgumentParser) -> None:
    add_output(parser)
    add_settings(parser, ModelSettings, only=ModelSettings.specs().keys() - {"track"})


def run(args: argparse.Namespace) -> None:
    detector = Detector(**with_reachable_weights(given_settings(args)))
    detector.expect_few_frames()
    shown = scenes()
    for scene in shown:
        found = detector(scene.image, scene.camera, scene.gravity)
        show(scene.name, found, annotate(scene.image, found), args.output / f"{scene.name}.jpg")
    renderings = (detector.prepare(scene.image, scene.camera, scene.gravity).rendering for scene in shown)
    save(comparison(shown, renderings), args.output / "canvases.jpg")
    print(f"\nWhat the network saw is in {args.output / 'canvases.jpg'}")

"""An oracle for the geometry, with lenses and rotations of its own: it shares no code with the product."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from yolov14_core import Camera, Detections
from yolov14_core.camera.lenses import DoubleSphere, KannalaBrandt, Pinhole, Unified

NAMES = ("person", "car", "truck")
OPTICAL_IN_BODY = Rotation.from_matrix([[0, 0, 1], [-1, 0, 0], [0, -1, 0]])
SIZE, CENTRE = (1280, 960), np.array([639.5, 479.5])
_BROWN = (-0.2, 0.05, 0.001, -0.001, 0.0)


def turned(yaw=0.0, pitch=0.0, roll=0.0):
    """From the optical frame to east-north-up. Yaw is anticlockwise from east, and pitch is above the horizon."""
    return Rotation.from_euler("ZYX", [yaw, -pitch, roll], degrees=True) * OPTICAL_IN_BODY


def _radial(radius):
    def project(points):
        aside = np.hypot(points[:, 0], points[:, 1])
        return CENTRE + points[:, :2] * (radius(np.arctan2(aside, points[:, 2])) / aside)[:, None]

    return project


def _brown(points):
    matrix = np.array([[900, 0, CENTRE[0]], [0, 900, CENTRE[1]], [0, 0, 1]])
    pixels = cv2.projectPoints(points, np.zeros(3), np.zeros(3), matrix, np.array(_BROWN))[0][:, 0]
    return np.where(points[:, 2:] > 0.7 * np.linalg.norm(points, axis=1, keepdims=True), pixels, -1e6)


def _double_sphere(angle):
    shifted = np.cos(angle) - 0.2
    return 240 * np.sin(angle) / (0.6 * np.hypot(np.sin(angle), shifted) + 0.4 * shifted)


def _panorama(points):
    east = np.unwrap(np.arctan2(points[:, 0], points[:, 2]))
    east -= 2 * np.pi * np.round((east.min() + east.max()) / (4 * np.pi))
    south = np.arcsin(points[:, 1] / np.linalg.norm(points, axis=1))
    return np.column_stack([east, south]) * 1920 / (2 * np.pi) + (959.5, 479.5)


LENSES = {
    "pinhole": (Pinhole(800, 800, *CENTRE), _radial(lambda angle: 800 * np.tan(np.minimum(angle, 1.5)))),
    "distorted": (Pinhole(900, 900, *CENTRE, _BROWN), _brown),
    "equidistant": (KannalaBrandt(300, 300, *CENTRE, (-0.02,)), _radial(lambda angle: 300 * (angle - 0.02 * angle**3))),
    "unified": (Unified(480, 480, *CENTRE, xi=1.0), _radial(lambda angle: 480 * np.tan(angle / 2))),
    "double sphere": (DoubleSphere(240, 240, *CENTRE, xi=-0.2, alpha=0.6), _radial(_double_sphere)),
    "panorama": (None, _panorama),
}


def spheroid(foot, height=1.75, width=0.5):
    around, up = (grid.ravel() for grid in np.meshgrid(np.linspace(0, 2 * np.pi, 48), np.linspace(0, np.pi, 48)))
    radius = width / 2 * np.sin(up)
    return foot + np.column_stack([radius * np.cos(around), radius * np.sin(around), height / 2 * (1 - np.cos(up))])


def figure(foot):
    """A person: feet, legs, a trunk and a head."""
    parts = (0, 0.1, 0.22), (0, 1.0, 0.3), (0.75, 0.8, 0.48), (1.5, 0.25, 0.2)
    return np.vstack([spheroid(np.add(foot, (0, 0, base)), height, width) for base, height, width in parts])


def walker(foot):
    """The figure with its feet 0.4 m apart, in a direction that follows from its place."""
    step = 0.2 * np.array([np.cos(1000 * foot[0]), np.sin(1000 * foot[0]), 0])
    return np.vstack([figure(foot), spheroid(foot + step, 0.1, 0.2), spheroid(foot - step, 0.1, 0.2)])


def upright(foot, widths, depths):
    """A body of 1.75 m with these half sides at even steps from the ground up. It faces the origin."""
    around = np.linspace(0, 2 * np.pi, 24)[:, None]
    parts = np.cos(around) * depths, np.sin(around) * widths, 0 * around + np.linspace(0, 1.75, len(widths))
    return foot + Rotation.from_euler("z", np.arctan2(foot[1], foot[0])).apply(np.stack(parts, -1).reshape(-1, 3))


def cut_out(foot):
    """A person's outline with no thickness."""
    return upright(foot, [0.13, 0.15, 0.17, 0.18, 0.23, 0.27, 0.26, 0.22, 0.09, 0.04], [0] * 10)


def cylinder(foot):
    return upright(foot, [0.22] * 9, [0.22] * 9)


def block(foot, sides):
    """A cuboid, turned by an angle that follows from its place."""
    points = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 5)] * 3), -1).reshape(-1, 3)
    return foot + Rotation.from_euler("z", 1000 * foot[0]).apply(np.add(points, (0, 0, 0.5)) * sides)


class View:
    """One of the lenses, as the product is told of it and as the oracle projects through it."""

    def __init__(self, name, **settings):
        lens, self.project = LENSES[name]
        self.size = SIZE if lens else (1920, 960)
        self.camera = Camera.from_lens(lens, SIZE, **settings) if lens else Camera(view="panoramic", **settings)
        self.lens, self.wraps = self.camera.optics(self.size).lens, lens is None

    def box(self, body, rotation, place, margin=2):
        """The box round a body's points, or None unless all of it is in the picture."""
        points = rotation.inv().apply(body - place)
        pixels = self.project(points) + 0.5
        box = np.concatenate([pixels.min(axis=0), pixels.max(axis=0)])
        if self.wraps:
            return box if box[2] - box[0] < 600 else None
        inside = (box[:2] > margin).all() and (box[2:] + margin < SIZE).all()
        return box if inside and points[:, 2].min() > 0 else None

    def found(self, boxes, class_id=0):
        return detections(boxes, class_ids=class_id, lens=self.lens, size=self.size)


def detections(boxes, scores=0.9, class_ids=0, **fields):
    boxes = np.array(boxes, np.float32).reshape(-1, 4)
    scores, class_ids = np.full(len(boxes), scores, np.float32), np.full(len(boxes), class_ids, np.int64)
    return Detections(boxes, scores, class_ids, NAMES, **{"size": (640, 480), **fields})

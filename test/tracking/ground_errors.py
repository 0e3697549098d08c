"""Errors of ground positions from exact boxes. `PYTHONPATH=test python -m tracking.ground_errors` prints the table."""

import numpy as np
from tracking.world import LENSES, View, block, cut_out, cylinder, figure, spheroid, turned, upright, walker

from yolov14_core.locating import locate
from yolov14_core.situation import Situation

MOUNTS = {"robot": (0.6, 0, 0, 3, 12), "ceiling": (3, -90, 0, 0, 8), "drone": (25, -45, 15, 0, 60)}
"""Height, pitch, roll, and the nearest and the furthest object."""
PEOPLE = {
    "spheroid": spheroid,
    "figure": figure,
    "walker": walker,
    "cut-out": cut_out,
    "rectangle": lambda foot: upright(foot, [0.25] * 9, [0] * 9),
    "cylinder": cylinder,
    "lying": lambda foot: block(foot, (1.75, 0.5, 0)),
}
THINGS = {
    "ball": lambda foot: spheroid(foot, 0.3, 0.3),
    "marker": lambda foot: block(foot, (0.4, 0.4, 0)),
    "crate": lambda foot: block(foot, (0.5, 0.5, 0.5)),
    "car": lambda foot: block(foot, (4.4, 1.8, 1.5)),
}
BODIES = PEOPLE | THINGS


def errors(lens, mount, body):
    """As shares of the range, for 20 bodies that are well inside the picture. Fewer if they hardly fit."""
    height, pitch, roll, near, far = MOUNTS[mount]
    view, rng = View(lens, height=height, pitch=pitch, roll=roll), np.random.default_rng(0)
    rotation, place, feet, boxes = turned(30, pitch, roll), np.array([0, 0, height]), [], []
    for angle, distance in rng.uniform((0, near), (7, far), (1000, 2)):
        foot = distance * np.array([np.cos(angle), np.sin(angle), 0])
        if view.box(foot[None], rotation, place) is None:
            continue
        if (box := view.box(BODIES[body](foot), rotation, place, margin=15)) is not None:
            feet.append(foot - place)
            boxes.append(box)
        if len(feet) == 20:
            break
    if not feet:
        return np.empty(0)
    found = locate(view.found(boxes, int(body in THINGS)), view.camera, Situation())
    return np.linalg.norm(rotation.apply(found.positions) - feet, axis=1) / np.linalg.norm(feet, axis=1)


if __name__ == "__main__":
    print(f"Median and worst per cent, over all lenses\n| | {' | '.join(MOUNTS)} |")
    for name in BODIES:
        cells = (100 * np.concatenate([errors(lens, mount, name) for lens in LENSES]) for mount in MOUNTS)
        print(f"| {name} | {' | '.join(f'{np.nanmedian(cell):.1f}, {np.nanmax(cell):.1f}' for cell in cells)} |")

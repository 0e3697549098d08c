"""Positions in metres, from the ground plane or a depth image."""

from yolov14_core.locating.locate import locate

__all__ = ["locate"]

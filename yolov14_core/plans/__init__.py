"""How a camera's frame becomes the network's input, and how boxes come back."""

from yolov14_core.plans.plan import Plan, Rendering
from yolov14_core.plans.planner import Planner

__all__ = ["Plan", "Planner", "Rendering"]

"""Plans for cameras that the user did not name."""

import logging

from yolov14_core.camera import Camera
from yolov14_core.picture import Picture
from yolov14_core.plans import Plan, Planner


class QuietPlanner(Planner):
    """It does not announce each camera's view."""

    def plan(self, camera: Camera, picture: Picture) -> Plan:
        def is_warning(record: logging.LogRecord) -> bool:
            return record.levelno > logging.INFO

        logger = logging.getLogger(Planner.__module__)
        logger.addFilter(is_warning)
        try:
            return super().plan(camera, picture)
        finally:
            logger.removeFilter(is_warning)

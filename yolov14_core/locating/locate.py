"""From a frame's boxes and its situation to positions."""

import logging
from dataclasses import replace
from functools import lru_cache

import numpy as np

from yolov14_core.camera import Camera, CameraSettings
from yolov14_core.camera.distortion import Array
from yolov14_core.camera.gravity import Gravity
from yolov14_core.camera.lenses import Equirectangular, Lens
from yolov14_core.camera.patches import Patches, normalised
from yolov14_core.camera.rotations import quaternion_of
from yolov14_core.detections import Detections
from yolov14_core.locating.depth import check_depth, from_depth
from yolov14_core.locating.ground import on_ground
from yolov14_core.locating.places import Places
from yolov14_core.situation import Situation

logger = logging.getLogger(__name__)

_TILTED_VIEWS = ("drone", "bev", "ground")


def locate(found: Detections, camera: Camera, situation: Situation) -> Detections:
    """Add positions: from depth where it has any, else from the ground. With no range known, `found` stays as it is.

    Raises:
        FrameError: if the depth image cannot belong to the picture.
    """
    settings = camera.settings
    height = situation.height or settings.height
    if not height and situation.depth is None:
        return found
    if cause := missing_setting(found, settings, situation):
        _say(settings, cause)
    if found.lens is None or (settings.target_frame and situation.target is None):
        return found
    with np.errstate(all="ignore"):
        places = _places(found, found.lens, camera, situation, height)
    if places is None:
        return found
    positions, covariances, solids, known = places
    unknown = ~(known & np.isfinite(solids).all(axis=1))
    positions[unknown] = covariances[unknown] = solids[unknown] = np.nan
    coordinates = None
    if situation.fix is not None and situation.orientation is not None:
        coordinates = _coordinates(positions @ situation.orientation.T, situation.fix)
    if situation.target is not None:
        turn, shift = situation.target[:3, :3], situation.target[:3, 3]
        positions, covariances = positions @ turn.T + shift, turn @ covariances @ turn.T
        x, y, z, w = quaternion_of(turn)
        turned = solids[:, 3:7] @ np.array([[w, z, -y, -x], [-z, w, x, -y], [y, -x, w, -z], [x, y, z, w]])
        solids = np.hstack([solids[:, :3] @ turn.T + shift, turned, solids[:, 7:]])
    frame = settings.target_frame.lstrip("/") if settings.target_frame else situation.frame
    return replace(
        found, positions=positions, covariances=covariances, solids=solids, coordinates=coordinates, frame=frame
    )


def missing_setting(found: Detections, settings: CameraSettings, situation: Situation) -> str | None:
    """What the user must give for positions, as a clause. What other topics lack is in `Telemetry.problems`."""
    if found.lens is None:
        return "no lens is known. Give a CameraInfo, 'calibration' or 'fov'"
    if (situation.height or settings.height) and _lacks_tilt(settings, situation):
        return f"the view '{settings.view}' does not give the tilt. Give 'mount', 'pitch' or 'attitude'"
    return None


def _lacks_tilt(settings: CameraSettings, situation: Situation) -> bool:
    """Such a view says that the camera is not level, which is what it would be taken for."""
    # With a `heading` and no `attitude`, the situation's orientation is made from the mount.
    from_mount = not settings.attitude and (situation.down is None or settings.heading is not None)
    return from_mount and settings.view in _TILTED_VIEWS and settings.mount is None and settings.pitch is None


def _places(found: Detections, lens: Lens, camera: Camera, situation: Situation, height: float | None) -> Places | None:
    seen, places = Patches.of(found.boxes, lens), None
    if situation.depth is not None:
        check_depth(situation.depth, found.size or situation.depth.shape[::-1])  # type: ignore[arg-type]
        along = camera.settings.depth_along
        along_ray = along == "ray" or (along == "auto" and isinstance(lens, Equirectangular))
        places = from_depth(found, seen, situation.depth, along_ray)
        if places.known.all():
            return places
    if not height or (down := _down(camera, situation)) is None:
        return places
    ground = on_ground(found, lens, seen, normalised(np.array(down, np.float64)), height)
    return places.or_else(ground) if places else ground


def _down(camera: Camera, situation: Situation) -> Gravity | None:
    settings = camera.settings
    if settings.attitude:
        # The mount is a fair guess at which way to turn a picture, but not at where a tilting camera's rays land.
        return situation.down
    if _lacks_tilt(settings, situation):
        return None
    return camera.gravity if situation.down is None else situation.down


def _coordinates(east_north_up: Array, fix: tuple[float, float]) -> Array:
    from pymap3d import enu2geodetic

    coordinates = np.full((len(east_north_up), 2), np.nan)
    if (known := np.isfinite(east_north_up[:, 0])).any():
        east, north, _ = east_north_up[known].T
        coordinates[known] = np.column_stack(enu2geodetic(east, north, 0 * east, *fix, 0.0)[:2])
    return coordinates


@lru_cache(maxsize=64)
def _say(settings: CameraSettings, cause: str) -> None:
    """Once for each camera."""
    logger.warning("No positions: %s.", cause)

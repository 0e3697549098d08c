"""From a frame's boxes and its situation to positions."""

import logging
from dataclasses import replace
from functools import lru_cache

import numpy as np

from yolov14_core.camera import Camera, CameraSettings
from yolov14_core.camera.distortion import Array
from yolov14_core.camera.lenses import Equirectangular, Lens
from yolov14_core.camera.patches import Patches, normalised
from yolov14_core.camera.rotations import quaternion_of
from yolov14_core.detections import Detections
from yolov14_core.locating.depth import check_depth, from_depth
from yolov14_core.locating.ground import on_ground
from yolov14_core.locating.places import Places
from yolov14_core.situation import Situation

logger = logging.getLogger(__name__)

NO_LENS = "no lens is known. Give a CameraInfo, 'calibration' or 'fov'"


def locate(found: Detections, camera: Camera, situation: Situation) -> Detections:
    """Add positions: from depth where it has any, else from the ground. With no range known, `found` stays as it is.

    Raises:
        FrameError: if the depth image cannot belong to the picture.
    """
    settings = camera.settings
    height = situation.height or settings.height
    if not height and situation.depth is None:
        return found
    if found.lens is None:
        _say_no_lens(settings)
        return found
    if settings.target_frame and situation.target is None:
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


def _places(found: Detections, lens: Lens, camera: Camera, situation: Situation, height: float | None) -> Places | None:
    seen, places = Patches.of(found.boxes, lens), None
    if situation.depth is not None:
        check_depth(situation.depth, found.size or situation.depth.shape[::-1])  # type: ignore[arg-type]
        along = camera.settings.depth_along
        along_ray = along == "ray" or (along == "auto" and isinstance(lens, Equirectangular))
        places = from_depth(found, seen, situation.depth, along_ray)
        if places.known.all():
            return places
    # The mount is a fair guess at which way to turn a picture, but not at where a tilting camera's rays land.
    down = camera.gravity if situation.down is None and not camera.settings.attitude else situation.down
    if not height or down is None:
        return places
    ground = on_ground(found, lens, seen, normalised(np.array(down, np.float64)), height)
    return places.or_else(ground) if places else ground


def _coordinates(east_north_up: Array, fix: tuple[float, float]) -> Array:
    from pymap3d import enu2geodetic

    coordinates = np.full((len(east_north_up), 2), np.nan)
    if (known := np.isfinite(east_north_up[:, 0])).any():
        east, north, _ = east_north_up[known].T
        coordinates[known] = np.column_stack(enu2geodetic(east, north, 0 * east, *fix, 0.0)[:2])
    return coordinates


@lru_cache(maxsize=64)
def _say_no_lens(settings: CameraSettings) -> None:
    """Once for each camera."""
    logger.warning("No positions: %s.", NO_LENS)

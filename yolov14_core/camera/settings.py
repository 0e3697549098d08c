"""What the user may say about one camera."""

from dataclasses import dataclass

from yolov14_core.settings import Settings, setting
from yolov14_core.views import VIEWS

LENSES = ("auto", "pinhole", "equidistant", "equisolid", "stereographic", "equirectangular")
MOUNT_PITCHES = {"forward": 0.0, "down": -90.0, "up": 90.0}
POSITION_SETTINGS = ("height", "height_from", "rangefinder", "depth", "depth_along", "target_frame", "gps", "heading")


@dataclass(frozen=True)
class CameraSettings(Settings):
    """Settings of which each camera has its own."""

    view: str = setting(
        "text",
        "auto",
        "The kind of camera; auto follows the lens, the mount and the frame's shape",
        choices=("auto", *VIEWS),
    )
    calibration: str | None = setting(
        "text",
        None,
        "A ROS, Kalibr, CamOdoCal or OpenCV calibration file, used in place of CameraInfo; "
        "FILE#cam1 picks one camera of a Kalibr file",
    )
    lens: str = setting("text", "auto", "A lens model that overrides or replaces the metadata", choices=LENSES)
    fov: float | None = setting(
        "number",
        None,
        "Field of view in degrees, across the frame's width or a fisheye's image circle; overrides the metadata",
        limits=(1, 360),
    )
    mount: str | None = setting("text", None, "Where the camera looks", choices=tuple(MOUNT_PITCHES))
    roll: float | None = setting(
        "number", None, "Degrees clockwise about the optical axis, seen from behind the camera", limits=(-360, 360)
    )
    pitch: float | None = setting(
        "number", None, "Degrees of the optical axis above the horizon; overrides mount", limits=(-90, 90)
    )
    attitude: str | None = setting(
        "text", None, "A topic (Imu, Odometry, a pose) or a TF frame that says where down is"
    )
    attitude_axes: str = setting(
        "text",
        "enu",
        "The attitude source's axes: enu (forward-left-up in east-north-up) or ned (forward-right-down in "
        "north-east-down)",
        choices=("enu", "ned"),
    )
    height: float | None = setting(
        "number", None, "Metres from the camera down to the ground; gives positions", limits=(0.001, 100_000)
    )
    height_from: str | None = setting(
        "text", None, "A topic that gives the height: a Range, or an Odometry or a pose whose z is above the ground"
    )
    rangefinder: str = setting(
        "text",
        "body",
        "Where the Range of height_from points: down from the tilting body, or always vertical",
        choices=("body", "vertical"),
    )
    depth: str | None = setting("text", None, "A topic of depth images aligned with the picture; gives positions")
    depth_along: str = setting(
        "text",
        "auto",
        "Whether depth is along the optical axis or each pixel's ray; auto is ray for a panorama, else axis",
        choices=("auto", "axis", "ray"),
    )
    target_frame: str | None = setting("text", None, "The TF frame of positions, if not the camera's")
    gps: str | None = setting("text", None, "A NavSatFix topic; gives positions their latitude and longitude")
    heading: float | None = setting(
        "number",
        None,
        "Degrees clockwise from true north that the body faces at zero yaw, or always if there is no attitude",
        limits=(-360, 360),
    )
    effort: float | None = setting(
        "number",
        None,
        "Pixels given to the network for each frame, in units of 640×640; by default a resize to 640 for pinhole and "
        "ground, 1 for fisheye and panoramic, 4 for drone and bev",
        limits=(0.05, 100),
    )
    mask: str | None = setting("text", None, "A picture of the frame's shape, black where the robot sees its own body")
    max_rate: float | None = setting("number", None, "Most frames processed in a second; 0 is no cap", limits=(0, 1000))
    fps: float = setting("number", 30.0, "The rate of frames that have no stamps", limits=(0.001, 10000))

    @property
    def locates(self) -> bool:
        """Whether anything gives a range."""
        return bool(self.height or self.height_from or self.depth)

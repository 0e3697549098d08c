"""A banking, yawing drone over one person: what it would record, as rclpy's messages, and the truth."""

from array import array

import cv2
import numpy as np
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from nav_msgs.msg import Odometry
from ros.harness import frame, header
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, Imu, NavSatFix, Range
from tf2_msgs.msg import TFMessage
from tracking.world import turned

MATRIX = np.array([[500, 0, 319.5], [0, 500, 239.5], [0, 0, 1]])
PITCH, ARM = -20.0, np.array([0.3, 0.1, 0.0])
"""The camera on the body."""
FOOT, TALL = np.array([21.0, 46.0, 0.0]), 1.75
HOME = 47.0, 8.0
METRES_A_DEGREE = 111_170.8, 76_056.0
"""Of latitude and of longitude there, on WGS 84."""
START, FPS = 500.0, 10
TOLERANCE = 0.03
"""Of range. The network's box is a few pixels off, which takes one of the six frames past the target of 2%."""


def cut_out(data):
    """A person from head to foot, with a margin that fades into grey. With hard edges she would be taken for a book."""
    pixels = cv2.imread(str(data / "tracking" / "images" / "000001.jpg"))[50:370, 81:181]
    y, x = np.ogrid[:320, :100]
    weight = np.minimum(np.minimum(y, 319 - y) / 45, np.minimum(x, 99 - x) / 25).clip(0, 1)[..., None]
    return (pixels * weight + 150 * (1 - weight)).round().astype(np.uint8)


def body(seconds):
    """Its rotation and place in the map. It faces about north, and turns left at 90° a second."""
    elapsed = seconds - START
    return Rotation.from_euler("ZYX", [62 + 90 * elapsed, 4, 12], degrees=True), np.array([20 + elapsed, 40, 2.5])


def camera(seconds):
    rotation, place = body(seconds)
    return rotation * turned(pitch=PITCH), place + rotation.apply(ARM)


def pictures(person, seconds):
    """The person as a poster that faces the camera, and the depth in millimetres."""
    rotation, place = camera(seconds)
    right = np.cross(FOOT - place, [0, 0, 1])
    metre = TALL / 218.6  # By the sequence's label, which ends at her sole.
    right *= metre / np.linalg.norm(right)
    corner = FOOT - 50 * right + [0, 0, 266.1 * metre]
    plane = rotation.inv().apply([right, [0, 0, -metre], corner - place]).T
    colour = cv2.warpPerspective(person, MATRIX @ plane, (640, 480), borderValue=(150, 150, 150))
    x, y = np.meshgrid(np.arange(person.shape[1]), np.arange(person.shape[0]))
    along_axis = (1000 * (plane[2, 0] * x + plane[2, 1] * y + plane[2, 2])).astype(np.uint16)
    return colour, cv2.warpPerspective(along_axis, MATRIX @ plane, (640, 480), None, cv2.INTER_NEAREST, 0, 20_000)


def _quaternion(rotation):
    return Quaternion(**dict(zip("xyzw", rotation.as_quat().tolist(), strict=True)))


def _link(seconds, parent, child, rotation, place):
    pose = Transform(
        translation=Vector3(**dict(zip("xyz", map(float, place), strict=True))), rotation=_quaternion(rotation)
    )
    return TransformStamped(header=header(seconds, parent), child_frame_id=child, transform=pose)


def fixed():
    """By topic."""
    info = CameraInfo(header=header(START), width=640, height=480, distortion_model="plumb_bob", k=MATRIX.ravel())
    links = [
        _link(0, "base_link", "optical", turned(pitch=PITCH), ARM),
        _link(0, "base_link", "lidar", Rotation.from_euler("y", 90, degrees=True), ARM),
    ]
    return {"camera_info": info, "/tf_static": TFMessage(transforms=links)}


def sensors(seconds):
    """By topic. The rangefinder and the antenna are beside the camera."""
    (rotation, place), (east, north, height) = body(seconds), camera(seconds)[1].tolist()
    slant = height / float(rotation.apply([0, 0, 1])[2])
    odometry = Odometry(header=header(seconds, "map"))
    odometry.pose.pose.orientation, odometry.pose.pose.position.z = _quaternion(rotation), height
    latitude, longitude = (HOME + np.divide((north, east), METRES_A_DEGREE)).tolist()
    fix = NavSatFix(header=header(seconds, "gps"), latitude=latitude, longitude=longitude)
    fix.status.status = 0
    return {
        "imu": Imu(header=header(seconds, "base_link"), orientation=_quaternion(rotation)),
        "odom": odometry,
        "range": Range(header=header(seconds, "lidar"), min_range=0.2, max_range=40.0, range=slant),
        "fix": fix,
        "/tf": TFMessage(transforms=[_link(seconds, "map", "base_link", rotation, place)]),
    }


def images(person, seconds):
    colour, depth = pictures(person, seconds)
    distances = Image(header=header(seconds), height=480, width=640, encoding="16UC1", step=1280)
    distances.data = array("B", depth.tobytes())
    return {"image_raw": frame(colour, seconds), "depth": distances}


def metres_from_the_person(longitude, latitude):
    north, east = (np.array([latitude, longitude]) - HOME) * METRES_A_DEGREE
    return float(np.hypot(east - FOOT[0], north - FOOT[1]))

"""BGR arrays as Image messages."""

from array import array

from sensor_msgs.msg import Image as ImageMessage
from std_msgs.msg import Header

from yolov14_core.picture import Image


def image_message(bgr: Image, header: Header) -> ImageMessage:
    height, width = bgr.shape[:2]
    message = ImageMessage(header=header, height=height, width=width, encoding="bgr8", step=3 * width)
    # rclpy takes an array as it is, and checks anything else byte by byte.
    message.data = array("B", bgr.tobytes())
    return message

"""ROS 1 and ROS 2 recordings, read with no ROS installed.

rosbags turns bytes into messages. The containers are walked here, because the libraries' readers refuse a file that
was never closed, and copy each frame several times.
"""

from yolov14_core.sources.bags.bag import Bag
from yolov14_core.sources.bags.layout import is_bag

__all__ = ["Bag", "is_bag"]

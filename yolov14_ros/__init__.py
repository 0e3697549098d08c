"""The ROS 2 node. Only wiring: the logic is in `yolov14_core`."""

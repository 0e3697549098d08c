# A fisheye camera on a ceiling or a mast, looking down.
#   ros2 launch yolov14_ros detect.launch.py params_file:=fisheye image:=/my_camera/image_raw
# Copy this file to change it. Launch arguments override it.
/**:
  ros__parameters:
    image: fisheye/image_raw
    view: fisheye
    mount: down  # forward, down or up; or give pitch and roll in degrees

    # The lens comes from CameraInfo. Without one, the node finds the image circle in the frames.
    # A calibration file takes the place of CameraInfo:
    # calibration: /path/to/camchain.yaml
    # So does the data sheet, for a driver that has no calibration or a wrong one:
    # lens: equidistant
    # fov: 190.0

    # More pixels for the network find smaller objects, and take that much longer.
    # effort: 4.0

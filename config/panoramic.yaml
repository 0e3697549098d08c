# A 360° camera whose driver publishes a stitched, equirectangular picture.
#   ros2 launch yolov14_ros detect.launch.py params_file:=panoramic image:=/my_camera/image_raw
# Copy this file to change it. Launch arguments override it.
/**:
  ros__parameters:
    image: panorama/image_raw  # or its /compressed topic
    view: panoramic  # these cameras publish no CameraInfo

    # A camera that hangs upside down:
    # roll: 180.0

    # A picture of the frame's shape, black where the camera sees the robot itself:
    # mask: /path/to/mask.png

    # Leave time for the robot's other work.
    # max_rate: 10.0

# A camera fixed to a drone's airframe, looking ahead and down.
#   ros2 launch yolov14_ros detect.launch.py params_file:=drone image:=/my_camera/image_raw
# Copy this file to change it. Launch arguments override it.
/**:
  ros__parameters:
    image: camera/image_raw
    view: drone  # four times the pixels of a plain resize, for small objects
    pitch: -45.0  # degrees above the horizon, on the airframe; -90 is straight down

    # Keeps the picture upright while the drone banks. An Imu, Odometry or pose topic of the airframe.
    # For a gimbal in TF, name the fixed frame instead, such as map. For one with a topic of its own, see gimbal.yaml.
    attitude: mavros/imu/data
    # For a source that is forward-right-down in north-east-down:
    # attitude_axes: ned

    # classes: [person, car, truck, bus]
    # A picture of the frame's shape, black over propellers and landing gear:
    # mask: /path/to/mask.png

    # track: true
    # Positions on the ground, from a rangefinder under the airframe; and with a fix, their latitude and longitude:
    # height_from: lidar/range
    # gps: mavros/global_position/global

# A drone's camera on a gimbal that publishes its own attitude.
#   ros2 launch yolov14_ros detect.launch.py params_file:=gimbal image:=/my_camera/image_raw attitude:=/my_gimbal/attitude
# Copy this file to change it. Launch arguments override it.
/**:
  ros__parameters:
    image: camera/image_raw
    view: drone  # four times the pixels of a plain resize, for small objects

    # The gimbal's orientation in the world, not on the airframe, with its x axis along the lens.
    # A QuaternionStamped, Imu or pose topic. It holds the tilt already, so give no pitch or mount.
    attitude: gimbal/attitude
    # For a source that is forward-right-down in north-east-down:
    # attitude_axes: ned

    # The gimbal's tilt is not that of a rangefinder under the airframe, so the reading is taken as it is.
    rangefinder: vertical

    # classes: [person, car, truck, bus]
    # track: true
    # Positions on the ground; and with a fix, their latitude and longitude:
    # height_from: lidar/range
    # gps: mavros/global_position/global

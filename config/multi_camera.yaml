# A rover with four cameras. They share one model and are served in turn.
#   ros2 launch yolov14_ros detect.launch.py params_file:=multi_camera front.image:=/my_camera/image_raw
# Copy this file to change it. Launch arguments override it.
/**:
  ros__parameters:
    cameras: [front, left, right, top]  # results appear on ~/front/detections and so on

    # The model's settings are shared.
    # weights: yolov14s
    # confidence: 0.4
    # track: true  # each camera numbers its own objects

    # A camera setting up here applies to each camera that has none of its own.
    max_rate: 10.0
    # Positions on the ground, in one frame for all cameras. TF must hold each image's optical frame:
    # height: 0.6
    # target_frame: base_link

    front:
      image: front/image_raw
      max_rate: 0.0  # no cap
    left:
      image: left/image_raw
      view: fisheye
      # In place of CameraInfo, a file beside this one; or the data sheet's field of view:
      # calibration: camchain.yaml#cam0
      # fov: 190.0
    right:
      image: right/image_raw
      view: fisheye
      roll: 180.0  # mounted upside down
    top:
      image: top/image_raw/compressed
      view: panoramic
      # mask: top_mask.png  # black where it sees the rover

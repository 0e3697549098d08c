# A T4 or another desktop GPU, with ROS 2 Jazzy. TensorRT is for CUDA 12, which more hosts' drivers run.
#   docker build -f docker/t4.Dockerfile -t yolov14 .
FROM ros:jazzy-ros-base
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

COPY . /opt/yolov14/src/yolov14_ros
RUN /opt/yolov14/src/yolov14_ros/docker/install.sh 'tensorrt-cu12>=10.3,<12' 'cuda-bindings==12.*'

# Mount a volume here, or each new container builds its engines again.
ENV YOLOV14_CACHE=/var/cache/yolov14
ENTRYPOINT ["/opt/yolov14/src/yolov14_ros/docker/entrypoint.sh"]
CMD ["ros2", "launch", "yolov14_ros", "detect.launch.py", "weights:=/models/model.onnx"]

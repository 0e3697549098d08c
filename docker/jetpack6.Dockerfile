# An Orin with JetPack 6.1 or 6.2: TensorRT 10.3, CUDA 12 and ROS 2 Humble. Build it on the Jetson.
#   docker build -f docker/jetpack6.Dockerfile -t yolov14 .
ARG BASE=nvcr.io/nvidia/l4t-jetpack:r36.4.0
FROM ${BASE}
ENV ROS_DISTRO=humble

COPY . /opt/yolov14/src/yolov14_ros
RUN /opt/yolov14/src/yolov14_ros/docker/install.sh 'cuda-bindings==12.*'

# Mount a volume here, or each new container builds its engines again.
ENV YOLOV14_CACHE=/var/cache/yolov14
ENTRYPOINT ["/opt/yolov14/src/yolov14_ros/docker/entrypoint.sh"]
CMD ["ros2", "launch", "yolov14_ros", "detect.launch.py", "weights:=/models/model.onnx"]

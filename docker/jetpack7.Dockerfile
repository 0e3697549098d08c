# An Orin or a Thor with JetPack 7.2: CUDA 13 and ROS 2 Jazzy. Build it on the Jetson.
#   docker build -f docker/jetpack7.Dockerfile -t yolov14 .
# For another JetPack 7, name the TensorRT image that fits its CUDA with --build-arg BASE=...
ARG BASE=nvcr.io/nvidia/tensorrt:26.05-py3
FROM ${BASE}
ENV ROS_DISTRO=jazzy

COPY . /opt/yolov14/src/yolov14_ros
RUN /opt/yolov14/src/yolov14_ros/docker/install.sh 'cuda-bindings==13.*'

# Mount a volume here, or each new container builds its engines again.
ENV YOLOV14_CACHE=/var/cache/yolov14
ENTRYPOINT ["/opt/yolov14/src/yolov14_ros/docker/entrypoint.sh"]
CMD ["ros2", "launch", "yolov14_ros", "detect.launch.py", "weights:=/models/model.onnx"]

#!/usr/bin/env bash
# What all the images do: ROS if the base has none, then this package without PyTorch, in /opt/yolov14.
# The arguments are further packages for pip.
set -eo pipefail
cd /opt/yolov14
source_folder=src/yolov14_ros
export DEBIAN_FRONTEND=noninteractive PIP_NO_CACHE_DIR=1 YOLOV14_WITHOUT_TORCH=1
unset PIP_CONSTRAINT  # NVIDIA's images pin packages against ours

apt-get update
if [[ ! -d /opt/ros/$ROS_DISTRO ]]; then
  apt-get install --yes --no-install-recommends ca-certificates curl
  release=1.1.0
  codename=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  curl --fail --location --output /tmp/ros.deb \
    "https://github.com/ros-infrastructure/ros-apt-source/releases/download/$release/ros2-apt-source_$release.${codename}_all.deb"
  apt-get install --yes /tmp/ros.deb
  apt-get update
fi
apt-get install --yes --no-install-recommends \
  "ros-$ROS_DISTRO-"{ros-base,vision-msgs} python3-{colcon-common-extensions,venv,opencv,psutil,yaml} libgl1 libglib2.0-0
rm -rf /var/lib/apt/lists/* /tmp/ros.deb

# shellcheck source=/dev/null
source "/opt/ros/$ROS_DISTRO/setup.bash"
/usr/bin/python3 -m venv --system-site-packages venv  # for ROS, and for JetPack's TensorRT
touch venv/COLCON_IGNORE
venv/bin/pip install --upgrade pip
venv/bin/pip install --constraint "$source_folder/constraints/$ROS_DISTRO.txt" "./$source_folder" "$@"
venv/bin/python -m colcon build --packages-select yolov14_ros
rm -rf build log "$source_folder/build"

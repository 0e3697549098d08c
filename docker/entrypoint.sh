#!/usr/bin/env bash
set -e
# shellcheck source=/dev/null
source /opt/yolov14/install/setup.bash
export PATH=/opt/yolov14/venv/bin:$PATH
exec "$@"

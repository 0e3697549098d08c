"""The `yolov14` command: one thin file for each verb."""

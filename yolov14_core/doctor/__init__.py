"""What `yolov14 doctor` looks at, and the fix for each known trouble."""

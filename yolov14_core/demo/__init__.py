"""The demo's three scenes, and what it prints and saves. `yolov14 demo` and `scripts/demo` share them."""

"""`python -m yolov14_core` is the `yolov14` command."""

import sys

from yolov14_core.cli.main import main

sys.exit(main())

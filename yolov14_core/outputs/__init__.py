"""Where detections go: drawings, JSON Lines, videos and bags."""

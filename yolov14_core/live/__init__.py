"""What serving live cameras takes, apart from ROS: configuration, fair scheduling, and each camera's health."""

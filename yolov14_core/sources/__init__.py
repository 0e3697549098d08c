"""Where frames come from: image messages, picture files, folders, videos and bags."""

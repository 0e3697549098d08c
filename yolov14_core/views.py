"""The paper's six kinds of camera."""

# The order is that of the rows of the view embedding, so stored models depend on it.
VIEWS = ("pinhole", "fisheye", "panoramic", "drone", "bev", "ground")

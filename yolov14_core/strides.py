"""The network's three scales."""

STRIDES = (8, 16, 32)
"""Pixels from one cell to the next, at each scale."""

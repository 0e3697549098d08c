"""Detectors that are not YOLOv14, behind the same plans."""

"""From a weights file to a compiled graph that runs on this machine."""

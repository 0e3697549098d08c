"""Changes to a specialised graph that make it faster on a CPU, and leave what it computes as it is."""

"""The libraries that run a graph, behind one protocol."""

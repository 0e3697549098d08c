"""TensorRT: the graph that it gets, the engine builder, the CUDA runner, and engines as files."""

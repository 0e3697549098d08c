"""The terms of the objective. None of them reads a value back from the device, or has a shape that depends on one."""

"""Runs the kernels on arrays that `_inputs` has read."""

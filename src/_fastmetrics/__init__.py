"""Compiled kernels of fastmetrics. Private: import `fastmetrics` instead."""

"""Threshold search, intervals, tests and resampling, on plain arrays."""

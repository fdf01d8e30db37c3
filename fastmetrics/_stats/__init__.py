"""Threshold search, DeLong and resampling, on plain arrays."""

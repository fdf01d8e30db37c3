"""Metrics as pure functions of counts, and the registry of their names."""

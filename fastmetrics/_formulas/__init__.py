"""Metrics and chance levels as pure functions of counts and sums."""

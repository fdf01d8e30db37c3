"""Calls that take rows or a table and answer a question: thresholds, intervals, groups."""

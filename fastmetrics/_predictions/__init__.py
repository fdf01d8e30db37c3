"""The one place that interprets truth, predictions, scores and options."""

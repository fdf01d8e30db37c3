"""ConfusionMatrix, ThresholdCurve and Report, and their byte format."""

"""The Display classes that carry scikit-learn's names."""

from fastmetrics._functions.displays.det import DetCurveDisplay
from fastmetrics._functions.displays.matrix import ConfusionMatrixDisplay
from fastmetrics._functions.displays.precision_recall import PrecisionRecallDisplay
from fastmetrics._functions.displays.roc import RocCurveDisplay

__all__ = ["ConfusionMatrixDisplay", "DetCurveDisplay", "PrecisionRecallDisplay", "RocCurveDisplay"]

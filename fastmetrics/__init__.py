"""Fast classification metrics with scikit-learn's API."""

from fastmetrics import integrations
from fastmetrics._analysis.board import Leaderboard
from fastmetrics._analysis.calibration import calibration_curve, calibration_error
from fastmetrics._analysis.compare import compare
from fastmetrics._analysis.comparison import Comparison, Comparisons
from fastmetrics._analysis.examples import examples
from fastmetrics._analysis.groups import GroupMetrics, by_group
from fastmetrics._analysis.interval import interval
from fastmetrics._analysis.leaderboard import leaderboard
from fastmetrics._analysis.thresholds import best_threshold
from fastmetrics._engine.dispatch import get_num_threads, set_num_threads
from fastmetrics._functions.averaged import (
    f1_score,
    fbeta_score,
    jaccard_score,
    precision_recall_fscore_support,
    precision_score,
    recall_score,
)
from fastmetrics._functions.counts import (
    accuracy_score,
    balanced_accuracy_score,
    class_likelihood_ratios,
    cohen_kappa_score,
    confusion_matrix,
    hamming_loss,
    matthews_corrcoef,
    multilabel_confusion_matrix,
    zero_one_loss,
)
from fastmetrics._functions.curves import (
    auc,
    confusion_matrix_at_thresholds,
    det_curve,
    metric_at_thresholds,
    precision_recall_curve,
    roc_curve,
)
from fastmetrics._functions.displays import (
    ConfusionMatrixDisplay,
    DetCurveDisplay,
    PrecisionRecallDisplay,
    RocCurveDisplay,
)
from fastmetrics._functions.losses import (
    brier_score_loss,
    d2_brier_score,
    d2_log_loss_score,
    hinge_loss,
    log_loss,
    top_k_accuracy_score,
)
from fastmetrics._functions.queries import (
    coverage_error,
    dcg_score,
    label_ranking_average_precision_score,
    label_ranking_loss,
    ndcg_score,
)
from fastmetrics._functions.ranking import average_precision_score, roc_auc_score
from fastmetrics._functions.report import classification_report
from fastmetrics._inputs.errors import UndefinedMetricWarning
from fastmetrics._metrics.lookup import metric, metric_names
from fastmetrics._metrics.metric import Metric
from fastmetrics._stats.gaps import Gap
from fastmetrics._stats.intervals import Interval
from fastmetrics._stats.paired import Difference
from fastmetrics._tables.base import from_bytes
from fastmetrics._tables.curve import ThresholdCurve
from fastmetrics._tables.gains import Gains
from fastmetrics._tables.matrix import ConfusionMatrix
from fastmetrics._tables.points import OperatingPoint, OperatingPoints
from fastmetrics._tables.report import Report

__version__ = "0.1.0"
__all__ = [
    "Comparison",
    "Comparisons",
    "ConfusionMatrix",
    "ConfusionMatrixDisplay",
    "DetCurveDisplay",
    "Difference",
    "Gains",
    "Gap",
    "GroupMetrics",
    "Interval",
    "Leaderboard",
    "Metric",
    "OperatingPoint",
    "OperatingPoints",
    "PrecisionRecallDisplay",
    "Report",
    "RocCurveDisplay",
    "ThresholdCurve",
    "UndefinedMetricWarning",
    "accuracy_score",
    "auc",
    "average_precision_score",
    "balanced_accuracy_score",
    "best_threshold",
    "brier_score_loss",
    "by_group",
    "calibration_curve",
    "calibration_error",
    "class_likelihood_ratios",
    "classification_report",
    "cohen_kappa_score",
    "compare",
    "confusion_matrix",
    "confusion_matrix_at_thresholds",
    "coverage_error",
    "d2_brier_score",
    "d2_log_loss_score",
    "dcg_score",
    "det_curve",
    "examples",
    "f1_score",
    "fbeta_score",
    "from_bytes",
    "get_num_threads",
    "hamming_loss",
    "hinge_loss",
    "integrations",
    "interval",
    "jaccard_score",
    "label_ranking_average_precision_score",
    "label_ranking_loss",
    "leaderboard",
    "log_loss",
    "matthews_corrcoef",
    "metric",
    "metric_at_thresholds",
    "metric_names",
    "multilabel_confusion_matrix",
    "ndcg_score",
    "precision_recall_curve",
    "precision_recall_fscore_support",
    "precision_score",
    "recall_score",
    "roc_auc_score",
    "roc_curve",
    "set_num_threads",
    "top_k_accuracy_score",
    "zero_one_loss",
]

# Pickles name an object by its module, and must outlive any move of a file.
for _name in set(__all__) - {"integrations"}:
    globals()[_name].__module__ = __name__

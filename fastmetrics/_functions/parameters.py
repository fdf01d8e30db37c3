"""The parameters that several of these functions share, for their docstrings."""

from fastmetrics._inputs import docstrings

PARAMETERS = {
    "one_label": """
        y_true : array-like of shape (n,)
            The true class of each row.
        y_pred : array-like of shape (n,)
            The predicted class of each row.
    """,
    "any_labels": """
        y_true : array-like of shape (n,) or (n, k)
            The true class of each row, or a dense or sparse matrix of multilabel indicators.
        y_pred : array-like of shape (n,) or (n, k)
            The predictions, in the same form.
    """,
    "binary_scores": """
        y_true : array-like of shape (n,)
            The true class of each row, of which there are two.
        y_score : array-like of shape (n,)
            A score for each row, on any scale, that is higher for the positive class.
    """,
    "any_scores": """
        y_true : array-like of shape (n,) or (n, k)
            The true class of each row, or a matrix of multilabel indicators.
        y_score : array-like of shape (n,) or (n, k)
            For two classes, a score per row that is higher for the positive class. Otherwise, a
            column for each label, or for each class in sorted order.
    """,
    "probabilities": """
        y_true : array-like of shape (n,) or (n, k)
            The true class of each row, or a matrix of indicators, such as one-hot rows.
        y_proba : array-like of shape (n,) or (n, k)
            A column of probabilities for each class in sorted order. For two classes, the
            probability of the positive one is enough; by default that is the greater.
    """,
    "gains": """
        y_true : array-like of shape (n, k)
            The gain of each candidate, such as a grade of relevance. Each row is a query.
        y_score : array-like of shape (n, k)
            The scores by which each row's candidates are ranked, the highest first.
        k : int, optional
            Only the first `k` ranks count. By default all do.
        ignore_ties : bool, default False
            By default, tied candidates count as the mean over their orders. True takes one
            arbitrary order instead, and is never faster.
    """,
    "ranked_labels": """
        y_true : array-like of shape (n, k)
            Indicators of the labels that each row has.
        y_score : array-like of shape (n, k)
            The scores by which each row's labels are ranked, the highest first.
    """,
    "sample_weight": """
        sample_weight : array-like of shape (n,), optional
            A weight for each row. No weight may be negative.
    """,
    "pos_label": """
        pos_label : label, optional
            The positive class. It may be left out where the classes are bool, 0/1 or -1/+1.
    """,
    "brier_pos_label": """
        pos_label : label, optional
            The class that one probability per row stands for. It is needed if the classes are text.
    """,
    "chosen_labels": """
        labels : array-like, optional
            The classes to measure and their order, or the column numbers in a multilabel task. By
            default they are all that occur, sorted.
    """,
    "matrix_labels": """
        labels : array-like, optional
            The classes and their order. Rows with another class are left out. By default they are
            all that occur, sorted.
    """,
    "column_labels": """
        labels : array-like, optional
            The classes of the columns, sorted. They are needed if `y_true` lacks some.
    """,
    "averaging": """
        pos_label : label, default 1
            The class that `average="binary"` measures.
        average : {"binary", "micro", "macro", "weighted", "samples"} or None
            "binary" measures `pos_label` alone, and needs two classes. None gives a value per
            class. "macro" is the mean of those, and "weighted" their mean by the classes' true
            rows. "micro" adds up the classes' counts first. "samples" measures each multilabel row,
            and takes the mean.
    """,
    "zero_division": """
        zero_division : {"warn", 0.0, 1.0, nan}, default "warn"
            The value of a metric whose denominator is 0. "warn" is 0 with a warning, and NaN is
            left out of averages.
    """,
    "averaged_result": """
        float or ndarray
            The value, from 0 to 1. With `average=None`, it is an array with a value per class.
    """,
    "beta": """
        beta : float
            How many times as much recall matters as precision. At 0 the F-score is precision, and
            at infinity it is recall.
    """,
    "score_average": """
        average : {"macro", "weighted", "micro", "samples"} or None, default "macro"
            How several classes or labels are combined. None gives a value for each. "macro" is the
            mean of those, and "weighted" their mean by true rows. "micro" ranks all cells together.
            "samples" ranks the cells of each row, and takes the mean.
    """,
    "normalize_matrix": """
        normalize : {"true", "pred", "all"}, optional
            Divide each cell by the total of its true class, of its predicted class, or of the
            matrix.
    """,
}

documented = docstrings.sharing(PARAMETERS)

# The entry point of top.pxd.

cimport numpy as cnp

from _fastmetrics.rows.top cimport find_top_classes


def top_classes(cnp.ndarray scores not None):
    """Return the first best class of each row of (rows, classes) or (outer, classes, inner) scores.

    A masked class may score -inf. None means NaN, +inf or a row with nothing but -inf.
    """
    return find_top_classes(scores)

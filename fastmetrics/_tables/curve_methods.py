"""The points of each curve as methods."""

from abc import ABC, abstractmethod

from fastmetrics._formulas import curves
from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.docstrings import PARAMETERS, sharing
from fastmetrics._inputs.options import check_bins
from fastmetrics._predictions.task import ScoreType, Task
from fastmetrics._sums.score_table import ScoreTable
from fastmetrics._tables.gains import Gains, find_gains

documented = sharing(
    PARAMETERS
    | {
        "curve": """
            >>> import fastmetrics as fm
            >>> curve = fm.ThresholdCurve([0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8])
        """
    }
)


@documented
class CurveMethods(ABC):
    @abstractmethod
    def _scores(self) -> ScoreTable: ...

    def roc(self, *, drop_intermediate: bool = False) -> tuple[Array, Array, Array]:
        """The points of the ROC curve.

        Parameters
        ----------
        drop_intermediate : bool, default False
            Whether to leave out the points that lie midway between their neighbours.

        Returns
        -------
        fpr : ndarray
            The share of the negative rows that are flagged.
        tpr : ndarray
            The share of the positive rows that are flagged.
        thresholds : ndarray
            Infinity, and then the distinct scores in falling order.

        Examples
        --------
        {curve}
        >>> fpr, tpr, thresholds = curve.roc()
        >>> tpr
        array([0. , 0.5, 0.5, 1. , 1. ])
        """
        return curves.roc(self._scores().table, drop_intermediate)

    def precision_recall(self, *, drop_intermediate: bool = False) -> tuple[Array, Array, Array]:
        """The points of the precision-recall curve.

        Parameters
        ----------
        drop_intermediate : bool, default False
            Whether to leave out the points that have the same recall as both their neighbours.

        Returns
        -------
        precision : ndarray
            The precision at each threshold, and then a last value of 1.
        recall : ndarray
            The recall at each threshold, and then a last value of 0.
        thresholds : ndarray
            The distinct scores in rising order. The last point has none.

        Examples
        --------
        {curve}
        >>> precision, recall, thresholds = curve.precision_recall()
        >>> recall
        array([1. , 1. , 0.5, 0.5, 0. ])
        """
        precision, recall, thresholds = curves.precision_recall(
            self._scores().table, drop_intermediate
        )
        return precision, recall, thresholds.copy()

    def det(self, *, drop_intermediate: bool = False) -> tuple[Array, Array, Array]:
        """The points of the detection error tradeoff curve.

        Parameters
        ----------
        drop_intermediate : bool, default False
            Whether to leave out the points that have the same false negative rate as both their
            neighbours.

        Returns
        -------
        fpr : ndarray
            The share of the negative rows that are flagged.
        fnr : ndarray
            The share of the positive rows that are not.
        thresholds : ndarray
            The scores in rising order.

        Examples
        --------
        {curve}
        >>> fpr, fnr, thresholds = curve.det()
        >>> fnr
        array([0. , 0.5, 0.5])
        """
        return curves.det(self._scores().table, drop_intermediate)

    def gain(self) -> tuple[Array, Array, Array]:
        """The points of the cumulative gain curve.

        Returns
        -------
        flagged : ndarray
            The share of all rows that are flagged.
        found : ndarray
            The share of the positive rows that are among them.
        thresholds : ndarray
            Infinity, and then the distinct scores in falling order.

        Examples
        --------
        {curve}
        >>> flagged, found, thresholds = curve.gain()
        >>> flagged, found
        (array([0.  , 0.25, 0.5 , 0.75, 1.  ]), array([0. , 0.5, 0.5, 1. , 1. ]))
        """
        return curves.gain(self._scores().table)

    def lift(self) -> tuple[Array, Array, Array]:
        """The points of the lift curve.

        Returns
        -------
        flagged : ndarray
            The share of all rows that are flagged.
        lift : ndarray
            Their precision, divided by the share of positives among all rows.
        thresholds : ndarray
            The distinct scores in falling order.

        Examples
        --------
        {curve}
        >>> flagged, lift, thresholds = curve.lift()
        >>> lift.round(2)
        array([2.  , 1.  , 1.33, 1.  ])
        """
        flagged, found, thresholds = (column[1:] for column in self.gain())
        return flagged, ratio(found, flagged), thresholds

    def gains(self, bins: int = 10, *, score_type: ScoreType = "probability") -> Gains:
        """Cut the rows into equal parts from the highest scores down, and tabulate each part.

        Parameters
        ----------
        bins : int, default 10
            The number of parts. The default gives deciles.
        score_type : {"probability", "logit", "raw"}, default "probability"
            The scale of the scores, from which each part's mean probability is found.

        Returns
        -------
        Gains
            The table, which prints and has `to_pandas`.

        Examples
        --------
        {curve}
        >>> curve.gains(4).capture
        array([0.5, 0.5, 1. , 1. ])
        """
        check_bins(bins, "bins")
        return find_gains(self._scores(), bins, Task.read(score_type=score_type).score_type)

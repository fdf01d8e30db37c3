"""One model's rows under a task, and every view of them that a metric can need."""

from copy import copy
from typing import Any, Self, cast

import numpy as np

from fastmetrics._engine.checks import check_scores, is_within
from fastmetrics._engine.losses import Loss, pick_columns, sum_loss
from fastmetrics._engine.places import squared
from fastmetrics._engine.scanning import Reads, Scan, class_log_odds, refuse_best, scan_rows
from fastmetrics._engine.sorting import columns_of
from fastmetrics._engine.truth import encode, find_classes, split_sides
from fastmetrics._formulas.logits import in_blocks, sigmoid, softplus
from fastmetrics._inputs.caching import cached
from fastmetrics._inputs.columns import (
    Array,
    kind_of,
    union_classes,
)
from fastmetrics._inputs.errors import RowError, warn_not_normalized
from fastmetrics._inputs.float_formats import from_bfloat16
from fastmetrics._inputs.ignoring import find_ignored, mask_indicators
from fastmetrics._inputs.options import read_threshold
from fastmetrics._inputs.positive import check_two_classes
from fastmetrics._inputs.rows import (
    changed_input,
    check_range,
    probability_range,
)
from fastmetrics._predictions.averaging import Classes
from fastmetrics._predictions.reading import Rows
from fastmetrics._predictions.sides import IGNORED, ScoredRows, flag
from fastmetrics._predictions.task import Form


class Predictions(Rows):
    """Each view checks the values that it rests on, when it is first used."""

    outside = 'a value that needs score_type="logit" or "raw", as it is outside 0 to 1'
    planned = Reads.NOTHING
    scanned: Scan | None = None

    def with_squared_weights(self) -> Self:
        assert self.weights is not None
        twin = copy(self)
        twin.weights = squared(self.weights)
        return twin

    def take(self, rows: Array) -> Self:
        """Some of the rows, which keep the classes of all."""
        part = copy(self)
        of_truth = "_sides", "codes", "_predicted_ignored"
        for name in (*of_truth, "decided", "scanned", "_log_odds", "probabilities"):
            vars(part).pop(name, None)
        part.classes, part.labels, part.size, part.kept = self.classes, self.labels, len(rows), None
        part.truth = self.truth[0][rows], self.truth[1]
        part.predicted = self.predicted and (self.predicted[0][rows], self.predicted[1])
        if self._given_scores is not None:
            part.scores = part._given_scores = self.scores[rows]
        part._is_packed = False
        for name in ("weights", "ignored_cells", "_grades"):
            setattr(part, name, None if getattr(self, name) is None else getattr(self, name)[rows])
        return part

    # The classes.

    @cached
    def fixed_labels(self) -> Array | None:
        """The classes, where the options or the columns settle them."""
        if self.form.multilabel:
            return self.task.column_labels(self.truth[0].shape[1])
        if self.form.columns > 1:
            return self.task.column_labels(self.form.columns)
        return self.task.labels

    @property
    def lists_ignored(self) -> bool:
        """Whether an ignored label is among the classes that the options or columns settle."""
        if self.task.ignore_label is None or self.form.multilabel or self.fixed_labels is None:
            return False
        if self.task.labels is None:  # which spares a long list
            return any(x in range(len(self.fixed_labels)) for x in self.task.ignored)
        return not set(self.task.ignored).isdisjoint(self.fixed_labels.tolist())

    @cached
    def _sides(self) -> tuple[Array, Array | None, list[Any]]:
        """With one score per row: which rows are positive, which y_pred flags, and the classes."""
        is_positive, seen = split_sides(self.truth, self.task.pos_label)
        flagged, labels = None, self.task.labels
        if self.predicted:
            flagged, more = split_sides(self.predicted, self.task.pos_label, self.pred_name)
            seen = list(dict.fromkeys(seen + [x for x in more if x not in self.task.ignored]))
        if labels is not None and not set(seen) <= set(labels.tolist()):
            encode(self.truth, labels)  # one of the two raises, and names the row
            encode(self.predicted or self.truth, self._with_ignored(labels), self.pred_name)
        return is_positive, flagged, seen if labels is None else labels.tolist()

    def share_truth(self, other: "Predictions") -> None:
        """Take over what another model of the same rows has made of the truth."""
        if self.form == other.form == Form(False, False, 1):
            self._sides = other._sides

    @property
    def seen(self) -> list[Any]:
        """The classes behind one score per row; none for any other form."""
        return self._sides[2] if self.form.has_one_score else []

    @cached
    def classes(self) -> Classes:
        if self.form.has_one_score:
            return Classes.of_one_score(self.seen, self.task)
        return Classes.of(self.labels, self.task, self.form.multilabel, self.fixed_labels)

    @cached
    def labels(self) -> Array:
        """The class axis of the sums. An ignored label is on it if it is predicted: a miss."""
        if self.form.has_one_score:
            return np.arange(2 if self._predicted_ignored is None else 3)
        if self.fixed_labels is not None:
            return self._with_ignored(self.fixed_labels)
        assert self.predicted
        found = find_classes(self.truth), find_classes(self.predicted, self.pred_name)
        return union_classes(*found, ("y_true", self.pred_name))[0]

    @cached
    def _predicted_ignored(self) -> Array | None:
        if self.task.ignore_label is None or self.form.multilabel or not self.predicted:
            return None
        is_text = self.predicted[1] is not None and kind_of(self.predicted[1]) == "strings"
        ignored = [x for x in self.task.ignored if x is not None and isinstance(x, str) == is_text]
        found: Array | None = find_ignored(self.predicted, ignored)
        return found

    def _with_ignored(self, labels: Array) -> Array:
        return labels if self._predicted_ignored is None else self.task.with_ignored(labels)

    # What is true and what is predicted, as places in `labels` or as multilabel masks.

    @cached
    def codes(self) -> Array:
        if self.form.multilabel:
            return cast(Array, mask_indicators(self.truth[0], self.ignored_cells, "y_true"))
        if self.form.has_one_score:
            check_two_classes(self.seen, self.task.pos_label, self.score_name)
            return self._sides[0]
        labels = self.labels if self.fixed_labels is None else self.fixed_labels
        return encode(self.truth, labels)[0]

    @property
    def gains(self) -> Array:
        """The grades if they were read, else the codes."""
        return self.codes if self._grades is None else self._grades

    @cached
    def decided(self) -> Array:
        if self.form.is_cut:
            flagged = self._flag()
            return flagged if self.ignored_cells is None else flagged & ~self.ignored_cells
        if not self.predicted:
            return self.top
        if self.form.multilabel:
            return cast(
                Array, mask_indicators(self.predicted[0], self.ignored_cells, self.pred_name)
            )
        if self.form.has_one_score:
            flags, missed = np.asarray(self._sides[1]), self._predicted_ignored
            return flags if missed is None else np.where(missed, np.int8(2), flags)
        return encode(self.predicted, self.labels, self.pred_name)[0]

    def _flag(self) -> Array:
        scores, cut = self.scores, self.cut
        cuts = [read_threshold(x, scores.dtype) for x in (cut if isinstance(cut, tuple) else [cut])]
        if len(cuts) == 1:
            return flag(scores, cuts[0])
        return np.array([flag(*own) for own in zip(columns_of(scores), cuts, strict=True)]).T

    @cached
    def cut(self) -> Any:
        """The threshold, once the scores are known to suit it."""
        if self.task.threshold is None and self.task.score_type == "probability":
            _ = self.probabilities  # the default is right for nothing else
        else:
            check_scores(self.scores, self.score_name, masks=True)
        return self.task.cut

    def scan(self, reads: Reads = Reads.NOTHING) -> Scan:
        """Of a score matrix. The first call also finds what `planned` says that later ones need."""
        if self.scanned is not None and self.scanned.has(reads):
            return self.scanned
        reads |= self.planned
        reads &= ~Reads.MATRIX if self.task.score_type == "logit" else Reads.RANKS
        codes = self.codes if reads else None
        if self.kept is not None:  # to drop rows would copy the scores
            own, codes = codes, -self.is_ignored.view(np.int8)
            if own is not None:
                codes = codes.astype(np.int32)
                codes[self.kept] = own
        assert self._given_scores is not None
        found = scan_rows(self._given_scores, codes, reads, self._is_packed)
        if found is None:
            refuse_best(self.scores.max(axis=1), self.score_name)
            raise changed_input()
        self.scanned = found if self.kept is None else found.take(self.kept)
        return self.scanned

    @property
    def top(self) -> Array:
        """The first best column of each row of a score matrix."""
        return self.scan().top

    def _softmax(self) -> Array | None:
        """As in `Scan`, where the scores are the logits of classes."""
        is_logit = self._classes_compete and self.task.score_type == "logit"
        return self.scan(Reads.SOFTMAX).softmax if is_logit else None

    # The scores.

    @cached
    def scores(self) -> Array:
        """(rows,) or (rows, columns), as they were given."""
        scores = self._given_scores
        assert scores is not None
        if scores.ndim == 3:
            scores = scores.transpose(1, 0, 2).reshape(scores.shape[1], -1).T
        scores = from_bfloat16(self.keep(scores)) if self._is_packed else self.keep(scores)
        if self.ignored_cells is not None:
            scores = np.where(self.ignored_cells, 0, scores).astype(scores.dtype)
        return scores

    @property
    def _classes_compete(self) -> bool:
        """Whether a row's scores share out one probability, unlike those of a binary task."""
        return self.form.columns > 1 and not self.form.multilabel

    @cached
    def _log_odds(self) -> Array:
        """From logits, each class against the rest. Unlike probabilities, they never saturate."""
        if self._classes_compete:
            self.scan()  # it checks the rows
            return class_log_odds(self.scores)
        check_scores(self.scores, self.score_name, masks=True)
        return self.scores

    @cached
    def probabilities(self) -> Array:
        scores = self.scores
        if self.task.score_type == "logit":
            return in_blocks(sigmoid, scores.shape, self._log_odds)
        if is_within(scores, (0, 1)):
            return scores
        check_range(scores, self.score_name, probability_range(scores), self.outside)
        return scores.clip(0, 1)

    def ranked(self) -> ScoredRows:
        """Scores by which each column ranks the rows. One score per row is not checked yet."""
        if self.form.has_one_score:
            return ScoredRows(self._sides[0], self.scores, self.weights)
        truth, scores = self.codes, self.scores
        if self._classes_compete:
            truth = truth.astype(np.min_scalar_type(self.form.columns))
        elif self.ignored_cells is not None:
            truth = np.where(self.ignored_cells, np.int8(IGNORED), truth)
        if self.task.score_type == "logit":
            scores = self._log_odds
        elif self.task.score_type == "probability" and self._classes_compete:
            _ = self.probabilities  # columns of logits would rank otherwise
        else:
            check_scores(scores, self.score_name, masks=True)
        return ScoredRows(truth, scores, self.weights)

    # A value per row, or in a multilabel task per cell. These are not kept, so that a later sort
    # can reuse their memory.

    def log_losses(self) -> Array:
        if self.task.score_type != "logit":
            return self._losses(Loss.LOG)
        if (softmax := self._softmax()) is not None:
            return np.asarray(softmax[1])

        def of_block(log_odds: Array, codes: Array) -> Array:
            own = log_odds.astype(np.float64) * (2.0 * codes - 1)
            losses = np.minimum(softplus(-own), 1e100)  # its square must be finite
            # -inf is clipped as a probability of 0 is.
            losses[own < -1e299] = -np.log(np.finfo(float).eps)
            return losses

        return in_blocks(of_block, self.codes.shape, self._log_odds, self.codes)

    def brier_scores(self) -> Array:
        is_binary = self.form.columns == 2 or not self._classes_compete
        softmax, factor = self._softmax(), 0.5 if is_binary else 1  # as in brier_score_loss
        return self._losses(Loss.BRIER, factor) if softmax is None else factor * softmax[2]

    def top_hits(self, k: int) -> Array:
        """1 where the true class is among the `k` best. As in argmax, the first of a tie wins."""
        if self.form.has_one_score:  # which stands for two columns
            if self.task.cut is None and k == 1:
                raise ValueError("Raw scores have no default cut; pass threshold.")
            check_scores(self.scores, self.score_name, masks=True)
            return np.ones(self.codes.shape) if k > 1 else (self.codes == self._flag()) * 1.0
        return np.less(self.scan(Reads.RANKS).ranks, k).astype(np.float64)  # type: ignore[arg-type]

    def _losses(self, loss: Loss, factor: float = 1) -> Array:
        codes, losses = self.codes, np.empty(self.codes.shape)
        scores = self.probabilities if self.task.score_type == "logit" else self.scores
        if self.form.multilabel:
            codes, scores = codes.reshape(-1), scores.reshape(-1)
        name, out = self.score_name, losses.reshape(-1)
        try:
            found = sum_loss(loss, codes, scores, None, name, parameter=factor, per_row=out)
        except RowError:
            _ = self.probabilities  # which words the error
            raise
        if not found.normalized:
            warn_not_normalized(self.score_name)
        return losses

    def confidences(self) -> tuple[Array, Array]:
        """The probability of the positive class, or of the best column, and whether it is true."""
        if self._classes_compete:
            softmax = self._softmax()
            best = pick_columns(self.probabilities, self.top) if softmax is None else softmax[0]
            return best, self.top == self.codes
        return self.probabilities, self.codes

    def flat(self, values: Array, others: Array) -> tuple[Array, Array, Array | None]:
        """Two values per row or per cell as plain columns, and their weights."""
        weights = self.weights_of(values)
        return (
            values.reshape(-1),
            others.reshape(-1),
            None if weights is None else weights.reshape(-1),
        )

    def weights_of(self, values: Array) -> Array | None:
        """The weight of each of a value per row, or per cell; ignored cells have none."""
        if values.ndim == 1:
            return self.weights
        weights = None if self.weights is None else self.weights[:, None]
        if self.ignored_cells is not None:
            return cast(Array, ~self.ignored_cells * (1.0 if weights is None else weights))
        return None if weights is None else np.broadcast_to(weights, values.shape)

"""How a Report takes in batches, merges and is stored."""

from copy import copy
from typing import Any, NamedTuple, Self

import numpy as np

from fastmetrics._engine.checks import check_batch_weights
from fastmetrics._engine.sorting import columns_of, each_against_rest
from fastmetrics._engine.truth import encode, split_sides
from fastmetrics._inputs.batches import Batch, find_ignored, mask_indicators
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import RowError, bad_row
from fastmetrics._inputs.options import CLASS_OPTIONS, read_label
from fastmetrics._inputs.positive import check_one_score_suffices, check_positive, join_classes
from fastmetrics._inputs.rows import check_columns
from fastmetrics._stats.scoring import choose_cut, flag_rows, score_rows
from fastmetrics._tables.base import require
from fastmetrics._tables.matrix import ConfusionMatrix
from fastmetrics._tables.report_sums import require_sums, sum_rows
from fastmetrics._tables.scores import ScoreStore


class Form(NamedTuple):
    """What every batch of a Report must have in common."""

    multilabel: bool
    has_predictions: bool
    columns: int  # of the scores: 0 without any, 1 for one score per row

    @classmethod
    def of(cls, batch: Batch) -> "Form":
        scores = batch.scores
        columns = 0 if scores is None else 1 if scores.ndim == 1 else scores.shape[1]
        return cls(batch.truth[0].ndim == 2, batch.predicted is not None, columns)

    @property
    def is_binary(self) -> bool:
        return self.columns == 1 and not self.multilabel

    def __str__(self) -> str:
        parts = ["y_pred"] * self.has_predictions
        parts += [f"y_score with {self.columns} per row"] * bool(self.columns)
        return "multilabel " * self.multilabel + " and ".join(parts)


class ReportState:
    """The parts of a Report of one form. `add` checks everything before it changes anything."""

    def __init__(self, form: Form, settings: dict[str, Any]) -> None:
        self.form, self.settings = form, settings
        labels, threshold = settings["labels"], settings["threshold"]
        can_cut = form.is_binary or (form.multilabel and form.columns > 0)
        cuts = can_cut and not form.has_predictions
        if threshold is not None and not cuts:
            raise ValueError(
                "threshold needs one score per row or multilabel scores, and no y_pred. Of two "
                "columns, pass the positive class's."
            )
        self.threshold = choose_cut(threshold, settings["score_type"]) if cuts else None
        self.has_matrix = not cuts or self.threshold is not None
        # An exact curve gives the matrix, in the dtype that all batches together promote to.
        is_exact = form.is_binary and settings["max_bins"] is None
        self.cuts_when_read = is_exact and self.threshold is not None

        options = {name: settings[name] for name in CLASS_OPTIONS}
        # A binary task counts masks, as its negative label may not have been seen yet.
        self.classes: list[Any] = []
        if form.is_binary:
            options = {"labels": [0, 1]}
            self.classes = self._join([] if labels is None else labels.tolist())
        elif form.columns:
            check_columns(form.columns, labels)
            options["labels"] = np.arange(form.columns) if labels is None else labels
        self.matrix = ConfusionMatrix(**options, multilabel=form.multilabel)
        self.stores = [ScoreStore(settings["max_bins"]) for _ in range(form.columns)]
        self.sums: dict[str, Array] = {}

    def _join(self, classes: list[Any]) -> list[Any]:
        pos_label = self.settings["pos_label"]
        every = list(dict.fromkeys(self.classes + classes))
        check_one_score_suffices(every, "y_score")
        check_positive(every, pos_label)
        return join_classes([], every, pos_label)

    def _check_labels(self, batch: Batch, classes: list[Any]) -> None:
        labels = self.settings["labels"]
        if labels is not None and not set(classes) <= set(self.classes):
            encode(batch.truth, labels)  # one of the two raises, and names the row
            encode(batch.predicted or batch.truth, labels, "y_pred")

    def add(self, batch: Batch, at_once: bool) -> None:
        check_batch_weights(batch.weights)
        if not self.form.columns:
            self.matrix._add_batch(batch)
        elif self.form.multilabel:
            self._add_multilabel(batch, at_once)
        elif self.form.is_binary:
            self._add_binary(batch, at_once)
        else:
            self._add_multiclass(batch, at_once)

    def _add_sums(self, sums: dict[str, Array]) -> None:
        self.sums = self.sums | {name: more + self.sums.get(name, 0) for name, more in sums.items()}

    def _add_binary(self, batch: Batch, at_once: bool) -> None:
        scores, pos_label = batch.score_rows(), self.settings["pos_label"]
        is_positive, classes = split_sides(batch.truth, pos_label)
        score_type = self.settings["score_type"]
        # The losses per row are freed here, so that the sort below reuses their memory.
        sums = sum_rows(score_rows(is_positive, scores, score_type), is_positive, batch.weights)
        flagged = None
        if batch.predicted is not None:
            flagged, predicted_classes = split_sides(batch.predicted, pos_label, "y_pred")
            classes = classes + predicted_classes
        elif self.threshold is not None and not self.cuts_when_read:
            flagged = flag_rows(scores, self.threshold)
        self._check_labels(batch, classes)
        classes = self._join(classes)
        if flagged is not None:
            self.matrix._add_batch(Batch((is_positive, None), (flagged, None), None, batch.weights))
        self.classes = classes
        self.stores[0].add(is_positive, scores, batch.weights, at_once)
        self._add_sums(sums)

    def _add_multiclass(self, batch: Batch, at_once: bool) -> None:
        codes = encode(batch.truth, self.matrix.labels)[0]
        rows = score_rows(codes, batch.score_rows(), self.settings["score_type"])
        assert rows.top is not None
        sums, top = sum_rows(rows, codes, batch.weights), (rows.top, self.form.columns)
        self.matrix._add_batch(Batch(batch.truth, batch.predicted, None, batch.weights, top))
        codes = codes.astype(np.min_scalar_type(self.form.columns))
        for store, side in zip(self.stores, each_against_rest(codes, rows.ranking), strict=True):
            store.add(*side, batch.weights, at_once)
        self._add_sums(sums)

    def _add_multilabel(self, batch: Batch, at_once: bool) -> None:
        scores, weights, columns = batch.score_rows(), batch.weights, self.form.columns
        ignored = find_ignored(batch.truth, self.settings["ignore_label"])
        truth = mask_indicators(batch.truth[0], ignored, "y_true")
        cell_weights = None if weights is None else weights.repeat(columns)
        if ignored is not None:
            scores = np.where(ignored, 0, scores).astype(scores.dtype)
            cell_weights = ~ignored.ravel() * (1 if cell_weights is None else cell_weights)
        try:  # the losses are means over cells, each a binary task
            rows = score_rows(truth.ravel(), scores.ravel(), self.settings["score_type"])
        except RowError as error:
            name, cell, cause = error.args
            raise bad_row(name, cell // columns, cause) from None
        sums = sum_rows(rows, truth.ravel(), cell_weights)
        if self.has_matrix:
            predicted = batch.predicted or (flag_rows(scores, self.threshold), None)
            self.matrix._add_batch(Batch(batch.truth, predicted, None, weights))
        for index, column in enumerate(columns_of(scores)):
            kept = slice(None) if ignored is None else ~ignored[:, index]
            kept_weights = None if weights is None else weights[kept]
            self.stores[index].add(truth[kept, index].copy(), column[kept], kept_weights, at_once)
        self._add_sums(sums)

    def copy(self) -> Self:
        twin = copy(self)
        twin.matrix, twin.stores = self.matrix.copy(), [store.copy() for store in self.stores]
        return twin

    def absorb(self, other: Self) -> None:
        classes = self._join(other.classes)
        self.matrix._absorb(other.matrix)
        self.classes = classes
        for store, more in zip(self.stores, other.stores, strict=True):
            store.absorb(more)
        self._add_sums(other.sums)

    def dump(self) -> dict[str, Any]:
        return {
            "form": self.form._asdict(),
            "classes": self.classes,
            "matrix": self.matrix._dump(),
            "scores": [store.dump() for store in self.stores],
            "sums": self.sums,
        }

    @classmethod
    def load(cls, state: dict[str, Any], settings: dict[str, Any]) -> Self:
        form = Form(**state["form"])
        require([type(field) for field in form] == [bool, bool, int])
        require(form.columns == len(state["scores"]) and (form.columns or form.has_predictions))
        labels = 0 if settings["labels"] is None else len(settings["labels"])
        require(form.multilabel or state["matrix"]["counts"].size >= max(form.columns, labels) ** 2)
        loaded = cls(form, settings)
        loaded.classes = loaded._join([read_label("A class", label) for label in state["classes"]])
        loaded.matrix._load(state["matrix"])
        for store, scores in zip(loaded.stores, state["scores"], strict=True):
            store.load(scores)
        has_probabilities = form.columns > 0 and settings["score_type"] != "raw"
        loaded.sums = require_sums(state["sums"], has_probabilities)
        return loaded

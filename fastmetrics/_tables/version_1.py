"""Turn a document of format version 1 into one of today's."""

from typing import Any

from fastmetrics._sums.base import Stored, require

_ROW_SUMS = {"log_loss": "log_loss", "brier_score": "brier_score", "calibration": "calibration_15"}


def upgrade(old: Stored) -> Stored:
    kind, settings, state = old["kind"], old["settings"], old["state"]
    new = {"kind": kind, "settings": settings, "form": None, "classes": [], "sums": {}}
    if kind == "ConfusionMatrix":
        new["sums"] = {"counts": state}
    elif kind == "ThresholdCurve":
        new["classes"], new["sums"] = state["classes"], {"scores": _scores([state["scores"]])}
    else:
        settings["metrics"] = None
        if state:
            new["form"], new["classes"] = state["form"], state["classes"]
            new["sums"] = _report_sums(state, settings)
    # Its labels were never taken from frames, and it listed every class that was predicted.
    known = {"labels": None, "one_hot_rows": None, "lists_ignored": True, "header": None}
    return {**new, **known, "fractional_weights": "fractional_weights" in old}


def _scores(tables: list[Stored]) -> Stored:
    flags = {name: tables[0][name] for name in ("weighted", "bfloat16")}
    require(all(table[name] == flags[name] for table in tables for name in flags))
    return {"tables": tables, **flags}


def _report_sums(state: Stored, settings: Stored) -> dict[str, Any]:
    form = state["form"]
    sums = {_ROW_SUMS[name]: {"cells": cells} for name, cells in state["sums"].items()}
    if state["scores"]:
        sums["scores"] = _scores(state["scores"])
    # A matrix of zeros was stored where there is no cut, or where the exact curve gives the counts.
    has_one_score = form["columns"] == 1 and not form["multilabel"]
    is_cut = not form["has_predictions"] and (has_one_score or form["multilabel"])
    lacks_cut = settings["score_type"] == "raw" and settings["threshold"] is None
    if not (is_cut and (lacks_cut or (has_one_score and settings["max_bins"] is None))):
        sums["counts"] = state["matrix"]
    return sums

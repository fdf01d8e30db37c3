import pickle

import numpy as np
import pytest
from sklearn import metrics as sk

import fastmetrics as fm

DICE = fm.metric("dice", per_image=True)
RNG = np.random.default_rng(0)
MASKS = RNG.random((12, 8, 8)) < RNG.random((12, 1, 1))
LOGITS = (RNG.normal(size=MASKS.shape) + 3 * MASKS - 1.5)[:, None]
MASKS[0], LOGITS[0] = False, -9  # so that its Dice is undefined
EACH = [
    sk.f1_score(y.ravel(), x.ravel() >= 0.5) for y, x in zip(MASKS[1:], LOGITS[1:], strict=True)
]
OPTIONS = {"score_type": "logit", "threshold": 0.5}


def test_one_channel_of_logits_by_every_route():
    report = fm.Report(metrics=[DICE, "dice"], **OPTIONS)
    for part in (slice(1), slice(1, 5), slice(5, None)):
        report.update(MASKS[part, None], y_score=LOGITS[part])
    report = fm.from_bytes(pickle.loads(pickle.dumps(report)).to_bytes())
    pooled = sk.f1_score(MASKS.ravel(), LOGITS.ravel() >= 0.5)
    assert report.scalars() == pytest.approx({"dice_per_image": np.mean(EACH), "dice": pooled})
    groups = fm.by_group(MASKS, y_score=LOGITS, groups=np.arange(12) > 5, metrics=DICE, **OPTIONS)
    assert groups[DICE] == pytest.approx([np.mean(EACH[:5]), np.mean(EACH[5:])])
    compared = fm.compare(MASKS, {"a": LOGITS}, DICE, **OPTIONS).estimates["a"]
    for found in (fm.interval(report, DICE), compared):  # an image is the unit
        assert found.value == pytest.approx(np.mean(EACH))
        assert found.standard_error == pytest.approx(np.std(EACH, ddof=1) / 11**0.5, rel=0.25)


def test_foreground_classes_with_an_ignored_label():
    y, logits = RNG.integers(4, size=(5, 6, 6)), RNG.normal(size=(5, 4, 6, 6))
    y[RNG.random(y.shape) < 0.2] = 255
    iou = fm.metric(fm.metric("iou", classes=[1, 2, 3], per_image=True), name="foreground")
    each = [
        sk.jaccard_score(a[a < 255], b[a < 255], labels=[1, 2, 3], average="macro")
        for a, b in zip(y, logits.argmax(axis=1), strict=True)
    ]
    for given in ({"y_score": logits}, {"y_pred": logits.argmax(axis=1), "labels": range(4)}):
        report = fm.Report(y, metrics=iou, ignore_label=255, score_type="logit", **given)
        assert fm.from_bytes(report.to_bytes())["foreground"] == pytest.approx(np.mean(each))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fm.metric("roc_auc", per_image=True), "needs a count metric"),
        (lambda: fm.metric("dice", average=None, per_image=True), "pass classes="),
        (lambda: fm.Report([0, 1], [0, 1], metrics=DICE), "needs masks"),
        (lambda: fm.Report(MASKS * 1, MASKS * 1, metrics=DICE), "needs labels="),
        (
            lambda: fm.Report(MASKS, MASKS, metrics=DICE, sample_weight=np.ones(12)),
            "does not apply",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()

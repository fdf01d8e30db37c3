import numpy as np
import pytest

import fastmetrics as fm
from support import partitioned
from support.partitioned import MAE, ROWS

pyspark = pytest.importorskip("pyspark")
accumulate, by_group = fm.integrations.spark.accumulate, fm.integrations.spark.by_group


@pytest.fixture(scope="module")
def frame(spark):
    return spark.createDataFrame(ROWS.drop(columns=["size", "day"])).repartition(3).cache()


def test_a_tree_of_tables_holds_each_row_once(frame):
    held = fm.ThresholdCurve([0, 1], [0.1, 0.2])
    curve = accumulate(held, frame.repartition(9), "y", y_score="s")
    assert curve.to_bytes() == (held + fm.ThresholdCurve(ROWS.y, ROWS.s)).to_bytes()
    assert held.at(0).total == 2


def test_words_and_weights(frame):
    matrix = accumulate(fm.ConfusionMatrix(), frame, "word", "shop", sample_weight="w")
    expected = fm.ConfusionMatrix(ROWS.word, ROWS.shop, sample_weight=ROWS.w)
    assert matrix.to_bytes() == expected.to_bytes()


def test_a_users_metric_reaches_the_executors(frame):
    report = accumulate(fm.Report(metrics=MAE), frame, "y", y_score="s")
    assert report[MAE] == pytest.approx(abs(ROWS.y - ROWS.s).mean())


def test_named_columns_of_scores(frame):
    names = ["p.2", "p.0", "p.3", "p.1"]
    report = accumulate(fm.Report(), frame, "rare", y_score=names)
    assert report["log_loss"] == pytest.approx(fm.log_loss(ROWS.rare, ROWS[sorted(names)]))


def test_vectors_agree_with_sparks_evaluator(frame):
    from pyspark.ml.evaluation import BinaryClassificationEvaluator
    from pyspark.ml.functions import array_to_vector
    from pyspark.sql.functions import array

    vectors = array_to_vector(array(1 - frame.s, frame.s)).alias("rawPrediction")
    scored = frame.select(frame.y.cast("double").alias("label"), vectors)
    report = accumulate(fm.Report(), scored, "label", y_score="rawPrediction")
    expected = BinaryClassificationEvaluator(numBins=0).evaluate(scored)
    assert report["roc_auc"] == pytest.approx(expected)


@pytest.mark.parametrize("condition", ["s > 2", "false"])
def test_a_frame_without_rows(frame, condition):
    matrix = accumulate(fm.ConfusionMatrix([1], [1]), frame.where(condition), "y", "p")
    np.testing.assert_array_equal(matrix.counts, [[1]])


def test_a_null_is_refused(frame):
    gaps = frame.selectExpr("y", "nullif(p, 1) AS p").coalesce(1)
    with pytest.raises(pyspark.errors.PythonException, match="y_pred has a missing value"):
        accumulate(fm.ConfusionMatrix(), gaps, "y", "p")


def test_refusals_before_any_job(frame):
    with pytest.raises(TypeError, match="a Spark DataFrame, not DataFrame"):
        accumulate(fm.ConfusionMatrix(), ROWS, "y", "p")
    with pytest.raises(TypeError, match="fastmetrics table"):
        accumulate(fm.ConfusionMatrix, frame, "y", "p")
    with pytest.raises(TypeError, match="y_score"):
        accumulate(fm.ThresholdCurve(), frame, "y", "s")
    with pytest.raises(ValueError, match="y_pred must be the name of a column"):
        accumulate(fm.ConfusionMatrix(), frame, "y", frame.p)


@pytest.mark.parametrize("case", partitioned.CASES)
def test_groups_match_those_in_memory(frame, case):
    arguments = partitioned.CASES[case]
    partitioned.assert_same_groups(by_group(frame, **arguments), arguments)


@pytest.mark.parametrize(("arguments", "message"), partitioned.REFUSED)
def test_refusals_of_groups(frame, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        by_group(frame, **arguments)

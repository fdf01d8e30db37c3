"""ROC AUC of a cached Spark DataFrame, beside Spark's evaluator. Needs Java and the spark extra.

python -m benchmarks.spark [--rows 1000000 4000000] [--repeats 3]
"""

import argparse
import os
import sys
import time

import pyspark
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import SparkSession

import fastmetrics as fm

FLOOR = 5


def start_session():
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "4g",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
    }
    return SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()


def make_frame(spark, rows):
    """10% positives and distinct scores, in a partition for each core."""
    labels = spark.range(rows).selectExpr("double(rand(0) < 0.1) AS label")
    frame = labels.selectExpr("label", "randn(1000) + 1.5 * label AS score").cache()
    frame.count()
    return frame


def contenders(frame):
    def ours(**options):
        empty = fm.ThresholdCurve(**options)
        return lambda: fm.integrations.spark.accumulate(
            empty, frame, "label", y_score="score"
        ).roc_auc()

    def theirs(**options):
        evaluator = BinaryClassificationEvaluator(rawPredictionCol="score", **options)
        return lambda: evaluator.evaluate(frame)

    return {
        "Spark, its default 1,000 bins": theirs(),
        "Spark, exact": theirs(numBins=0),
        "fastmetrics, exact": ours(),
        "fastmetrics, 65,536 bins": ours(max_bins=65_536),
    }


def best_times(calls, repeats):
    """The calls take turns, so that the JVM has warmed up for each."""
    seconds, values = {name: [] for name in calls}, {}
    for _ in range(repeats):
        for name, call in calls.items():
            start = time.perf_counter()
            values[name] = call()
            seconds[name].append(time.perf_counter() - start)
    assert max(values.values()) - min(values.values()) < 1e-4, values
    return {name: min(times) for name, times in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 4_000_000])
    parser.add_argument("--repeats", type=int, default=3)
    options, spark = parser.parse_args(), start_session()
    print(f"PySpark {pyspark.__version__} on {spark.sparkContext.defaultParallelism} cores\n")
    print(f"| Rows | Call | Seconds | Times Spark's faster setting (floor {FLOOR}) |")
    print("|--:|---|--:|--:|")
    for rows in options.rows:
        frame = make_frame(spark, rows)
        times = best_times(contenders(frame), options.repeats)
        peer = min(seconds for name, seconds in times.items() if name.startswith("Spark"))
        for name, seconds in times.items():
            print(f"| {rows:,} | {name} | {seconds:.2f} | {peer / seconds:.1f}x |")
        frame.unpersist()
    spark.stop()


if __name__ == "__main__":
    main()

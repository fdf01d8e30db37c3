"""Measure rows that only the workers of a Dask cluster ever hold. Needs the dask extra."""

import dask.array as da
from dask.distributed import Client, LocalCluster

import fastmetrics as fm
from fastmetrics.integrations.dask import accumulate

ROWS, CHUNK = 2_000_000, 250_000

if __name__ == "__main__":
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster),
    ):
        rng = da.random.default_rng(0)
        y = rng.random(ROWS, chunks=CHUNK) < 0.1
        score = rng.standard_normal(ROWS, chunks=CHUNK) + 1.5 * y

        print(accumulate(fm.ConfusionMatrix(), y, score >= 1.5))
        # With max_bins, the tables that travel stay small however many rows there are.
        low, high = accumulate(fm.ThresholdCurve(max_bins=65_536), y, score).roc_auc_bounds()
        print(f"\nThe exact ROC AUC is between {low:.5f} and {high:.5f}.")

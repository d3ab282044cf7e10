"""One study on threads and on a local Dask cluster with as many one-thread worker processes.

python -m bench.study_dask [--seconds 60]
"""

import argparse
import time

import joblib
import pandas as pd
from distributed import Client, LocalCluster

from bench.study_workload import paper_study
from bench.timing import in_turn, timed
from fastcs.study.cluster import MOST_BATCHES_PER_SECOND


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="how long the threads take")
    seconds = parser.parse_args().seconds
    n_cores = joblib.cpu_count()
    per_repeat = in_turn([lambda: paper_study(4).run(progress=False)], rounds=2)[0].seconds
    study = paper_study(max(1, round(4 * seconds / per_repeat)))
    threads, expected = timed(lambda: study.run(n_cores))
    n_fits = len(expected.folds)
    print(f"{n_fits:,} fits on {n_cores} threads: {threads:.1f} s")

    loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(
            n_workers=n_cores, threads_per_worker=1, dashboard_address=None, **loopback
        ) as cluster,
        Client(cluster) as client,
    ):
        paper_study(1).run(scheduler=client, progress=False)  # the workers import and load kernels
        before = cluster.scheduler.n_tasks
        # The client and the scheduler both live in this process, so its CPU time is theirs.
        central = -time.process_time()
        dask, found = timed(lambda: study.run(scheduler=client))
        central += time.process_time()
        n_batches = cluster.scheduler.n_tasks - before
    pd.testing.assert_series_equal(found.folds["cost"], expected.folds["cost"], check_exact=True)
    print(f"on {n_cores} workers: {dask:.1f} s, efficiency {threads / dask:.0%}")
    per_batch = central / n_batches
    print(
        f"{n_batches:,} batches of {n_fits / n_batches:,.0f} fits; client and scheduler together "
        f"spend {1e3 * per_batch:.1f} ms of CPU per batch, idling included"
    )
    print(f"on a large cluster, at most {per_batch * MOST_BATCHES_PER_SECOND:.0%} of a core")


if __name__ == "__main__":
    main()

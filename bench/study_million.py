"""A million fits into a store: peak memory, and the store's share of the time.

python -m bench.study_million [--fits 1000000]
"""

import argparse
import math
import resource
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from bench.study_workload import paper_study
from fastcs import load_results
from fastcs.study.store import STORE_NAME, Store

FITS_PER_REPEAT = 288


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fits", type=int, default=1_000_000)
    repeats = math.ceil(parser.parse_args().fits / FITS_PER_REPEAT)
    paper_study(1, ["wdbc"]).run(progress=False)  # compiles, or loads the cache
    study, add, storing = paper_study(repeats, ["wdbc"]), Store.add, []

    def metered_add(store, rows):
        start = time.perf_counter()
        add(store, rows)
        storing.append(time.perf_counter() - start)

    with tempfile.TemporaryDirectory() as folder, patch.object(Store, "add", metered_add):
        start = time.perf_counter()
        results = study.run(out=folder)
        seconds, n_fits = time.perf_counter() - start, len(results.folds)
        results.summary()
        print(f"{n_fits:,} fits on WDBC, on all cores: {seconds:.1f} s")
        print(f"peak memory, with the summary: {peak_megabytes():.0f} MB")
        # An upper bound: the fits go on while the store waits for the disk.
        print(f"time spent storing: {sum(storing) / seconds:.1%}")
        print(f"store: {Path(folder, STORE_NAME).stat().st_size / n_fits:.0f} bytes per fit")
        del results
        start = time.perf_counter()
        load_results(folder)
        print(f"load_results: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    main()

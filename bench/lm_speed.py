"""Print the CPU time of one LM iteration beside its peers: ``python -m bench.lm_speed``."""

from statistics import median
from time import process_time

from threadpoolctl import threadpool_limits

from bench.lm_workloads import DEFAULT, LARGE, SMALL, Size, floor, iterations, scipy_iterations


def seconds_per_iteration(workloads, rounds):
    """Medians of runs in turn, so that a change in the machine's load meets all alike."""
    times = {name: [] for name in workloads}
    for _ in range(1 + rounds):
        for name, run in workloads.items():
            start = process_time()
            count = run()
            times[name].append((process_time() - start) / count)
    return {name: median(found[1:]) for name, found in times.items()}


def main():
    for size, rounds in ((SMALL, 40), (LARGE, 3)):
        workloads = {
            "fastcs, squared loss": iterations(size),
            "fastcs, default": iterations(size, DEFAULT),
            "dsyrk + dpotrf": floor(size),
            "SciPy": scipy_iterations(size),
        }
        times = seconds_per_iteration(workloads, rounds)
        print(f"{size.n_weights} weights, {size.n_rows:,} rows")
        for name, seconds in times.items():
            ratio = seconds / times["dsyrk + dpotrf"]
            print(f"  {name:22} {1e3 * seconds:8.3f} ms {ratio:6.2f} × the floor")
    by_rows = {n: iterations(Size(n, 2), steps=5) for n in (10**3, 10**4, 10**5, 10**6)}
    for n_rows, seconds in seconds_per_iteration(by_rows, 3).items():
        print(f"41 weights, {n_rows:9,} rows: {1e9 * seconds / n_rows:4.0f} ns per row")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

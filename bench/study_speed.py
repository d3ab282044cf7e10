"""The paper's whole study: against a plain scikit-learn loop, on two cores, and where time goes.

python -m bench.study_speed [--repeats 10] [--no-peer]
"""

import argparse
import sys
import time
from contextlib import ExitStack
from unittest.mock import patch

from numba.core.dispatcher import Dispatcher

from bench.study_workload import paper_study, plain_loop, ready_arrays
from fastcs import CostTreeClassifier


def timed(work, rounds=1):
    """The least wall and CPU seconds over some rounds, and the outcome."""
    walls, cpus = [], []
    for _ in range(rounds):
        wall, cpu = time.perf_counter(), time.process_time()
        outcome = work()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return min(walls), min(cpus), outcome


def share_outside(study, targets):
    """The share of a run's CPU time that is spent outside some (owner, function name) pairs."""
    inside = 0.0

    def metered(function):
        def call(*arguments, **options):
            nonlocal inside
            start = time.thread_time()
            outcome = function(*arguments, **options)
            inside += time.thread_time() - start
            return outcome

        return call

    with ExitStack() as stack:
        for owner, name in targets:
            stack.enter_context(patch.object(owner, name, metered(getattr(owner, name))))
        _, cpu, _ = timed(lambda: study.run(n_jobs=1, progress=False))
    return 1 - inside / cpu


def kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("fastcs.")]
    return [
        (module, name)
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, Dispatcher)
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--no-peer", action="store_true", help="leave out scikit-learn's loop")
    options = parser.parse_args()
    paper_study(1).run(progress=False)  # compiles, or loads the cache
    study = paper_study(options.repeats)

    one, one_cpu, results = timed(lambda: study.run(n_jobs=1, progress=False), rounds=3)
    two, _, _ = timed(lambda: study.run(n_jobs=2, progress=False), rounds=3)
    cost = results.folds["cost"].mean()
    print(f"{len(results.folds):,} fits on one thread: {one:.2f} s, mean cost {cost:.1f}")
    print(f"on two threads: {two:.2f} s, {one / two:.2f} times as fast (must 1.7)")

    learner = [(CostTreeClassifier, "_fit_encoded"), (CostTreeClassifier, "_decisions")]
    print(
        f"time in the driver, outside the learner: {share_outside(study, learner):.1%} (must <15%)"
    )
    print(f"time outside compiled kernels: {share_outside(study, kernels()):.1%}")

    if not options.no_peer:
        arrays = ready_arrays()
        peer, peer_cpu, cost = timed(lambda: plain_loop(arrays, options.repeats))
        print(f"scikit-learn loop: {peer:.2f} s, mean cost {cost:.1f}")
        print(f"fastcs is {peer / one:.1f} times as fast (must 8); {peer_cpu / one_cpu:.1f} by CPU")


if __name__ == "__main__":
    main()

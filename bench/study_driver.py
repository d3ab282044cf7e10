"""How much of the time of Zhu's study goes to Python: python -m bench.study_driver"""

import sys
import time
from contextlib import ExitStack
from unittest.mock import patch

from numba.core.dispatcher import Dispatcher

from bench.study_workload import paper_study
from fastcs import CostTreeClassifier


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
        start = time.process_time()
        study.run(n_jobs=1, progress=False)
        return 1 - inside / (time.process_time() - start)


def kernels():
    modules = [module for name, module in sys.modules.items() if name.startswith("fastcs.")]
    return [
        (module, name)
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, Dispatcher)
    ]


def main():
    paper_study(1).run(progress=False)  # compiles, or loads the cache
    study = paper_study()
    learner = [(CostTreeClassifier, "_fit_encoded"), (CostTreeClassifier, "_decisions")]
    print(f"time in the driver, outside the learner: {share_outside(study, learner):.1%}")
    print(f"time outside compiled kernels: {share_outside(study, kernels()):.1%}")
    start, cpu_start = time.perf_counter(), time.process_time()
    study.run(n_jobs=2, progress=False)
    busy = (time.process_time() - cpu_start) / (time.perf_counter() - start)
    print(f"cores that two threads keep busy: {busy:.2f}")


if __name__ == "__main__":
    main()

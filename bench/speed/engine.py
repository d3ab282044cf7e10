"""How well a study uses its cores: python -m bench.speed.engine [MEASURE ...]

The measures are share, cores, start, metrics and memory. Run it on an idle machine.
"""

import subprocess
import sys
import tempfile
import time
from statistics import median
from unittest.mock import patch

import joblib
import numpy as np
import psutil
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV

import fastcs
from bench.speed.check import RELEASE, ROOT, checkout, environment
from bench.speed.study_workload import paper_study
from bench.speed.timing import in_turn, machine
from fastcs.study import dispatch

WORK_SECONDS = 30
PAPERS_STUDY = """
import fastcs, sys
study = fastcs.Study(["credit", "wdbc", "sick"], noise=["trc", "prc"], cleaning=["none", "oracle"],
    noise_levels=[0, 0.1, 0.2, 0.3, 0.4, 0.5], cost_ratios=[1, 2, 5, 10], repeats=int(sys.argv[1]))
study.run()
"""


class PurePython(ClassifierMixin, BaseEstimator):
    """Averages each class's rows in a Python loop, and answers with the nearer mean."""

    def fit(self, X, y):
        self.classes_, rows = np.unique(y), X.tolist()
        sums = {label: [0.0] * X.shape[1] for label in self.classes_}
        for _ in range(20):
            for row, label in zip(rows, y, strict=True):
                sums[label] = [total + value for total, value in zip(sums[label], row, strict=True)]
        self.means_ = np.array([np.divide(sums[c], 20 * np.sum(y == c)) for c in self.classes_])
        return self

    def predict(self, X):
        return self.classes_[((X[:, None] - self.means_) ** 2).sum(axis=2).argmin(axis=1)]


def workload(name, repeats):
    if name == "tree":
        return paper_study(repeats)
    search = GridSearchCV(fastcs.CostTreeClassifier(), {"min_cases": [2, 5, 10]}, cv=3)
    learner = search if name == "search" else PurePython()
    return fastcs.Study(["wdbc"], {name: learner}, noise_levels=[0, 0.2], repeats=repeats)


def processes(*commands, root=ROOT):
    """A function that runs these Python commands side by side."""

    def run():
        options = {"cwd": root, "env": environment(root)}
        started = [subprocess.Popen([sys.executable, *map(str, c)], **options) for c in commands]
        if any([process.wait() for process in started]):  # noqa: C419  (it waits for all)
            sys.exit(f"{commands} failed.")

    return run


def repeats_for(name, seconds):
    workload(name, 1).run(1)
    study = workload(name, 2)
    (timing,) = in_turn([lambda: study.run(1)], 2)
    return 2 * max(1, round(seconds / timing.seconds))


def share():
    """The CPU time of the calling process and of its workers, once these have started."""
    original, spent = dispatch.Dispatcher._run_on_workers, []

    def cpu_seconds():
        workers = sum(
            sum(child.cpu_times()[:2]) for child in psutil.Process().children(recursive=True)
        )
        return np.array([time.process_time(), workers])

    def metered(dispatcher, jobs, *arguments):
        start = cpu_seconds()
        original(dispatcher, jobs, *arguments)
        spent.append(cpu_seconds() - start)

    study = workload("tree", repeats_for("tree", 1.5 * WORK_SECONDS))
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(dispatch.Dispatcher, "_run_on_workers", metered),
    ):
        n_fits = len(study.run(2, folder).folds)
    caller, workers = np.sum(spent, axis=0)
    serial = caller / (caller + workers)
    print(f"The caller's share of CPU time, in {n_fits:,} stored fits: {serial:.2%}")
    print("A projection by Amdahl's law from that share, not a measurement, and without the start:")
    for cores in (8, 64, 512):
        print(f"  {cores} cores: {1 / (serial + (1 - serial) / cores):.1f} times one core")


def cores():
    """Each timing is the better of two new processes, with their imports."""
    for name in ("tree", "search", "python"):
        repeats, job = repeats_for(name, WORK_SECONDS), ["-m", "bench.speed.engine", "--run", name]
        runs = [[[*job, repeats, 1]], [[*job, repeats, 2]], [[*job, repeats // 2, 1]] * 2]
        one, two, apart = (t.seconds for t in in_turn([processes(*run) for run in runs], 2))
        print(
            f"{name}: one core {one:.1f} s; two cores ÷ one {one / two:.2f}; two independent "
            f"processes {one / apart:.2f}; the first ÷ the second {apart / two:.2f}"
        )


def start():
    release = checkout(RELEASE)
    processes(["-c", PAPERS_STUDY, 1], root=release)()  # which compiles its kernels
    (lap,) = in_turn([lambda: paper_study(2).run()], 2)
    for seconds, rounds in ((1, 7), (10, 2)):
        command = ["-c", PAPERS_STUDY, max(1, round(2 * seconds / lap.seconds))]
        now, then = in_turn([processes(command), processes(command, root=release)], rounds)
        print(
            f"A study of {seconds} s in a new process: {now.seconds:.2f} s ÷ {then.seconds:.2f} s "
            f"at {RELEASE} = {now.seconds / then.seconds:.2f}"
        )


def metrics():
    names = ["roc_auc", "f1", "balanced_accuracy"]
    studies = [paper_study(2, metrics=names), paper_study(2)]
    laps = [in_turn([lambda study=study: study.run(1) for study in studies], 1) for _ in range(4)]
    ratio = median(scored.seconds / plain.seconds for scored, plain in laps[1:])
    print(f"A tree study with {', '.join(names)} ÷ without: {ratio:.2f}")


def memory():
    """What belongs to a worker alone when its first fit begins, less that with a tiny table."""

    def private_bytes(n_rows):
        X = np.random.default_rng(0).random((n_rows, 50))

        def report(*_):
            raise RuntimeError(psutil.Process().memory_full_info().uss)

        study = fastcs.Study({"d": (X, X[:, 0] > 0.5)}, repeats=1)
        study._plan.learners[0].fit = report
        with joblib.parallel_config("loky"):
            try:
                study.run(1, errors="raise")
            except RuntimeError as error:
                return error.args[0], X.nbytes

    (small, _), (large, table) = private_bytes(100), private_bytes(1_000_000)
    print(
        f"A worker adds {(large - small) / 1e6:.0f} MB before it fits, with a table of "
        f"{table / 1e6:.0f} MB: {(large - small) / table:.3f} of it"
    )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--run"]:
        workload(sys.argv[2], int(sys.argv[3])).run(int(sys.argv[4]))
    else:
        print(machine())
        for measure in (share, cores, start, metrics, memory):
            if measure.__name__ in sys.argv or not sys.argv[1:]:
                measure()

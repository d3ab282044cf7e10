"""The booster beside LightGBM and XGBoost: python -m bench.speed.boost_speed [GROUP ...]

All grow 100 trees of 31 leaves on 255 bins, with the same rate, penalty and columns, from the raw
table. A ratio above 1 means that fastcs is faster.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from lightgbm import LGBMClassifier
from sklearn.metrics import log_loss
from threadpoolctl import threadpool_limits
from xgboost import XGBClassifier

import fastcs
from bench.quality.boost_problems import splits, table
from bench.speed.growth import resident_bytes
from bench.speed.timing import duration, in_turn, machine, timed

MILLION = "1000000"


def rivals(n_jobs=1):
    shared = {"n_estimators": 100, "learning_rate": 0.1, "n_jobs": n_jobs, "random_state": 0}
    return {
        "fastcs": fastcs.CostBoostClassifier(
            **shared, max_leaves=31, max_bins=255, min_cases=20, l2=1, max_features=None
        ),
        "LightGBM": LGBMClassifier(
            **shared, num_leaves=31, max_bin=255, min_child_samples=20, reg_lambda=1, verbose=-1
        ),
        "XGBoost": XGBClassifier(
            **shared,
            max_leaves=31,
            max_bin=255,
            max_depth=0,
            grow_policy="lossguide",
            reg_lambda=1,
            enable_categorical=True,
        ),
    }


def show(work, seconds, remark=""):
    """``seconds`` has ours first. The ratio is to the faster peer."""
    ours, *peers = seconds.values()
    times = ", ".join(f"{name} {duration(own)}" for name, own in seconds.items())
    print(f"{work:30} {min(peers) / ours:6.2f}×  {times}{remark}", flush=True)


def race_fits(name, n_splits, n_jobs=1):
    """The best time and the mean test log loss over the splits."""
    models, seconds, losses = rivals(n_jobs), [], []
    for problem in splits(name, n_splits):
        fits = [partial(model.fit, problem.X, problem.y) for model in models.values()]
        seconds.append([timing.seconds for timing in in_turn(fits, 1)])
        answers = (model.predict_proba(problem.X_test) for model in models.values())
        losses.append([log_loss(problem.y_test, answer) for answer in answers])
    remark = "; log loss " + ", ".join(f"{loss:.4f}" for loss in np.mean(losses, axis=0))
    show(
        f"fit {name}, n_jobs={n_jobs}",
        dict(zip(models, np.min(seconds, axis=0), strict=True)),
        remark,
    )


def fit():
    for name, n_splits in {"sick": 15, "adult": 5, "taiwan": 5, "100000": 2, "letter": 5}.items():
        race_fits(name, n_splits)


def threads():
    race_fits(MILLION, 1, n_jobs=2)


def predict():
    X, y = table(MILLION)
    models = {name: model.fit(X[-50_000:], y[-50_000:]) for name, model in rivals().items()}
    rows = X[: int(MILLION)]
    timings = in_turn([partial(model.predict_proba, rows) for model in models.values()], 1)
    ours, *peers = (timing.seconds for timing in timings)
    for name, seconds in zip(list(models)[1:], peers, strict=True):
        show("predict_proba, a million rows", {"fastcs": ours, name: seconds})


def row():
    """Of Adult, whose eight columns of text are codes in the array."""
    frame, y = table("adult")
    array = frame.apply(lambda cells: cells.cat.codes if cells.dtype == "category" else cells)
    for form, X in {"an array": array.to_numpy(float), "a DataFrame": frame}.items():
        ours, peer = (model.fit(X, y) for model in list(rivals().values())[:2])
        if X is frame:
            name, ask = "LGBMClassifier", peer.predict_proba
        else:
            name, ask = "Booster.predict", peer.booster_.predict
        rows = [X[i : i + 1] for i in range(100)]
        runs = [
            lambda ask=own, rows=rows: list(map(ask, rows)) for own in (ours.predict_proba, ask)
        ]
        with threadpool_limits(1):
            seconds = [timing.seconds / len(rows) for timing in in_turn(runs, 5)]
        show(f"one row, as {form}", dict(zip(["fastcs", name], seconds, strict=True)))


def _peak_of_fit(model, folder):
    X, y = np.load(folder / "X.npy"), np.load(folder / "y.npy")
    model.fit(X[:2_000], y[:2_000])
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = resident_bytes("VmRSS")
    model.fit(X, y)
    return (resident_bytes("VmHWM") - before) / 1e6


def memory():
    """Each in a new process, on Linux. Few rounds reach the peak, so the fits are cut short."""
    problem = next(splits(MILLION))
    models = {name: model.set_params(n_estimators=5) for name, model in rivals().items()}
    models['fastcs, "auto"'] = fastcs.CostBoostClassifier(learning_rate=1, random_state=0)
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "X"), problem.X)
        np.save(Path(folder, "y"), problem.y)
        for name, model in models.items():
            with multiprocessing.get_context("spawn").Pool(1) as process:
                peak = process.apply(_peak_of_fit, (model, Path(folder)))
            share = peak * 1e6 / problem.X.nbytes
            print(f"memory beyond a million rows: {name} {peak:.0f} MB, {share:.2f} of the input")


def size():
    model = fastcs.CostBoostClassifier(random_state=0).fit(*fastcs.load_dataset("adult"))
    with tempfile.TemporaryDirectory() as folder:
        fastcs.save(model, path := Path(folder, "adult.fastcs"))
        megabytes = path.stat().st_size / 1e6
    print(f"the default model of Adult: {model.n_estimators_} trees, {megabytes:.2f} MB saved")


def start():
    program = "import fastcs as f; f.CostBoostClassifier().fit(X := [[0], [1]], [0, 1]).predict(X)"
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        run = partial(subprocess.run, [sys.executable, "-c", program], env=environment, check=True)
        cold, warm = timed(run).seconds, timed(run).seconds
    print(f"a new process's first fit and prediction: {cold:.1f} s, and later {warm:.1f} s")


GROUPS = {group.__name__: group for group in (fit, threads, predict, row, memory, size, start)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    names = parser.parse_args().groups or list(GROUPS)
    if unknown := set(names) - set(GROUPS):
        parser.error(f"no group is called {', '.join(unknown)}")
    print(machine())
    X, y = table("haberman")
    for model in rivals().values():  # compiles or loads the kernels
        model.fit(X, y).predict_proba(X)
    for name in names:
        GROUPS[name]()


if __name__ == "__main__":
    main()

import _thread
import shutil
import signal
import sqlite3
import threading
import time
import warnings
from functools import partial, partialmethod
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from scipy.stats import uniform
from sklearn.model_selection import RandomizedSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from fastcs import cost_scorer, load_results
from fastcs.core.errors import InputError
from fastcs.study.identity import difference, learner_identity
from tests.study.helpers import (
    FITS,
    Probe,
    Stump,
    assert_same_figures,
    blobs,
    execute,
    long_study,
    small_study,
    start_python,
    wait_for_rows,
)

X, Y = blobs()
PAUSE = 0.004
RUN_LONG_STUDY = f"""
import math, signal, sys
import fastcs.study.dispatch
fastcs.study.dispatch.START_SECONDS = math.inf  # test_workers.py stops worker processes
from tests.study.helpers import long_study
signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    long_study({PAUSE}).run(n_jobs=2, out=sys.argv[1])
except KeyboardInterrupt:
    print("interrupted", flush=True)
"""

# To a store it reads as a Stump, and only its answers differ.
Contrary = type(
    "Stump", (Stump,), {"_side": partialmethod(lambda _, table: table.values[:, 0].astype(int) % 2)}
)


@pytest.fixture(scope="module")
def unbroken():
    return long_study(0).run()


def test_a_finished_folder_loads_and_needs_no_further_fit(tmp_path):
    folder = tmp_path / "new" / "100% é?#"
    results = small_study().run(out=folder)
    FITS.clear()
    for again in (load_results(folder), small_study().run(out=folder)):
        pd.testing.assert_frame_equal(again.folds, results.folds, check_exact=True)
        assert again.description == results.description
    assert not FITS


@pytest.mark.parametrize(
    ("changes", "n_fits"),
    [
        ({"learners": {"new": Stump(smoothing=2), "stump": Stump()}}, 30),
        ({"noise_levels": [0, 0.1, 0.2]}, 24),
        ({"repeats": 3}, 15),
        ({"datasets": {"new": blobs(seed=1), "blobs": blobs()}}, 30),
        ({"repeats": 1, "noise": "prc", "cleaning": ["oracle", "none"]}, 0),
    ],
)
def test_another_grid_computes_only_the_new_cells(tmp_path, changes, n_fits):
    small_study().run(out=tmp_path)
    FITS.clear()
    results = small_study(**changes).run(out=tmp_path)
    small_study().run(out=tmp_path)
    assert len(FITS) == n_fits
    assert_same_figures(results, small_study(**changes).run())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"learners": {"stump": Stump(smoothing=2)}}, "'stump': smoothing was 1.0 and is now 2"),
        ({"learners": {"stump": GaussianNB()}}, "class was Stump and is now GaussianNB"),
        ({"datasets": {"blobs": (X.assign(b=X["b"] + 1e-9), Y)}}, "'blobs'.* column 'b'"),
        ({"datasets": {"blobs": (X.assign(c=0), Y)}}, "columns was 'a', 'b' and is now"),
        ({"datasets": {"blobs": (X, Y[::-1])}}, "'blobs'.* labels"),
        ({"datasets": {"blobs": (X[:100], Y[:100])}}, "rows was 120 and is now 100"),
        ({"base_cost": 100}, r"'r=2'.*base_cost.*\[\[0.0, 200.0\]"),
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"folds": 4}, "folds was 3 and is now 4"),
    ],
)
def test_a_change_under_an_old_name_is_refused_and_named(tmp_path, changes, message):
    small_study().run(out=tmp_path)
    before = (tmp_path / "study.sqlite").read_bytes()
    with pytest.raises(InputError, match=message):
        small_study(**changes).run(out=tmp_path)
    assert (tmp_path / "study.sqlite").read_bytes() == before


def test_a_learners_identity_holds_no_address_and_misses_no_nested_change():
    def identity(step=lambda X: X + 1, high=1, cost=5, n_jobs=None):
        pipeline = make_pipeline(FunctionTransformer(step), Stump())
        grid, scorer = {"stump__smoothing": uniform(0, high)}, cost_scorer({"bad": cost})
        return learner_identity(RandomizedSearchCV(pipeline, grid, scoring=scorer, n_jobs=n_jobs))

    assert " at 0x" not in str(identity())
    assert not difference(identity(), identity(step=lambda X: X + 1, n_jobs=2))
    assert "source of" in difference(identity(), identity(step=lambda X: X + 2))
    assert "func was" in difference(identity(), identity(step=np.abs))
    assert "param_distributions was" in difference(identity(), identity(high=2))
    assert "scoring was" in difference(identity(), identity(cost=6))


def test_failed_fits_are_kept_and_tried_again(tmp_path):
    calls = iter(range(-1, 1_000))  # the first is the probe's
    study = small_study(learners={"odd": Probe(lambda X, y: 1 / next(calls))})
    with pytest.warns(UserWarning, match="1 of 96 fits failed"):
        study.run(n_jobs=1, out=tmp_path)
    assert load_results(tmp_path).summary()["n_failed"].sum() == 1
    study.run(out=tmp_path)
    assert load_results(tmp_path).folds["error"].isna().all()


def test_a_learner_that_only_failed_may_be_mended_under_its_name(tmp_path):
    with pytest.warns(UserWarning, match="96 of 96 fits failed"):
        small_study(learners={"stump": Stump(smoothing="much")}).run(out=tmp_path)
    assert_same_figures(small_study().run(out=tmp_path), small_study().run())


def test_other_library_versions_are_pointed_out(tmp_path):
    with patch("fastcs.study.plan.library_versions", lambda _: {"numpy": "1"}):
        small_study().run(out=tmp_path)
    with pytest.warns(UserWarning, match="numpy was 1 and is now"):
        small_study().run(out=tmp_path)


def test_a_study_stopped_before_its_first_fit_opens_empty(tmp_path):
    def interrupt(X, y):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        small_study(learners={"p": Probe(interrupt)}).run(out=tmp_path)
    results = load_results(tmp_path)
    assert results.summary().empty
    assert "0 of 96 fits" in repr(results)


def test_kills_and_ctrl_c_lose_nothing_and_a_folder_in_use_is_refused(tmp_path, unbroken):
    n_rows = 0
    for stop, delay in [(signal.SIGKILL, 0), (signal.SIGINT, 0), (signal.SIGKILL, 0.17)]:
        with start_python("-c", RUN_LONG_STUDY, tmp_path) as process:
            try:
                n_rows = wait_for_rows(tmp_path, n_rows, process)
                with pytest.raises(InputError, match="in use by another run"):
                    long_study(PAUSE).run(out=tmp_path)
                time.sleep(delay)
                process.send_signal(stop)
                said = process.stdout.readline()
            finally:
                process.kill()
        assert said == ("interrupted\n" if stop == signal.SIGINT else "")
        (tmp_path / "study.fitting").unlink(missing_ok=True)  # so that the next start is quick
        n_seen, n_rows = n_rows, len(load_results(tmp_path).folds)
        assert n_seen <= n_rows < len(unbroken.folds)
    assert_same_figures(long_study(PAUSE).run(n_jobs=16, out=tmp_path), unbroken)


def test_a_long_fit_holds_up_neither_the_store_nor_ctrl_c(tmp_path):
    calls, release, events = iter(range(-1, 1_000)), threading.Event(), []

    def hang_in_the_second_fit(X, y):
        if next(calls) > 0:  # the first is the probe's
            while not len(load_results(tmp_path).folds):
                time.sleep(0.05)
            _thread.interrupt_main()
            release.wait(60)
            events.append("fit ended")

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            small_study(learners={"p": Probe(hang_in_the_second_fit)}).run(n_jobs=1, out=tmp_path)
        assert not events
    finally:
        release.set()
        signal.signal(signal.SIGINT, handler)


def test_a_kill_in_the_middle_of_a_write_is_rolled_back(tmp_path):
    results = small_study().run(out=tmp_path)
    script = """
import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
connection.execute("PRAGMA cache_size = 1")  # so that the change reaches the file
connection.execute("UPDATE batches SET content = zeroblob(50000)")
os.kill(os.getpid(), 9)
"""
    start_python("-c", script, tmp_path / "study.sqlite").communicate()
    assert (tmp_path / "study.sqlite-journal").exists()
    assert_same_figures(load_results(tmp_path), results)


def test_a_full_disk_is_explained_and_the_study_resumes(tmp_path, unbroken):
    limit = """
import resource
from tests.study.helpers import small_study
small_study().run()  # first, since the kernel cache may need writing
resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))
"""
    _, said = start_python("-c", limit + RUN_LONG_STUDY, tmp_path).communicate()
    assert "OSError: Cannot write" in said
    assert "make room on the disk" in said
    assert 0 < len(load_results(tmp_path).folds) < len(unbroken.folds)
    assert_same_figures(long_study(PAUSE).run(n_jobs=16, out=tmp_path), unbroken)


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("PRAGMA user_version = 4", "format version 4"),
        ("PRAGMA application_id = 0", "another program"),
    ],
)
def test_an_unusable_store_is_refused(tmp_path, script, message):
    small_study().run(out=tmp_path)
    execute(tmp_path, script)
    for attempt in (lambda: load_results(tmp_path), lambda: small_study().run(out=tmp_path)):
        with pytest.raises(InputError, match=message):
            attempt()


def test_what_is_no_store_is_refused_and_left_alone(tmp_path):
    with pytest.raises(InputError, match=r"no study\.sqlite in"):
        load_results(tmp_path)
    path = tmp_path / "study.sqlite"
    path.write_text("notes " * 100)
    with pytest.raises(InputError, match="not a database"):
        small_study().run(out=tmp_path)
    with pytest.raises(InputError, match="is a file"):
        small_study().run(out=path)
    assert path.read_text() == "notes " * 100


def test_a_store_suits_an_sqlite_of_999_variables_and_a_network_path(tmp_path, monkeypatch):
    connect = sqlite3.connect

    def limited(path, **options):
        assert not options.get("uri")  # SQLite refuses file://server/share
        connection = connect(path, **options)
        connection.setlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER, 999)
        return connection

    monkeypatch.setattr(sqlite3, "connect", limited)
    monkeypatch.chdir(tmp_path)
    results = small_study().run(out="file:a")
    assert_same_figures(load_results(tmp_path / "file:a"), results)


@pytest.mark.parametrize("code", ["SQLITE_BUSY", "SQLITE_IOERR_LOCK"])
def test_a_file_system_without_locks_is_named(tmp_path, monkeypatch, code):
    class Lockless(sqlite3.Connection):
        def executescript(self, script):
            error = sqlite3.OperationalError("database is locked")
            error.sqlite_errorcode, error.sqlite_errorname = getattr(sqlite3, code), code
            raise error

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Lockless))
    with pytest.raises(OSError, match="cannot lock files"):
        small_study().run(out=tmp_path)


@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_store_of_each_format_opens_and_resumes(tmp_path, version):
    kept = Path(__file__).with_name(f"store-v{version}.{'sql' if version == 1 else 'sqlite'}")
    if version == 1:
        execute(tmp_path, kept.read_text())
    else:
        shutil.copyfile(kept, tmp_path / "study.sqlite")
    old = load_results(tmp_path)
    assert (len(old.folds), old.description.n_fits) == (3, 4)
    assert old.description.datasets["steps"].classes == ["bad", "good"]
    X = pd.DataFrame({"size": np.arange(24) % 12 / 4, "colour": ["red", "blue", "teal"] * 8})
    datasets = {"steps": (X, np.where(X["size"] > 1.6, "bad", "good"))}
    changes = {"noise": "trc", "noise_levels": 0.2, "cost_ratios": 2, "folds": 2, "repeats": 1}
    study = small_study(datasets=datasets, **changes)
    changed = small_study(datasets=datasets, **changes, learners={"stump": Contrary()})
    with pytest.raises(InputError, match="another version of the learner 'stump'"):
        changed.run(out=tmp_path)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*other versions")
        resumed = study.run(out=tmp_path)
    assert_same_figures(resumed, study.run())
    pd.testing.assert_frame_equal(load_results(tmp_path).folds, resumed.folds)
    assert set(old.folds["fit_seconds"]) < set(resumed.folds["fit_seconds"])
    assert {path.name for path in tmp_path.iterdir()} == {"study.sqlite", "study.lock"}

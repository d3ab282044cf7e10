"""On worker processes: the figures of threads, whatever a fit or the caller does."""

import os
import signal
import sys
import threading
import time
import traceback
import warnings
from contextlib import suppress
from importlib import import_module

import joblib
import numpy as np
import psutil
import pytest
import sklearn
from sklearn.model_selection import ShuffleSplit
from threadpoolctl import threadpool_info

from fastcs import Study, load_results
from fastcs.core.errors import InputError
from fastcs.study.parcel import Parcel
from tests.study.helpers import (
    Probe,
    Stump,
    assert_same_figures,
    blobs,
    long_study,
    small_study,
    start_python,
    wait_for_rows,
)

PID = {"pid": lambda y, p, proba: os.getpid()}
SCRIPT = """
import os, signal, sys
from tests.study.helpers import long_study
signal.signal(signal.SIGINT, signal.default_int_handler)
long_study(0.02).run(n_jobs=2, out=sys.argv[1])
"""


@pytest.fixture
def eager(monkeypatch):
    """Any study repays its workers."""
    monkeypatch.setattr("fastcs.study.dispatch.START_SECONDS", 0)
    monkeypatch.setattr("fastcs.study.dispatch.TRIAL_SECONDS", 0)


def workers():
    children = psutil.Process().children()
    return [child for child in children if "LokyProcess" in " ".join(child.cmdline())]


def one_fold(learners, **options):
    return Study({"d": blobs()}, learners, cv=ShuffleSplit(1, random_state=0), repeats=1, **options)


def test_a_long_study_moves_to_workers_with_the_callers_settings(eager, tmp_path, monkeypatch):
    (tmp_path / "my_settings.py").write_text("K = 1\ndef k(y, p, proba): return K")
    monkeypatch.syspath_prepend(tmp_path)
    settings = import_module("my_settings")
    caller = os.getpid()
    settings.K = 25  # which a worker that imported the module would not see

    def look(y, p, proba):
        warnings.warn("slow", RuntimeWarning, stacklevel=1)
        return sklearn.get_config()["working_memory"]

    def threads(y, p, proba):
        time.sleep(0.5 * (os.getpid() == caller))  # so that work is left when the workers are ready
        return max(pool["num_threads"] for pool in threadpool_info())

    metrics = PID | {"k": settings.k, "memory": look, "threads": threads}
    options = {"learners": {"stump": Stump(pause=0.02)}, "keep_predictions": True}
    before = workers()
    with sklearn.config_context(working_memory=7), pytest.warns(RuntimeWarning, match="60 times"):
        found = small_study(metrics=metrics, **options).run(n_jobs=2)
    assert len(set(found.folds["pid"]) - {os.getpid()}) == 2
    assert found.folds[["k", "memory", "threads"]].drop_duplicates().values.tolist() == [[25, 7, 1]]
    options["learners"] = {"stump": Stump()}
    expected = small_study(**options).run(n_jobs=1)
    assert_same_figures(found.folds.drop(columns=list(metrics)), expected)
    assert found.predictions.equals(expected.predictions)
    assert workers() == before


def test_a_short_study_stays_in_the_calling_process(monkeypatch):
    monkeypatch.setattr("fastcs.study.dispatch.START_SECONDS", 2.0)
    study = Study({"d": blobs()}, {"stump": Stump()}, metrics=PID, repeats=1)
    assert set(study.run(n_jobs=2).folds["pid"]) == {os.getpid()}


@pytest.mark.parametrize("backend", ["threading", "sequential"])
def test_joblibs_configuration_can_keep_a_study_in_the_calling_process(eager, backend):
    study = small_study(learners={"stump": Stump(pause=0.01)}, metrics=PID)
    with joblib.parallel_config(backend):
        assert set(study.run(n_jobs=2).folds["pid"]) == {os.getpid()}


def test_what_cannot_be_pickled_runs_on_threads_and_says_so(eager):
    lock = threading.Lock()
    study = small_study(learners={"p": Probe(lambda X, y: (lock, time.sleep(0.01)))})
    with pytest.warns(UserWarning, match="cannot be sent .*lock.* runs on threads") as caught:
        assert study.run(n_jobs=2).folds["error"].isna().all()
    assert len(caught) == 1
    with pytest.raises(InputError, match="which a time limit or a cluster needs"):
        study.run(time_limit=1)


def test_a_crash_and_a_passed_time_limit_are_failed_fits():
    def crash(X, y):
        os.kill(os.getpid(), signal.SIGSEGV)

    def hang(X, y):
        10**10**10

    learners = {"crashes": Probe(crash), "hangs": Probe(hang), "stump": Stump()}
    with pytest.warns(UserWarning, match="4 of 6 fits failed"):
        folds = one_fold(learners, cost_ratios=[1, 5]).run(n_jobs=2, time_limit=3).folds
    place = "(at test_workers.py, line {})."
    crashed, late = (place.format(f.__code__.co_firstlineno + 1) for f in (crash, hang))
    assert folds["error"][0] == f"RuntimeError: The fit's process ended with SIGSEGV {crashed}"
    assert folds["error"][2] == f"TimeoutError: The fit passed the time limit of 3 s {late}"
    assert_same_figures(folds[4:], one_fold({"stump": Stump()}, cost_ratios=[1, 5]).run())


def test_a_worker_that_is_killed_once_costs_no_fit(tmp_path):
    def die_once(X, y):
        with suppress(FileExistsError):
            (tmp_path / "died").touch(exist_ok=False)
            os._exit(1)

    with joblib.parallel_config("loky"):
        assert one_fold({"p": Probe(die_once)}).run(n_jobs=1).folds["error"].isna().all()
    assert (tmp_path / "died").exists()


def test_a_nursery_that_is_killed_costs_no_fit(tmp_path):
    def kill_parent_once(X, y):
        with suppress(FileExistsError):
            (tmp_path / "killed").touch(exist_ok=False)
            os.kill(os.getppid(), signal.SIGKILL)
            time.sleep(60)

    with joblib.parallel_config("loky"):
        assert one_fold({"p": Probe(kill_parent_once)}).run(n_jobs=1).folds["error"].isna().all()
    assert (tmp_path / "killed").exists()


def test_workers_draw_different_unseeded_numbers(tmp_path):
    def draw(X, y):
        (tmp_path / str(os.getpid())).write_text(str(np.random.random()))  # noqa: NPY002
        time.sleep(0.5)

    with joblib.parallel_config("loky"):
        one_fold({"a": Probe(draw), "b": Probe(draw)}).run(n_jobs=2)
    assert len({path.read_text() for path in tmp_path.iterdir()}) == 2


def test_a_script_without_a_guard_that_crashed_goes_to_workers_the_next_time(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import os, sys\n"
        "from tests.study.test_workers import Probe, Stump, one_fold\n"
        "class Mine(Stump): pass\n"
        "study = one_fold({'mine': Mine(), 'crashes': Probe(lambda X, y: os._exit(3))})\n"
        "print(study.run(n_jobs=2, out=sys.argv[1]).folds['cost'].isna().tolist())"
    )
    outputs = [start_python(script, tmp_path / "out").communicate()[0] for _ in range(2)]
    assert outputs == ["", "[False, True]\n"]


@pytest.mark.parametrize("backend", ["threading", "loky"])
def test_errors_can_be_raised_with_their_own_traceback(backend):
    def faulty_filter(X, y, costs, rng):
        return {}[0]

    study = small_study(cleaning=["none", faulty_filter], noise="trc", cost_ratios=2)
    with joblib.parallel_config(backend), pytest.raises(KeyError) as caught:
        study.run(n_jobs=1, errors="raise")
    text = "".join(traceback.format_exception(caught.value))
    assert "return {}[0]" in text
    assert "study.replay(noise_level=0.0, cleaning='faulty_filter', repeat=0, fold=0)" in text


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_caller_leaves_no_process_and_resumes(tmp_path, stop):
    with start_python("-c", SCRIPT, tmp_path) as process:
        try:
            n_rows, children = wait_for_rows(tmp_path, 0, process), []
            while sum("LokyProcess" in " ".join(child.cmdline()) for child in children) < 3:
                n_rows = wait_for_rows(tmp_path, n_rows, process)
                children = psutil.Process(process.pid).children(recursive=True)
            process.send_signal(stop)
            process.communicate(timeout=60)  # which waits for all that share its pipes
        finally:
            process.kill()
    _, alive = psutil.wait_procs(children, 5)
    assert all(child.status() == psutil.STATUS_ZOMBIE for child in alive)
    assert len(load_results(tmp_path).folds) >= n_rows
    (tmp_path / "study.fitting").unlink(missing_ok=True)
    assert_same_figures(long_study(0.02).run(n_jobs=32, out=tmp_path), long_study(0).run())


def test_a_worker_maps_large_arrays_and_copies_none(tmp_path):
    X = np.random.default_rng(0).random((20_000, 20))
    plan = Study({"d": (X, X[:, 0] > 0.5)})._plan
    parcel = Parcel.of(plan).in_file(tmp_path / "parcel")
    assert parcel.pieces[0][1] < X.nbytes / 10
    values = parcel.unpack().datasets[0].rows.table.source
    assert (values == X).all()
    assert not values.flags.owndata
    assert values.flags.writeable


def test_the_callers_warnings_are_left_as_they_were():
    before = warnings.showwarning, list(warnings.filters)
    small_study().run(n_jobs=2)
    assert (warnings.showwarning, warnings.filters) == before


def test_a_notebook_without_widgets_shows_progress(monkeypatch, capsys):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setitem(sys.modules, "ipywidgets", None)
    with warnings.catch_warnings(action="error"):
        small_study().run()
    assert "\r96 of 96 fits" in capsys.readouterr().err

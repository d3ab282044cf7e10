"""On a real cluster of worker processes, on loopback."""

import os
import signal
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
import sklearn
from distributed import Client, LocalCluster, WorkerPlugin
from sklearn.model_selection import KFold, ShuffleSplit

from fastcs import Dataset, Study, load_results
from fastcs.core.errors import InputError
from tests.study.helpers import (
    Probe,
    Stump,
    assert_same_figures,
    blobs,
    long_study,
    small_study,
    wait_for_rows,
)


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def study_plugins(client):
    names = client.run(lambda dask_worker: list(dask_worker.plugins))
    return [name for found in names.values() for name in found if name.startswith("fastcs")]


class Counted(Stump):
    """Counts its arrivals in each process."""

    def __setstate__(self, state):
        os.environ["ARRIVALS"] = str(int(os.environ.get("ARRIVALS", 0)) + 1)
        super().__setstate__(state)


def test_a_users_own_functions_give_the_figures_of_threads(client):
    def corrupt(X, y, level, rng):
        return X + rng.normal(0, level, X.shape), y

    study = small_study(
        noise={"mine": corrupt, "near": "neighbour", "swap": [[0, 1], [1, 0]]},
        test_noise=True,
        cleaning={"mine": lambda X, y, costs, rng: Dataset(X, y, sample_weight=rng.random(len(y)))},
        metrics={"auc": "roc_auc", "mine": lambda y, p, proba: proba[:, 0].mean()},
        keep_predictions=True,
        train_sizes=[0.5, 1],
        cv=KFold(2, shuffle=True),
        cost_ratios=2,
        repeats=1,
    )
    found, expected = study.run(scheduler=client), study.run()
    assert found.folds["error"].isna().all()
    assert_same_figures(found, expected)
    assert found.predictions.equals(expected.predictions)


def test_the_plan_travels_once_in_few_batches_and_leaves_nothing_behind(client):
    client.register_plugin(WorkerPlugin(), name="fastcs-study-of-a-killed-client")
    study = small_study(learners={"stump": Counted()}, repeats=100)
    before = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
    assert_same_figures(study.run(scheduler=client), study.run())
    n_batches = client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) - before
    assert n_batches < 900 / 4
    assert list(client.run(lambda: os.environ["ARRIVALS"]).values()) == ["1", "1"]
    assert not study_plugins(client)


def test_errors_and_warnings_come_home(client):
    def complain(X, y):
        warnings.warn("slow", RuntimeWarning, stacklevel=1)
        raise OSError("no luck")

    study = small_study(learners={"p": Probe(complain)}, datasets={"b": blobs(30)}, repeats=1)
    with pytest.warns((RuntimeWarning, UserWarning)) as caught:
        folds = study.run(scheduler=client.scheduler.address).folds
    assert folds["error"].str.startswith("OSError: no luck (in the learner 'p', at test_").all()
    assert sum("48 times: slow" in str(warning.message) for warning in caught) == 1


def test_scikit_learns_configuration_holds_in_every_fit(client):
    def require(X, y):
        assert sklearn.get_config()["working_memory"] == 7

    study = small_study(learners={"p": Probe(require)}, datasets={"b": blobs(30)}, repeats=1)
    with sklearn.config_context(working_memory=7):
        for results in (study.run(n_jobs=2), study.run(scheduler=client)):
            assert results.folds["error"].isna().all()
    with pytest.warns(UserWarning, match="48 of 48 fits failed"):
        study.run(scheduler=client)


def test_a_worker_killed_midway_changes_no_figure(client, tmp_path):
    pid = next(iter(client.run(os.getpid).values()))
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(long_study(0.004).run, out=tmp_path, scheduler=client.scheduler.address)
        wait_for_rows(tmp_path, 300)
        assert not run.done()
        os.kill(pid, signal.SIGKILL)
        results = run.result()
    assert_same_figures(results, long_study(0).run())
    assert_same_figures(load_results(tmp_path), results)


def test_a_fit_that_ends_its_worker_or_passes_the_limit_has_failed(client):
    client.run_on_scheduler(lambda dask_scheduler: setattr(dask_scheduler, "allowed_failures", 0))
    learners = {"hangs": Probe(lambda X, y: time.sleep(600)), "stump": Stump()}
    study = Study({"d": blobs()}, learners, cv=ShuffleSplit(1, random_state=0), repeats=1)
    with pytest.warns(UserWarning, match="1 of 2 fits failed.*time limit of 2 s"):
        folds = study.run(scheduler=client, time_limit=2).folds
    assert folds["cost"].isna().tolist() == [True, False]


def test_joblibs_configuration_can_name_the_cluster(client):
    study = small_study(metrics={"pid": lambda y, p, proba: os.getpid()}, repeats=1)
    client.wait_for_workers(2)
    with joblib.parallel_config("dask", client=client):
        assert set(study.run().folds["pid"]) <= set(client.run(os.getpid).values())


def test_an_address_that_is_none_is_named():
    with pytest.raises(InputError, match="No Dask scheduler answers at 'nonsense:"):
        small_study().run(scheduler="nonsense://127.0.0.1")

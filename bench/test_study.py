"""Whole studies: one repeat of the paper's, beside the same fits as a plain scikit-learn loop."""

import tempfile

import pytest

from bench.study_workload import paper_study, plain_loop, ready_arrays

pytestmark = [pytest.mark.benchmark(group="study"), pytest.mark.usefixtures("data_folder")]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_paper_study(benchmark, n_jobs):
    study = paper_study(repeats=1)
    results = benchmark.pedantic(study.run, [n_jobs], rounds=5, warmup_rounds=1)
    assert results.folds["cost"].count() == 864
    benchmark.extra_info["cost"] = results.folds["cost"].mean()


def test_paper_study_into_a_store(benchmark, tmp_path):
    study = paper_study(repeats=1)
    results = benchmark.pedantic(
        lambda: study.run(1, tempfile.mkdtemp(dir=tmp_path)), rounds=5, warmup_rounds=1
    )
    assert results.folds["cost"].count() == 864


def test_paper_study_as_a_scikit_learn_loop(benchmark):
    cost = benchmark.pedantic(plain_loop, [ready_arrays(), 1], rounds=1)
    assert 0 < cost < 100
    benchmark.extra_info["cost"] = cost

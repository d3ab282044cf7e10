"""The pytest-benchmark suite: the tracked cases, and quick pairs of ours and a peer's work."""

import tempfile

import pytest
from threadpoolctl import threadpool_limits

from bench.speed import lm_workloads as lm
from bench.speed import rivals
from bench.speed.cases import CASES, warmed
from bench.speed.problems import synthetic
from bench.speed.study_workload import paper_study, plain_loop, ready_arrays


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.mark.benchmark(group="tracked")
@pytest.mark.parametrize("name", CASES)
def test_tracked(benchmark, name):
    assert CASES[name].is_sound(benchmark(warmed(name)))


@pytest.mark.benchmark(group="tree fit, 100,000 × 20")
@pytest.mark.parametrize("entrant", [rivals.tree, rivals.sklearn_tree, rivals.empulse_tree])
def test_tree_fit(benchmark, entrant):
    try:
        rival = entrant(synthetic())
    except rivals.MissingPeer as reason:
        pytest.skip(str(reason))
    cost = rival.cost(benchmark.pedantic(rival.run, rounds=2))
    benchmark.extra_info["cost"] = cost
    assert cost < 0.5  # what the better constant answer costs


@pytest.mark.benchmark(group="20 LM iterations, 41 × 1,000")
@pytest.mark.parametrize("solver", [lm.iterations, lm.floor, lm.scipy_iterations])
def test_iterations(benchmark, solver):
    run = solver(lm.SMALL)
    run()
    benchmark.extra_info["iterations"] = count = benchmark(run)
    assert 1 < count <= lm.STEPS


@pytest.mark.benchmark(group="one repeat of Zhu's study")
@pytest.mark.usefixtures("data_folder")
class TestStudy:
    @pytest.mark.parametrize(("n_jobs", "stores"), [(1, False), (2, False), (1, True)])
    def test_fastcs(self, benchmark, n_jobs, stores, tmp_path):
        study = paper_study(repeats=1)

        def run():
            return study.run(n_jobs, tempfile.mkdtemp(dir=tmp_path) if stores else None)

        assert benchmark.pedantic(run, rounds=3, warmup_rounds=1).folds["cost"].count() == 864

    def test_scikit_learn_loop(self, benchmark):
        assert 0 < benchmark.pedantic(plain_loop, [ready_arrays(), 1], rounds=1) < 100

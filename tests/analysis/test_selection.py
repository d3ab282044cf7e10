import pandas as pd
import pytest

from fastcs.core.errors import InputError
from tests.made_up_results import only_rows
from tests.study.helpers import assert_same_figures, blobs, small_study


@pytest.fixture(scope="module")
def results():
    datasets = {"a": blobs(), "b": blobs(seed=1)}
    return small_study(datasets=datasets, noise_levels=[0, 0.1, 0.1 + 0.2]).run(n_jobs=1)


def test_a_selection_is_the_study_of_those_cells(results):
    part = results.select(dataset="b", noise_level=[0, 0.3], cost_ratio=10, noise="prc")
    alone = small_study(
        datasets={"b": blobs(seed=1)}, noise_levels=[0, 0.1 + 0.2], cost_ratios=[10], noise="prc"
    ).run(n_jobs=1)
    assert_same_figures(part, alone)
    assert part.description == alone.description
    pd.testing.assert_frame_equal(part.compare(between="method"), alone.compare(between="method"))
    assert len(results.folds) == results.description.n_fits == 288


def test_a_method_can_be_selected(results):
    assert_same_figures(results.select(method="stump + oracle"), results.select(cleaning="oracle"))


def test_a_selection_of_an_unfinished_study_knows_what_is_missing(results):
    partial = only_rows(results, results.folds["noise"] == "trc")
    assert "72 of 144 fits" in repr(partial.select(dataset="a"))
    assert "72 of 72 fits" in repr(partial.select(dataset="a", noise="trc"))


@pytest.mark.parametrize(
    ("only", "named"),
    [
        ({"data": "a"}, "'dataset'"),
        ({"dataset": ["a", "c"]}, "'c', only 'a', 'b'"),
        ({"noise_level": "0.1"}, "only 0.0, 0.1"),
        ({"costs": "r=2", "cost_ratio": 10}, "together"),
    ],
)
def test_a_mistake_is_named(results, only, named):
    with pytest.raises(InputError, match=named):
        results.select(**only)

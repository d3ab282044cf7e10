"""The report of a study that uses a researcher's own names, metrics, costs and sizes."""

import numpy as np
import pytest
from sklearn.svm import LinearSVC

import fastcs
from fastcs.report.findings import findings
from fastcs.report.view import View
from tests.report.test_figures import texts
from tests.report.test_folder import Page
from tests.study.helpers import Stump, blobs

pytestmark = pytest.mark.filterwarnings("error", "ignore::DeprecationWarning")  # old matplotlib's
NOISE, FILTER = "my $\\noise", "<i>far_$"


def flip_some(X, y, level, rng):
    return np.where(rng.random(len(y)) < level, rng.permutation(y), y)


def drop_far(X, y, costs, rng):
    return (X["a"] > 1).to_numpy() == (np.asarray(y) == "bad")


@pytest.fixture(scope="module")
def results():
    own = fastcs.Dataset(*blobs(seed=1), costs={"bank": {"bad": "3 + abs(a)"}})
    return fastcs.Study(
        {"plain": blobs(), "own": own},
        {"stump": Stump(), "svm": LinearSVC()},
        noise={NOISE: flip_some},
        noise_levels=[0, 0.4],
        cost_ratios=[5],
        cleaning={"raw": "none", "cheat": "oracle", FILTER: drop_far},
        metrics={"area under": "roc_auc", "loss": "log_loss"},
        train_sizes=[30, 1.0],
        repeats=2,
    ).run(n_jobs=1)


def test_the_page_has_the_sizes_and_metrics_under_the_users_names(results, tmp_path):
    page = Page(results.report(tmp_path / "report.html"))
    assert {"learning_curve", "metrics", "filters"} <= set(page.values("id"))
    assert f"Cost per row: plain, {NOISE} noise, 30 training rows" in page.text
    assert "Standings over 8 settings" in page.text
    assert "If the costs are wrong: own" not in page.values("alt")  # no rate rescores a formula
    assert "i" not in {tag for tag, _ in page.tags}


def test_a_renamed_oracle_is_still_the_oracle(results):
    ranked = results.rank().mean_ranks.index
    assert set(ranked) == {f"{a} + {b}" for a in ("stump", "svm") for b in ("raw", FILTER)}
    said = " ".join(findings(View.of(results.folds, results.description)))
    assert "removed by an oracle" in said
    assert "With 30 training rows" in said
    (name,) = results.plot("filters", dataset="plain").axes[0].get_yticklabels()
    assert name.get_text() == FILTER.replace("$", r"\$")


def test_each_size_is_compared_apart(results):
    whole, small = results.compare(), results.select(train_size=30).compare()
    assert whole.query("train_size == 30")["difference"].tolist() == small["difference"].tolist()
    assert set(whole["n_pairs"]) == {6}


def test_users_noise_has_no_break_even_line_and_their_filter_its_own_dashes(results):
    figure = results.plot(dataset="plain", learner="stump")
    assert "break-even noise" not in texts(figure)
    assert [line.get_linestyle() for line in figure.axes[0].lines[:3]] == ["-", "--", "--"]


@pytest.mark.parametrize("metric", ["area under", "loss"])
def test_metrics_keep_their_direction_and_a_learner_without_a_value_has_no_rank(results, metric):
    assert results.rank(metric).mean_ranks.count() == (2 if metric == "loss" else 4)
    latex = results.to_latex(metric=metric, noise_level=0.4, train_size=1.0)
    assert latex.count(r"\begin{table}") == 1
    assert ("higher is better" in latex) == (metric != "loss")
    assert "nan" not in latex
    assert results.plot("learning_curve", metric=metric).axes[0].get_ylabel() == metric

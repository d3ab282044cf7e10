"""What users stored or wrote with a release opens, runs and answers the same."""

import shutil
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fastcs
from fastcs.learners.base import CostClassifier
from tests.released import cases

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/study-folds.csv"))
MODELS = [path for release in RELEASES for path in sorted(release.glob("*.fastcs"))]


def assert_holds(table, path, ignore=()):
    kept = pd.read_csv(path).drop(columns=list(ignore))
    found = pd.read_csv(StringIO(table.to_csv(index=False)))[kept.columns]
    pd.testing.assert_frame_equal(found, kept, rtol=1e-9)


@pytest.mark.parametrize("path", MODELS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_model_answers_the_same_and_can_be_saved_again(path, tmp_path):
    fastcs.save(fastcs.load(path), tmp_path / "again.fastcs")
    for model in fastcs.load(path), fastcs.load(tmp_path / "again.fastcs"):
        assert_holds(cases.answers(model, cases.new_rows(path.stem)), path.with_suffix(".csv"))


def assert_same_results(results, release, ignore=()):
    assert_holds(results.folds, release / "study-folds.csv", ignore)
    assert_holds(results.summary(), release / "study-summary.csv")
    if (release / "study-predictions.csv").exists():
        assert_holds(results.predictions, release / "study-predictions.csv")


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_study_folder_opens_whole(release, tmp_path):
    folder = shutil.copytree(release / "study", tmp_path / "study")
    assert_same_results(fastcs.load_results(folder), release)


@pytest.mark.filterwarnings("ignore:.*other versions")
@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_study_folder_resumes_without_fitting_again(release, tmp_path):
    folder = shutil.copytree(release / "study", tmp_path / "study")
    assert_same_results(cases.STUDIES[release.name]().run(out=folder), release)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_the_same_study_gives_the_same_figures(release):
    assert_same_results(cases.STUDIES[release.name]().run(), release, ignore=["fit_seconds"])


class ClassShares(CostClassifier):
    """As the first release's architecture page wrote it."""

    def __init__(self, costs=None, *, categorical_features=None):
        self.costs = costs
        self.categorical_features = categorical_features

    def _check_parameters(self):
        pass

    def _learn(self, table, labels, weights):
        assert table.values.shape[0] == len(labels)
        assert table.values.dtype == np.float64
        totals = np.bincount(labels, weights, len(self.classes_))
        self.shares_ = totals / totals.sum()

    def _probabilities(self, table):
        return np.tile(self.shares_, (len(table), 1))


def test_a_subclass_of_the_first_release_still_works():
    X, y = cases.table(90, 0)
    assert set(ClassShares({"b": 5}).fit(X, y).predict(X)) == {"b"}
    summary = fastcs.Study(["wdbc"], {"shares": ClassShares()}, cost_ratios=[5]).run().summary()
    assert summary["cost"].item() == pytest.approx(357 / 569, abs=1e-4)  # always "M"

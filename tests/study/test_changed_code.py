"""A store notices that a part of its study has changed, and nothing but that."""

import sys
from importlib import import_module

import numpy as np
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB

import fastcs
from fastcs import CostTreeClassifier, Dataset, Learner, load_results
from fastcs.core.errors import InputError
from fastcs.study.probes import _sketch, is_same
from tests.study.helpers import FITS, Stump, assert_same_figures, blobs, small_study

X, Y = blobs()
MODULE = """
from tests.study.helpers import Stump
SMOOTHING = {constant}
CALLS = []

class Mine(Stump):
    def _learn(self, table, labels, weights):
        {comment}
        CALLS.append(1)
        self.smoothing = SMOOTHING if len(labels) < {limit} else 2
        super()._learn(table, labels, weights)
"""


def options_with(k):
    fitted = LogisticRegression(C=k / 10).fit(X, Y)

    def doubt(X, y, costs, rng):
        return fitted.predict_proba(X)[:, 0] < 0.7

    return {
        "noise 'n'": {"noise": {"n": lambda X, y, level, rng: np.roll(y, k)}},
        "noise 'x'": {"noise": {"x": lambda X, y, level, rng: (X + k * level, y)}},
        "noise 'm'": {"noise": {"m": [[1, 0], [k / 10, 1 - k / 10]]}},
        "noise 'trc'": {"noise": {"trc": "trc" if k == 1 else "prc"}},
        "cleaning 'c'": {"cleaning": {"c": lambda X, y, costs, rng: np.arange(len(y)) > k}},
        "cleaning 'doubt'": {"cleaning": [doubt]},
        "metric 'm'": {"metrics": {"m": lambda y, p, proba: k * 1e-9}},
        "learner 'f'": {"learners": {"f": FrozenEstimator(fitted)}},
        "learner 's'.*costs": {"learners": {"s": Learner(Stump({"bad": k}), costs="own")}},
        "rule of decision": {
            "learners": {"s": Learner(Stump(), decide=["auto", "cheapest"][k - 1])}
        },
        "test_noise": {"test_noise": k == 1},
        "folds from cv": {"cv": KFold(3, shuffle=True, random_state=k)},
        "learners see": {"datasets": {"d": Dataset(X, np.roll(Y, k), true_labels=Y)}},
    }


@pytest.mark.parametrize("change", options_with(1))
def test_a_store_resumes_what_is_the_same_and_refuses_what_has_changed(change, tmp_path):
    first = small_study(repeats=1, **options_with(1)[change]).run(out=tmp_path)
    assert first.folds["error"].isna().all()
    FITS.clear()
    assert_same_figures(small_study(repeats=1, **options_with(1)[change]).run(out=tmp_path), first)
    assert not FITS
    with pytest.raises(InputError, match=f"another version of .*{change}"):
        small_study(repeats=1, **options_with(2)[change]).run(out=tmp_path)


@pytest.fixture
def study_from(tmp_path, monkeypatch):
    """A study of the learner in a module, which is written and imported afresh."""
    count = iter(range(100))

    def make(constant=1, limit=1000, comment=""):
        folder = tmp_path / f"code{next(count)}"
        folder.mkdir()
        text = MODULE.format(constant=constant, limit=limit, comment=comment)
        (folder / "my_learner.py").write_text(text)
        monkeypatch.syspath_prepend(folder)
        learner = import_module("my_learner").Mine()
        del sys.modules["my_learner"]
        return small_study(learners={"mine": learner, "stump": Stump()}, repeats=1)

    return make


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"constant": 25}, "its answer"), ({"limit": 999}, "source of its class")],
)
def test_a_changed_constant_or_line_is_refused_and_redo_mends_it(
    study_from, tmp_path, change, reason
):
    first = study_from().run(out=tmp_path / "out")
    assert_same_figures(study_from(comment="# a remark").run(out=tmp_path / "out"), first)
    with pytest.raises(InputError, match=rf"learner 'mine': .*{reason}.*redo=\['mine'\]"):
        study_from(**change).run(out=tmp_path / "out")
    FITS.clear()
    study_from(**change).run(out=tmp_path / "out", redo=["mine"])
    assert len(FITS) == 15
    assert_same_figures(load_results(tmp_path / "out"), study_from(**change).run())


@pytest.mark.parametrize(
    ("name", "n_fits"), [("prc", 12), ("oracle", 18), ("blobs", 30), ("f1", 30)]
)
def test_redo_discards_the_fits_of_any_part(tmp_path, name, n_fits):
    study = small_study(metrics=["f1"])
    first = study.run(out=tmp_path)
    FITS.clear()
    assert_same_figures(study.run(out=tmp_path, redo=[name]), first)
    assert len(FITS) == n_fits
    with pytest.raises(InputError, match=r"redo must be one of .*not 'stmp'"):
        study.run(out=tmp_path, redo=["stmp"])


def test_a_fastcs_whose_algorithm_has_changed_is_refused(tmp_path, monkeypatch):
    study = small_study(learners={"tree": CostTreeClassifier()}, repeats=1)
    study.run(out=tmp_path)
    monkeypatch.setattr(fastcs, "__version__", "9")
    with pytest.warns(UserWarning, match="other versions"):
        study.run(out=tmp_path)
    monkeypatch.setattr("fastcs.learners.tree.normal_deviate", lambda confidence: 9.0)
    monkeypatch.setattr(fastcs, "__version__", "10")
    with pytest.raises(InputError, match="another version of the learner 'tree'"):
        study.run(out=tmp_path)


def test_a_part_that_is_random_by_itself_is_said_to_be(tmp_path):
    study = small_study(metrics={"luck": lambda y, p, proba: np.random.default_rng().random()})
    first = study.run(out=tmp_path)
    with pytest.warns(UserWarning, match="The metric 'luck' is random by itself"):
        assert_same_figures(study.run(out=tmp_path), first)


def test_a_part_is_checked_when_the_data_of_its_probe_has_left_the_study(tmp_path):
    def study_of(k, names):
        datasets = {name: blobs(seed=ord(name)) for name in names}
        cleaning = {"c": lambda X, y, costs, rng: np.arange(len(y)) > 10 * k}
        return small_study(datasets=datasets, cleaning=cleaning, learners={"nb": GaussianNB()})

    study_of(1, "ab").run(out=tmp_path)
    with pytest.raises(InputError, match=r"the cleaning 'c'.*a stored fit is made again"):
        study_of(6, "b").run(out=tmp_path)


@pytest.mark.parametrize("seed", range(10))
def test_a_sketch_allows_for_rounding_and_sees_one_changed_entry(seed):
    random = np.random.default_rng(seed)
    values = random.random(400)
    assert is_same([_sketch(values)], [_sketch(values.astype(np.float32))])
    changed = values + 0.01 * (np.arange(400) == random.integers(400))
    assert not is_same([_sketch(values)], [_sketch(changed)])

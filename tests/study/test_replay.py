"""A fit that failed names its cause, and can be made again in the calling process."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from fastcs import CostTreeClassifier, average_cost
from fastcs.core.errors import InputError
from tests.study.helpers import FITS, Probe, Stump, blobs, small_study

KEYS = {"noise": "prc", "noise_level": 0.2, "cost_ratio": 10, "repeat": 1, "fold": 2}


def fail(*_):
    return {}[0]


@pytest.mark.parametrize(
    ("options", "part"),
    [
        ({"cleaning": {"it": fail}}, "cleaning"),
        ({"noise": {"it": fail}, "noise_levels": 0.1}, "noise"),
        ({"metrics": {"it": fail}}, "metric"),
        ({"learners": {"it": Probe(fail)}}, "learner"),
    ],
)
def test_an_error_names_the_part_that_raised_and_its_line(options, part):
    place = f"(in the {part} 'it', at test_replay.py, line {fail.__code__.co_firstlineno + 1})"
    with pytest.warns(UserWarning, match="fits failed") as caught:
        errors = small_study(**options).run().folds["error"]
    assert errors.str.startswith("KeyError: 0").all()
    assert errors.str.endswith(place).all()
    assert place in str(caught[0].message)


@pytest.mark.parametrize("cleaning", ["none", "oracle"])
@pytest.mark.parametrize("learner", [CostTreeClassifier(), Stump(), GaussianNB()])
def test_a_replay_gives_the_studys_figures(learner, cleaning):
    study = small_study(learners={"it": learner})
    row = study.run().folds.set_index([*KEYS, "cleaning"]).loc[(*KEYS.values(), cleaning)]
    fit = study.replay(**KEYS, cleaning=cleaning)
    if isinstance(learner, GaussianNB):
        decided = np.where(fit.model.predict_proba(fit.test.X)[:, 0] > 1 / 11, "bad", "good")
    else:
        decided = fit.model.predict(fit.test.X)
    assert average_cost(fit.test.y, decided, {"bad": 10}) == pytest.approx(row["cost"])
    flipped = np.mean(fit.train.y != fit.train.true_labels)
    assert flipped == pytest.approx(row["actual_noise"] if cleaning == "none" else 0)


def test_the_model_is_fitted_when_it_is_asked_for_and_raises_there():
    FITS.clear()
    study = small_study(learners={"stump": Stump(), "faulty": Probe(fail)}, cleaning="none")
    fit = study.replay(**KEYS, learner="stump")
    assert fit.train.X.equals(blobs()[0].loc[fit.train.X.index])
    assert not FITS
    assert fit.model is fit.model
    assert len(FITS) == 1
    with pytest.raises(KeyError):
        study.replay(**KEYS, learner="faulty").model  # noqa: B018


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "Say which cleaning you mean: the study has 'none', 'oracle'"),
        ({"cleaning": "soap"}, "no cleaning 'soap'"),
        ({"cleaning": "none", "fold": 3}, "no fold 3"),
        ({"level": 0.2}, "no key 'level'"),
    ],
)
def test_wrong_keys_are_named(keys, message):
    with pytest.raises(InputError, match=message):
        small_study().replay(**KEYS | keys)

"""A direction can name its label, and one that the rows oppose is reported."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import fastcs

random = np.random.default_rng(0)
X = pd.DataFrame({"late": random.poisson(2, 1000), "idle": random.normal(size=1000)})
y = np.where(random.random(1000) < 0.1 + 0.1 * X["late"], "bad", "good")


def booster(monotone):
    return fastcs.CostBoostClassifier(n_estimators=20, monotone=monotone, random_state=0)


@pytest.mark.parametrize("entry", [(+1, "bad"), (-1, "good")])
def test_a_direction_concerns_the_label_that_it_names(entry, tmp_path):
    wanted = booster({"late": -1}).fit(X, y).predict_proba(X)
    fastcs.save(booster({"late": entry}).fit(X, y), tmp_path / "m.fastcs")
    assert_array_equal(fastcs.load(tmp_path / "m.fastcs").predict_proba(X), wanted)


def test_the_label_reaches_a_booster_inside_the_noise_aware_classifier():
    model = fastcs.NoiseAwareClassifier(booster({"late": (+1, "bad")}), random_state=0).fit(X, y)
    p_bad = model.predict_proba(pd.DataFrame({"late": range(7), "idle": 0.0}))[:, 0]
    assert (np.diff(p_bad) >= 0).all()
    assert p_bad[-1] > p_bad[0] + 0.1


def test_an_unknown_label_is_refused():
    with pytest.raises(ValueError, match="monotone names 'poor', but the classes are"):
        booster({"late": (+1, "poor")}).fit(X, y)


@pytest.mark.parametrize("entry", [+1, (-1, "bad")])
def test_a_direction_that_the_rows_oppose_is_reported(entry):
    with pytest.warns(UserWarning, match="'bad' gets commoner as 'late' rises"):
        booster({"late": entry}).fit(X, y)


@pytest.mark.parametrize("direction", [+1, -1])
def test_a_column_that_says_nothing_opposes_no_direction(direction, recwarn):
    booster({"idle": direction}).fit(X, y)
    assert not recwarn

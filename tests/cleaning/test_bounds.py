"""The posterior of the flip rates, and its bounds."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fastcs import NoiseAwareClassifier, add_label_noise
from fastcs.cleaning.blend import probability_scores
from fastcs.cleaning.denoising import denoise
from fastcs.cleaning.evidence import LabelEvidence
from tests.cleaning.samples import THREE_RATES, blobs, fitted, noisy_blobs

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning", "error::RuntimeWarning")


def estimate(slope, rates, seed, n_checked=0):
    """From the scores of a model that knows the observed labels' probabilities."""
    random = np.random.default_rng(seed)
    risk = expit(slope * (random.normal(size=1_500) - 0.6))
    true = (random.random(1_500) < risk).astype(int)
    flips = np.array([[1 - rates[0], rates[0]], [rates[1], 1 - rates[1]]])
    labels = add_label_noise(true, noise_rates=flips, random_state=1_000 + seed)
    labelling = LabelEvidence(
        labels, np.where(np.arange(1_500) < n_checked, true, -1), np.ones(1_500)
    )
    return denoise(probability_scores(np.c_[1 - risk, risk] @ flips), labelling, None).noise


def test_the_bounds_hold_the_true_rates():
    covered, widths = [], []
    for seed, (slope, rates) in enumerate(
        (slope, rates)
        for slope in (1.5, 3, 10) * 2
        for rates in ((0, 0), (0.1, 0.1), (0.25, 0.25), (0.02, 0.3))
    ):
        noise = estimate(slope, rates, seed)
        assert (noise.low <= noise.rates).all()
        assert (noise.rates <= noise.high).all()
        low, high = (bound[[0, 1], [1, 0]] for bound in (noise.low, noise.high))
        covered.append((low <= rates) & (rates <= high))
        widths.append(high - low)
    assert np.mean(covered) >= 0.85
    assert np.mean(widths) < 0.2


def test_a_fitted_models_bounds_hold_the_true_rates():
    covered = []
    for seed, rates in enumerate([(0, 0), (0.1, 0.1), (0.25, 0.25), (0.02, 0.3)] * 3):
        random = np.random.default_rng(seed)
        X = random.normal(size=(800, 3))
        true = (random.random(800) < expit((2, 4, 10)[seed // 4] * (X[:, 0] - 0.5))).astype(int)
        labels = true ^ (random.random(800) < np.take(rates, true))
        bounds = fitted(X, labels).noise_bounds_.loc[[(0, 1), (1, 0)]]
        covered += [*pd.Series(rates, bounds.index).between(bounds["low"], bounds["high"])]
    assert np.mean(covered) >= 0.8


def test_overlap_is_not_taken_for_noise():
    estimates = [estimate(1.2, (0, 0), seed) for seed in range(8)]
    assert all(noise.includes_no_noise for noise in estimates)
    assert (np.mean([noise.rates.diagonal() for noise in estimates], axis=0) > 0.95).all()


def test_the_advised_rows_about_halve_the_range():
    shrunk = []
    for seed in range(6):
        before = estimate(1.2, (0.15, 0.15), seed)
        after = estimate(1.2, (0.15, 0.15), seed, before.rows_to_check)
        shrunk.append((after.high - after.low).max() / (before.high - before.low).max())
    assert 0.25 < np.median(shrunk) < 0.65


def test_bounds_are_labelled_true_then_observed():
    X, true = blobs(1_500, (0.5, 0.3, 0.2))
    names = np.array(["a", "b", "c"])
    model = fitted(X, names[add_label_noise(true, noise_rates=THREE_RATES, random_state=1)])
    bounds = model.noise_bounds_
    assert (bounds.index.names, bounds.columns.tolist()) == (["true", "observed"], ["low", "high"])
    assert bounds.loc[("b", "a"), "high"] < 0.1 < bounds.loc[("a", "b"), "low"]
    assert model.noise_rates_.stack().between(bounds["low"], bounds["high"]).all()
    assert (bounds["high"] - bounds["low"]).mean() < 0.15


def test_with_enough_rows_every_bound_is_narrow_and_holds_its_rate():
    X, true = blobs(6_000, (0.5, 0.3, 0.2))
    bounds = fitted(X, add_label_noise(true, noise_rates=THREE_RATES, random_state=1)).noise_bounds_
    assert (bounds["high"] - bounds["low"]).max() < 0.15
    assert (bounds["low"] - 0.01 <= np.ravel(THREE_RATES)).all()
    assert (np.ravel(THREE_RATES) <= bounds["high"] + 0.01).all()


@pytest.mark.parametrize(("given", "rate"), [(None, 0), ({1: 0.2}, 0.2)])
def test_given_rates_are_their_own_bounds(given, rate):
    X, y, _ = noisy_blobs(100)
    bounds = fitted(X, y, noise_rates=given).noise_bounds_
    pd.testing.assert_series_equal(bounds["low"], bounds["high"], check_names=False)
    assert bounds["low"].tolist() == pytest.approx([1, 0, rate, 1 - rate])


def test_an_unfitted_model_has_no_bounds():
    assert not hasattr(NoiseAwareClassifier(), "noise_bounds_")

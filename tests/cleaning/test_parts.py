"""The blend and the regressions against slow, obvious versions."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

from fastcs.cleaning import ridge
from fastcs.cleaning.basis_functions import choose_bases
from fastcs.cleaning.blend import _Likelihood, fit_blend, true_class_probabilities
from fastcs.cleaning.label_quality import encode_labelled
from tests.cleaning.samples import THREE_RATES, blobs
from tests.export.samples import mixed_table


@pytest.mark.parametrize(("n_classes", "known"), [(2, None), (4, None), (3, THREE_RATES)])
def test_the_gradient_equals_finite_differences(n_classes, known):
    random = np.random.default_rng(0)
    scores, labels = random.normal(size=(2, 50, n_classes)), np.arange(50) % n_classes
    likelihood = _Likelihood(scores, labels, random.random(50), known)
    point = random.uniform(0.1, 0.4, 2 + n_classes + (n_classes**2 if known is None else 0))
    differences = approx_fprime(point, lambda at: likelihood.loss_and_gradient(at)[0], 1e-7)
    np.testing.assert_allclose(likelihood.loss_and_gradient(point)[1], differences, atol=1e-4)


def test_the_blend_finds_the_model_that_drew_the_labels():
    random = np.random.default_rng(0)
    scores = random.normal(size=(2, 20_000, 3))
    clean = softmax(3 * scores[0] + [1, 0, -1], axis=1)
    labels = (random.random((20_000, 1)) > (clean @ THREE_RATES).cumsum(axis=1)).sum(axis=1)
    blend = fit_blend(scores, labels, np.ones(20_000), None)
    np.testing.assert_allclose(blend.slopes, [3, 0], atol=0.2)
    np.testing.assert_allclose(blend.flips, THREE_RATES, atol=0.02)
    assert np.abs(blend.clean(scores) - clean).mean() < 0.01


def test_bayes_rule_reads_rates_as_true_then_observed():
    flips = np.array([[0.9, 0.1], [0.3, 0.7]])
    truth = true_class_probabilities(np.full((2, 2), 0.5), np.array([0, 1]), flips)
    np.testing.assert_allclose(truth, [[0.75, 0.25], [0.125, 0.875]])


@pytest.mark.parametrize("which", range(3))
def test_a_left_out_score_is_that_of_a_fit_without_the_row(which):
    inputs, y = blobs(40, gap=1)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 40)
    shares = np.bincount(y, weights) / weights.sum()
    basis, prior = choose_bases(inputs, [1, 1, 1])[which]
    fit, targets = ridge._Regression(basis, prior, weights.sum()), np.eye(2)[y] - shares
    fit.add(inputs, targets, weights)
    fit.solve(shares)
    features = basis.expand(inputs) - fit.mean
    for row, score in enumerate(fit.left_out(inputs, targets, weights)):
        others = features * np.where(np.arange(40) == row, 0, weights)[:, None]
        system = np.linalg.inv(fit.inverse) - weights[row] * np.outer(features[row], features[row])
        refitted = features[row] @ np.linalg.solve(system, others.T @ targets)
        np.testing.assert_allclose(score, refitted, atol=1e-6)


def test_blocks_of_rows_give_the_scores_of_the_whole(monkeypatch):
    table, labels, _ = encode_labelled(*mixed_table(100, 0, 3), None)
    ridges, held_out = ridge.fit_ridges(table, labels, 3, np.ones(100), np.random.default_rng(0))
    whole = ridges.scores(table)
    monkeypatch.setattr(ridge, "_BLOCK_ROWS", 30)
    np.testing.assert_allclose(ridges.scores(table), whole, atol=1e-12)
    _, in_blocks = ridge.fit_ridges(table, labels, 3, np.ones(100), np.random.default_rng(0))
    np.testing.assert_allclose(in_blocks[0], held_out[0], atol=1e-9)

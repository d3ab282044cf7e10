"""The blend and the regressions against slow, obvious versions."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import softmax

from fastcs.cleaning import ridge
from fastcs.cleaning.basis_functions import choose_bases
from fastcs.cleaning.blend import BlendFitter, SoftmaxLoss, true_class_probabilities
from fastcs.cleaning.evidence import LabelEvidence
from fastcs.cleaning.label_quality import encode_labelled
from tests.cleaning.samples import THREE_RATES, blobs
from tests.export.samples import mixed_table


@pytest.mark.parametrize("is_soft", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_derivatives_equal_finite_differences(n_classes, is_soft):
    random = np.random.default_rng(0)
    scores, labels = random.normal(size=(2, n_classes, 50)), random.dirichlet([1] * n_classes, 50)
    loss = SoftmaxLoss(scores, labels.T, random.random(50), np.full(2 + n_classes, 2.0), is_soft)
    point = random.uniform(0.1, 0.4, 2 + n_classes)

    def derivatives(at):
        return loss.derivatives(at, loss.at(at)[1])

    gradient, hessian = derivatives(point)
    np.testing.assert_allclose(gradient, approx_fprime(point, lambda at: loss.at(at)[0]), atol=1e-4)
    np.testing.assert_allclose(
        hessian, approx_fprime(point, lambda at: derivatives(at)[0]), atol=1e-4
    )


def drawn_from_a_blend(n_rows):
    random = np.random.default_rng(0)
    scores = random.normal(size=(2, n_rows, 3))
    clean = softmax(3 * scores[0] + [1, 0, -1], axis=1)
    labels = (random.random((n_rows, 1)) > (clean @ THREE_RATES).cumsum(axis=1)).sum(axis=1)
    return scores, THREE_RATES.T[labels], clean


def test_the_blend_finds_the_model_that_drew_the_labels():
    scores, evidence, clean = drawn_from_a_blend(20_000)
    blend = BlendFitter(scores, np.ones(20_000)).to_evidence(evidence)
    np.testing.assert_allclose(blend.slopes, [3, 0], atol=0.2)
    assert np.abs(blend.clean(scores) - clean).mean() < 0.01


def test_the_optimum_does_not_depend_on_where_the_search_starts():
    scores, evidence, _ = drawn_from_a_blend(500)
    scores = np.r_[scores, scores[:1] + 0.01 * scores[1:], -scores[:1]]
    fresh, used = (BlendFitter(scores, np.ones(500)) for _ in range(2))
    used.to_evidence(evidence[::-1])
    first, second = fresh.to_evidence(evidence), used.to_evidence(evidence)
    assert first.slopes[-1] == 0
    np.testing.assert_allclose(first.clean(scores), second.clean(scores), rtol=0, atol=1e-9)


def test_bayes_rule_reads_rates_as_true_then_observed():
    flips = np.array([[0.9, 0.1], [0.3, 0.7]])
    evidence = LabelEvidence(np.array([0, 1, 1]), np.array([-1, -1, 0]), np.ones(3)).evidence(flips)
    truth = true_class_probabilities(np.full((3, 2), 0.5), evidence)
    np.testing.assert_allclose(truth, [[0.75, 0.25], [0.125, 0.875], [1, 0]])


@pytest.mark.parametrize("size", [1, 2, 20])
@pytest.mark.parametrize("which", range(2))
def test_a_left_out_score_is_that_of_a_fit_without_the_group(which, size):
    inputs, y = blobs(40, gap=1)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 40)
    shares = np.bincount(y, weights) / weights.sum()
    basis, prior = choose_bases(inputs, inputs[:20] + 0.1)[which]
    fit, targets = ridge._Regression(basis, prior, weights.sum()), np.eye(2)[y] - shares
    fit.add(inputs, targets, weights)
    fit.solve(shares)
    features, groups = basis.expand(inputs) - fit.mean, np.arange(40).reshape(-1, size)
    for rows, score in zip(
        groups, fit.left_out(inputs, targets[groups], weights[groups]), strict=True
    ):
        others = features * np.where(np.isin(np.arange(40), rows), 0, weights)[:, None]
        system = np.linalg.inv(fit.inverse) - (features[rows].T * weights[rows]) @ features[rows]
        refitted = features[rows] @ np.linalg.solve(system, others.T @ targets)
        np.testing.assert_allclose(score, refitted, atol=1e-6)


def test_blocks_of_rows_give_the_scores_of_the_whole(monkeypatch):
    table, labels, _, _ = encode_labelled(*mixed_table(100, 0, 3), None)
    ridges, held_out = ridge.fit_ridges(table, labels, 3, np.ones(100), np.random.default_rng(0))
    whole = ridges.scores(table)
    monkeypatch.setattr(ridge, "_BLOCK_ROWS", 30)
    np.testing.assert_allclose(ridges.scores(table), whole, atol=1e-12)
    _, in_blocks = ridge.fit_ridges(table, labels, 3, np.ones(100), np.random.default_rng(0))
    np.testing.assert_allclose(in_blocks[0], held_out[0], atol=1e-9)

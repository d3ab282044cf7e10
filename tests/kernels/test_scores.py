import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcs.kernels.common.scores import (
    score_classes,
    score_decisions,
    score_probabilities,
    score_ranking,
)
from tests.plain import scores as plain


@given(st.integers(2, 5), st.integers(1, 30), st.integers(0, 1000))
def test_scores_equal_those_of_the_confusion_matrix(n_classes, n_rows, seed):
    random = np.random.default_rng(seed)
    labels, decisions = random.integers(n_classes, size=(2, n_rows), dtype=np.int32)
    arguments = labels, decisions, random.normal(size=(n_classes, n_classes)), seed % n_classes
    np.testing.assert_allclose(
        score_decisions(*arguments), plain.score_decisions(*arguments), atol=1e-12
    )


@pytest.mark.filterwarnings("ignore")  # scikit-learn's, about rows of a single class
@given(st.integers(2, 5), st.integers(1, 30), st.integers(0, 1000))
def test_metrics_equal_those_of_scikit_learn_with_ties_and_absent_classes(n_classes, n_rows, seed):
    random, code = np.random.default_rng(seed), seed % n_classes
    labels, decisions = random.integers(n_classes, size=(2, n_rows), dtype=np.int32)
    proba = random.multinomial(3, np.ones(n_classes) / n_classes, n_rows) / 3
    found = [
        *score_classes(labels, decisions, n_classes, code, np.zeros((3, n_classes))),
        *score_probabilities(labels, proba),
        *score_ranking(labels, proba, code, proba[:, code].argsort()),
    ]
    expected = [
        *plain.score_classes(labels, decisions, n_classes, code),
        *plain.score_probabilities(labels, proba),
        *plain.score_ranking(labels, proba, code),
    ]
    np.testing.assert_allclose(found, expected, atol=1e-12)

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastcs.kernels.common.scores import score_decisions
from tests.plain import scores as plain


@given(st.integers(2, 5), st.integers(1, 30), st.integers(0, 1000))
def test_scores_equal_those_of_the_confusion_matrix(n_classes, n_rows, seed):
    random = np.random.default_rng(seed)
    labels, decisions = random.integers(n_classes, size=(2, n_rows), dtype=np.int32)
    arguments = labels, decisions, random.normal(size=(n_classes, n_classes)), seed % n_classes
    np.testing.assert_allclose(
        score_decisions(*arguments), plain.score_decisions(*arguments), atol=1e-12
    )

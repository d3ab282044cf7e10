"""The field's filters, beside their packages and plain versions."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.preprocessing import scale

import fastcs
from fastcs.cleaning.edited_neighbours import nearest_rows
from fastcs.cleaning.filters import BASELINE_FILTERS
from tests.cleaning.samples import noisy_blobs

SHARES = [(0.7, 0.3), (0.4, 0.3, 0.2, 0.1)]


@pytest.mark.parametrize(("n_rows", "n_inputs"), [(3, 1), (300, 1), (257, 6), (700, 12)])
@pytest.mark.parametrize("group_size", [1, 3, 40])
def test_the_nearest_rows_are_those_of_all_distances(n_rows, n_inputs, group_size):
    points = np.random.default_rng(n_rows).normal(size=(n_rows, n_inputs))
    groups = (np.arange(n_rows) // group_size).astype(np.int32)
    distances = np.where(groups == groups[:, None], np.inf, cdist(points, points))
    wanted = np.where(np.isinf(np.sort(distances)), -1, distances.argsort())[:, :3]
    assert_array_equal(nearest_rows(points, groups), wanted)


@pytest.mark.parametrize("shares", SHARES)
def test_enn_is_imbalanced_learns(shares):
    samplers = pytest.importorskip("imblearn.under_sampling")
    X, y, _ = noisy_blobs(600, shares=shares, gap=2)
    editor = samplers.EditedNearestNeighbours(sampling_strategy="all", kind_sel="mode")
    editor.fit_resample(scale(X), y)
    kept = np.flatnonzero(fastcs.filter_labels(X * [1, 99, *[1] * (len(shares) - 1)], y, "enn"))
    assert_array_equal(kept, np.sort(editor.sample_indices_))


@pytest.mark.parametrize("shares", SHARES)
@pytest.mark.parametrize("seed", range(4))
def test_confident_learning_is_cleanlabs(shares, seed):
    cleanlab = pytest.importorskip("cleanlab.filter")
    X, y, _ = noisy_blobs(800, shares=shares, gap=1.5, seed=seed)
    proba = softmax(X[:, : len(shares)], axis=1)
    wanted = cleanlab.find_label_issues(y, proba, n_jobs=1)
    assert_array_equal(~fastcs.filter_labels(None, y, "confident", proba=proba), wanted)


@pytest.mark.parametrize("method", BASELINE_FILTERS)
def test_wrong_labels_go_and_checks_are_final(method):
    X, y, true = noisy_blobs(1_000, 0.15)
    removed = ~fastcs.filter_labels(X, y, method)
    assert removed[y != true].mean() > 0.8
    assert (y != true)[removed].mean() > 0.7
    checked = np.where(np.arange(1_000) < 200, true, np.nan)
    assert_array_equal(fastcs.filter_labels(X, y, method, checked=checked)[:200], (y == true)[:200])


def test_a_copy_does_not_vouch_for_its_wrong_label():
    X, y, true = noisy_blobs(300, 0.1)
    keep = fastcs.filter_labels(np.tile(X, (3, 1)), np.tile(y, 3), "enn")
    assert keep[:300][y != true].mean() < 0.25


@pytest.mark.parametrize("method", BASELINE_FILTERS)
def test_a_small_class_is_spared(method):
    X = np.random.default_rng(0).normal(size=(200, 2))
    with pytest.warns(UserWarning, match="few or no rows of the class 1"):
        assert fastcs.filter_labels(X, 1 * (np.arange(200) < 4), method)[:4].all()

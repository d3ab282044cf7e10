"""The tree's small kernels, each against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy
from scipy.stats import rankdata

from fastcs.kernels.common.columns import index_columns
from fastcs.kernels.common.entropy import ESTIMATE_ERROR, estimate_cuts
from fastcs.kernels.common.matrix import as_matrix
from fastcs.kernels.jit.compiler import kernel
from fastcs.kernels.tree import words as packed
from fastcs.kernels.tree.words import MISSING, RADIX, look_up_ranks, partition_by_rank, sort_by_rank

ranks = st.lists(st.integers(0, 5) | st.integers(0, MISSING), max_size=150)


# Subroutines are compiled only as parts of a kernel.
@kernel
def sort(words):
    sort_by_rank(words, np.empty_like(words), np.empty(RADIX, np.int64))


@kernel
def partition(words, codes, cut):
    look_up_ranks(words, codes)
    return partition_by_rank(words, cut, np.empty(len(words) + 1, np.int64))


@kernel
def estimate(left_0, left_1, total_0, total_1):
    estimates = np.empty(len(left_0), np.float32)
    estimate_cuts(left_0, left_1, total_0, total_1, estimates)
    return estimates


def as_words(ranks):
    return packed.with_rank(np.arange(len(ranks)) << packed.ROW_SHIFT, np.array(ranks, np.int64))


def assert_ranked(cells):
    columns = index_columns(as_matrix([cells]), [0], [False])
    known = ~np.isnan(cells)
    np.testing.assert_array_equal(columns.order[0] & MISSING, np.argsort(cells, kind="stable"))
    np.testing.assert_array_equal(columns.codes[0, known], rankdata(cells[known], "dense") - 1)
    assert (columns.codes[0, ~known] == MISSING).all()
    assert columns.about[0].n_values == len(np.unique(cells[known]))


@given(st.lists(st.floats(allow_infinity=False) | st.sampled_from([0.0, -0.0, 1.0]), min_size=1))
def test_a_column_is_sorted_and_ranked(cells):
    assert_ranked(np.array(cells))


@pytest.mark.parametrize("outliers", [[], [np.nan], [0], [-1e308, 1e308, np.nan]])
@pytest.mark.parametrize("sign", [1, -1])
def test_values_that_differ_in_their_last_bits_only_are_sorted(outliers, sign):
    cells = 1 + np.random.default_rng(0).integers(5000, size=5000) * np.finfo(float).eps
    assert_ranked(sign * np.r_[outliers, cells, outliers])


@given(st.integers(-(2**63), 2**63 - 1), st.integers(0, 63), st.integers(0, 63))
def test_any_range_of_bit_patterns_is_sorted(centre, width, n_zeros):
    offsets = np.random.default_rng(0).integers(2**width, size=300) >> n_zeros << n_zeros
    cells = (offsets + centre).view(float)
    assert_ranked(np.where(np.isfinite(cells), cells, np.nan))


@given(ranks, st.integers(1, 3))
def test_the_sort_of_words_is_stable(ranks, copies):
    words = as_words(ranks * copies * 7)
    expected = words[np.argsort(packed.rank_of(words), kind="stable")]
    sort(words)
    np.testing.assert_array_equal(words, expected)


@given(ranks, st.integers(0, 6))
def test_the_partition_is_stable(ranks, cut):
    codes, words = np.array(ranks, np.int32), as_words(ranks)
    expected = np.concatenate([words[codes <= cut], words[codes > cut]])
    words = packed.with_rank(words, 3)
    assert partition(words, codes, cut) == np.count_nonzero(codes <= cut)
    np.testing.assert_array_equal(words, expected)


@pytest.mark.parametrize("totals", [(1.0, 1.0), (1e6, 3.0), (1e-20, 1e-12), (7.0, 0.0)])
def test_estimates_lie_within_their_stated_error(totals):
    """The search is exact only if they do."""
    shares = np.random.default_rng(0).beta(0.2, 0.2, (2, 200_000))
    left = shares * np.array(totals)[:, None]
    right = np.array(totals)[:, None] - left
    exact = sum(xlogy(s.sum(0), s.sum(0)) - xlogy(s, s).sum(0) for s in (left, right))
    exact /= np.log(2) * sum(totals)
    assert np.abs(estimate(*left, *totals) - exact).max() < ESTIMATE_ERROR

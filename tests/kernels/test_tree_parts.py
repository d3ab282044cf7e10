"""The tree's small kernels, each against NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy
from scipy.stats import rankdata

from fastcs.kernels.common.columns import index_columns
from fastcs.kernels.common.keys import MISSING, ROW_SHIFT, look_up_ranks, rank_of, with_rank
from fastcs.kernels.common.matrix import as_matrix
from fastcs.kernels.common.partition import mark_rows, partition
from fastcs.kernels.common.sorting import RADIX, sort_by_rank
from fastcs.kernels.jit.compiler import kernel
from fastcs.kernels.tree.estimates import ESTIMATE_ERROR, estimate_splits, least_estimate

ranks = st.lists(st.integers(0, 5) | st.integers(0, MISSING), max_size=150)


# Subroutines are compiled only as parts of a kernel.
@kernel
def sort(keys):
    sort_by_rank(keys, np.empty_like(keys), np.empty(RADIX, np.int64))


@kernel
def partition_by_code(keys, codes, last_rank):
    look_up_ranks(keys, codes)
    return partition(keys, last_rank, None, np.empty(len(keys) + 1, np.int64))


@kernel
def partition_by_mark(keys, second):
    marks = np.zeros(len(keys) // 64 + 1, np.int64)
    mark_rows(second, marks)
    return partition(keys, 0, marks, np.empty(len(keys) + 1, np.int64))


@kernel
def estimate(left_0, left_1, totals):
    """For a number of splits that needs no padding."""
    estimates = np.empty(len(left_0), np.float32)
    estimate_splits(left_0, left_1, len(left_0), totals, estimates)
    return estimates, least_estimate(estimates)


def as_keys(ranks):
    return with_rank(np.arange(len(ranks)) << ROW_SHIFT, np.array(ranks, np.int64))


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
def test_the_sort_of_keys_is_stable(ranks, copies):
    keys = as_keys(ranks * copies * 7)
    expected = keys[np.argsort(rank_of(keys), kind="stable")]
    sort(keys)
    np.testing.assert_array_equal(keys, expected)


@given(ranks, st.integers(0, 6))
def test_the_partition_is_stable(ranks, last_rank):
    codes, keys = np.array(ranks, np.int32), as_keys(ranks)
    expected = np.concatenate([keys[codes <= last_rank], keys[codes > last_rank]])
    keys = with_rank(keys, 3)
    assert partition_by_code(keys, codes, last_rank) == np.count_nonzero(codes <= last_rank)
    np.testing.assert_array_equal(keys, expected)


@given(ranks)
def test_the_partition_by_marks_is_stable_whatever_the_ranks(ranks):
    keys = as_keys(ranks)
    is_first = rank_of(keys) % 3 == 1
    first, second = keys[is_first], keys[~is_first]
    assert partition_by_mark(keys, second) == len(first)
    np.testing.assert_array_equal(keys, np.concatenate([first, second]))


@pytest.mark.parametrize("totals", [(1.0, 1.0), (1e6, 3.0), (1e-20, 1e-12), (7.0, 0.0)])
def test_estimates_lie_within_their_stated_error(totals):
    """The search is exact only if they do."""
    shares = np.random.default_rng(0).beta(0.2, 0.2, (2, 200_000))
    left = shares * np.array(totals)[:, None]
    right = np.array(totals)[:, None] - left
    exact = sum(xlogy(s.sum(0), s.sum(0)) - xlogy(s, s).sum(0) for s in (left, right))
    estimates, least = estimate(*left.astype(np.float32), np.array(totals))
    assert np.abs(estimates - exact / np.log(2)).max() < ESTIMATE_ERROR * sum(totals)
    assert least == estimates.min()

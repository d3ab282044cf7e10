import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastcs import add_label_noise
from fastcs.core.errors import InputError
from fastcs.core.noise import flip_labels, model_matrix

Y = np.repeat(["a", "b", "c"], [60_000, 30_000, 10_000])


def observed_rates(noisy):
    return pd.crosstab(Y, noisy, normalize="index").to_numpy()


def test_total_corruption_moves_every_class_alike_and_to_any_other():
    rates = observed_rates(add_label_noise(Y, 0.3, random_state=0))
    np.testing.assert_allclose(rates, np.where(np.eye(3), 0.7, 0.15), atol=0.012)


def test_proportional_corruption_keeps_the_class_shares():
    noisy = add_label_noise(Y, 0.3, model="prc", random_state=0)
    np.testing.assert_allclose(1 - observed_rates(noisy).diagonal(), [0.05, 0.1, 0.3], atol=0.012)
    np.testing.assert_allclose(np.unique(noisy, return_counts=True)[1], [6e4, 3e4, 1e4], atol=250)


def test_given_rates_are_matched_by_label():
    rates = pd.DataFrame([[0.9, 0.1, 0], [0, 1, 0], [0.3, 0.1, 0.6]], list("abc"), list("abc"))
    shuffled = rates.loc[list("cab"), list("bca")]
    found = observed_rates(add_label_noise(Y, noise_rates=shuffled, random_state=0))
    np.testing.assert_allclose(found, rates, atol=0.012)
    assert (found[rates == 0] == 0).all()


@given(st.lists(st.integers(0, 6), min_size=2, max_size=60), st.sampled_from(["trc", "prc"]))
def test_flips_are_nested_across_levels_and_stay_among_present_classes(codes, model):
    labels, counts = np.array(codes, np.int32), np.bincount(codes)
    draws = np.random.default_rng(0).random((2, len(labels)))
    none, low, high = (
        flip_labels(labels, model_matrix(model, level, counts), draws) for level in (0, 0.3, 1)
    )
    assert (none == labels).all()
    assert (high != labels)[low != labels].all()
    assert set(high) <= set(labels)
    if model == "trc" and len(set(codes)) > 1:
        assert (high != labels).all()


@pytest.mark.parametrize("pair", [("no", "yes"), (False, True), (-1, 1), (3, 7)])
@pytest.mark.parametrize("dtype", [None, "category", object])
def test_labels_come_back_in_the_callers_own_type(pair, dtype):
    codes = np.arange(40) % 2
    y = pd.Series(np.array(pair)[codes], index=np.arange(40) * 2, name="risk", dtype=dtype)
    expected = np.array(pair)[add_label_noise(codes, 0.3, random_state=1)]
    noisy = add_label_noise(y, 0.3, random_state=1)
    pd.testing.assert_series_equal(noisy, pd.Series(expected, y.index, dtype, "risk"))
    assert add_label_noise(np.array(pair)[codes], 0.3).dtype == expected.dtype
    assert y.tolist() == np.array(pair)[codes].tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"level": 20}, "from 0 to 1, not 20"),
        ({"level": np.nan}, "not nan"),
        ({"level": 0.1, "model": "xyz"}, "'xyz'"),
        ({"level": 0.1, "random_state": -1}, "random_state"),
        ({}, "either"),
        ({"level": 0.1, "noise_rates": np.eye(2)}, "either"),
        ({"noise_rates": np.eye(3)}, r"shape \(3, 3\)"),
        ({"noise_rates": [[1, 0], [0.2, 0.2]]}, "true class 'b'"),
        ({"noise_rates": [[1.5, -0.5], [0, 1]]}, "true class 'a'"),
        ({"noise_rates": [[np.nan, 1], [0, 1]]}, "true class 'a'"),
        ({"noise_rates": pd.DataFrame(np.eye(2))}, "the classes are 'a', 'b'"),
    ],
)
def test_bad_noise_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        add_label_noise(["a", "b"], **arguments)


def test_flips_are_independent_of_data_drawn_from_the_same_seed():
    feature = np.random.default_rng(0).random(2000)
    y = np.arange(2000) % 2
    flipped = add_label_noise(y, 0.3, random_state=0) != y
    assert feature[flipped].mean() == pytest.approx(0.5, abs=0.05)


def test_pair_noise_moves_rows_to_the_next_class_by_size():
    y = np.repeat(["a", "b", "c"], [10_000, 60_000, 30_000])
    found = pd.crosstab(y, add_label_noise(y, 0.3, model="pair", random_state=0), normalize="index")
    np.testing.assert_allclose(found, [[0.7, 0.3, 0], [0, 0.7, 0.3], [0.3, 0, 0.7]], atol=0.012)
    np.testing.assert_allclose(model_matrix("pair", 0.2, np.array([1, 9])), [[0.8, 0.2], [0, 1]])


def on_a_line():
    x = np.random.default_rng(0).uniform(0, 3, 600)
    return x[:, None], np.array(["a", "b", "c"])[x.astype(int)]


@pytest.mark.parametrize("model", ["borderline", "neighbour"])
def test_noise_by_features_moves_an_exact_and_nested_share(model):
    X, y = on_a_line()
    low, high = (add_label_noise(y, s, model=model, X=X, random_state=0) for s in (0.1, 0.3))
    assert ((low != y).sum(), (high != y).sum()) == (60, 180)
    assert (high == low)[low != y].all()
    with pytest.raises(InputError, match="X="):
        add_label_noise(y, 0.1, model=model)
    with pytest.raises(InputError, match="X has 5 rows"):
        add_label_noise(y, 0.1, model=model, X=X[:5])


def test_neighbour_noise_takes_the_rows_nearest_to_another_class():
    X, y = on_a_line()
    distances = np.where(y[:, None] != y, abs(X - X.T), np.inf)
    moved = np.argsort(distances.min(axis=1))[:120]
    expected = y.copy()
    expected[moved] = y[distances.argmin(axis=1)[moved]]
    assert (add_label_noise(y, 0.2, model="neighbour", X=X) == expected).all()


def test_borderline_noise_prefers_the_boundary_and_the_likeliest_class():
    random = np.random.default_rng(0)
    y = random.integers(3, size=900)
    X = (3 * y + random.normal(size=900))[:, None]
    noisy = add_label_noise(y, 0.1, model="borderline", X=X, random_state=0)
    to_boundary = abs(X - [1.5, 4.5]).min(axis=1)
    assert to_boundary[noisy != y].mean() < 0.6 * to_boundary[noisy == y].mean()
    assert (abs(noisy - y)[noisy != y] == 1).mean() > 0.9

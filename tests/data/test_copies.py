import numpy as np
import pandas as pd
import pytest

from fastcs.data.copies import find_copies
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import learn_schema

TABLES = {
    "one rounded": lambda random, n: random.normal(size=(n, 1)).round(3),
    "two rounded": lambda random, n: random.normal(size=(n, 2)).round(1),
    "skewed": lambda random, n: random.lognormal(9, 1, (n, 1)).round(-1),
    "mostly 0": lambda random, n: (random.normal(size=(n, 1)).round(3) - 0.2).clip(0),
    "gaps": lambda random, n: np.where(random.random((n, 1)) < 0.1, np.nan, random.random((n, 1))),
    "categories": lambda random, n: random.integers(0, 5, (n, 7)),
}


def copies_in(X):
    return find_copies(EncodedTable(*learn_schema(X)))


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize("n_rows", [100, 480, 3000])
def test_rows_that_are_equal_by_chance_are_not_copies(make, n_rows):
    for seed in range(5):
        assert copies_in(make(np.random.default_rng(seed), n_rows)) is None


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
@pytest.mark.parametrize("times", [2, 4])
def test_a_table_that_is_written_again_has_copies(make, times):
    copies = copies_in(np.tile(make(np.random.default_rng(0), 300), (times, 1))).reshape(times, -1)
    assert (copies == copies[0]).all()


def test_one_copy_among_measurements_is_found():
    X = np.random.default_rng(0).normal(size=(500, 4)).round(3)
    assert copies_in(np.r_[X, X[[7]]]).tolist() == [*range(500), 7]


def test_columns_that_say_the_same_count_once():
    age = np.random.default_rng(0).integers(18, 900, 1000)
    assert copies_in(np.c_[age, 2024 - age, 12 * age]) is None


def test_one_hot_categories_are_not_copies():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 5, (5000, 3))).astype("category")
    assert copies_in(pd.get_dummies(X)) is None

import numpy as np
import pandas as pd
import pytest

from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import learn_scaling, one_hot, one_hot_selection
from fastcs.data.schema import learn_schema
from fastcs.data.selection import learn_selection, select


@pytest.mark.parametrize("seed", range(5))
def test_all_columns_at_once_give_what_each_in_turn_does(seed):
    random = np.random.default_rng(seed)
    columns = {f"c{n}": random.integers(n, size=200).astype(str) for n in (1, 2, 3, 7, 40)}
    columns |= {"x": random.normal(size=200), "constant": 1.0}
    columns["extreme"] = random.choice([-np.inf, 0, 3, np.inf], 200)
    X = pd.DataFrame(columns).sample(frac=1, axis=1, random_state=seed)
    table = EncodedTable(
        *learn_schema(X.mask(random.random(X.shape) < 0.1 * random.random(8) - 0.02))
    )
    train = table.take(np.arange(150))
    selection = learn_selection(train)
    scaling = learn_scaling(select(train, selection))
    np.testing.assert_array_equal(
        one_hot_selection(table.values, selection, scaling),
        one_hot(select(table, selection), scaling),
    )

import numpy as np
import pandas as pd
import pytest

from fastcs.core.errors import InputError
from fastcs.data.schema import encode, learn_schema

MIXED = pd.DataFrame(
    {
        "amount": [1, 2, None],
        "town": ["b", None, "a"],
        "grade": pd.Categorical(["low", "high", "low"], ["low", "high"], ordered=True),
        "day": pd.to_datetime(["1970-01-02", None, "1970-01-01"]),
        "flag": [True, False, True],
    }
)


def test_each_kind_of_column_becomes_numbers():
    schema, values = learn_schema(MIXED)
    assert [column.kind for column in schema.columns] == [
        "number",
        "category",
        "ordered",
        "date",
        "category",
    ]
    expected = [[1, 1, 0, 86400, 1], [2, np.nan, 1, np.nan, 0], [np.nan, 0, 0, 0, 1]]
    np.testing.assert_array_equal(values, expected)
    np.testing.assert_array_equal(
        encode(MIXED.astype(object).iloc[::-1, ::-1], schema), expected[::-1]
    )


def test_a_later_table_is_read_with_the_learned_types():
    with pytest.raises(InputError, match="'amount' must hold numbers"):
        encode(MIXED.assign(amount="many"), learn_schema(MIXED)[0])


@pytest.mark.parametrize(("cells", "is_shared"), [([1, 0, np.nan], True), ([7, 3, np.nan], False)])
def test_an_array_is_copied_only_if_its_categories_need_new_codes(cells, is_shared):
    X = np.column_stack([cells * 10, [0.5, 0.25, 4] * 10])
    schema, values = learn_schema(X, categorical_features=[0])
    for encoded in (values, encode(X, schema)):
        np.testing.assert_array_equal(encoded, [[1, 0.5], [0, 0.25], [np.nan, 4]] * 10)
        assert np.shares_memory(encoded, X) == is_shared


@pytest.mark.parametrize("as_table", [np.asarray, lambda X: pd.DataFrame(X, copy=False)])
def test_columns_of_numbers_are_not_copied(as_table):
    X = np.column_stack([[7, 3, np.nan] * 10, [0.5, 0.25, 4] * 10])
    schema, values = learn_schema(as_table(X), categorical_features=[0])
    for encoded in (values, encode(as_table(X), schema)):
        np.testing.assert_array_equal(encoded, [[1, 0.5], [0, 0.25], [np.nan, 4]] * 10)
        assert np.shares_memory(encoded.T[1], X)


@pytest.mark.filterwarnings("ignore:Most values of column")
@pytest.mark.parametrize("names", [list(MIXED), ["amount"], ["amount", "town"]])
@pytest.mark.parametrize(
    "types",
    [
        {},
        {"amount": "Float64", "town": "category", "grade": object, "flag": "boolean"},
        {"amount": "float32", "town": "string", "grade": "str", "flag": int},
        dict.fromkeys(MIXED, object),
    ],
)
def test_a_few_rows_are_read_as_they_are_among_many(names, types):
    schema, _ = learn_schema(MIXED[names])
    odd = MIXED.assign(amount=[np.inf, 0.1, -np.inf], town=["new", "a", np.nan])
    rows = pd.concat([MIXED, odd] * 4).astype(types)[names]
    expected = np.asarray(encode(rows, schema))
    for part in (slice(0, 6), *(slice(i, i + 1) for i in range(6))):
        np.testing.assert_array_equal(encode(rows[part], schema), expected[part])
        np.testing.assert_array_equal(encode(rows[part][names[::-1]], schema), expected[part])
        if types.get("amount") is object:
            np.testing.assert_array_equal(encode(rows[part].to_numpy(), schema), expected[part])

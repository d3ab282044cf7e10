import random
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from fastcs.core.errors import InputError
from fastcs.core.formula_values import formula_values
from fastcs.core.formulas import parse_formula

X = pd.DataFrame({"a": [1, 4, 9], "b": [2.0, 0.5, 3.0], "my col`": [1, 2, 3], "µ": [7, 8, 9]})
a, b = X["a"].to_numpy(float), X["b"].to_numpy()


def values(text, table=X):
    return formula_values([parse_formula(text)], table)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" 0.75 * a +\n 5", 0.75 * a + 5),
        ("a / 2 - -b", a / 2 + b),
        ("-a ** 2 + a ** -1", -(a**2) + 1 / a),
        ("max(2, a, b) + min(a, b)", [3, 4.5, 12]),
        ("abs(1 - a) * log(a) + exp(b) / sqrt(a)", (a - 1) * np.log(a) + np.exp(b) / a**0.5),
        ("where(a > 1, 1 / (a - 1), 7)", [7, 1 / 3, 1 / 8]),
        ("(1 < a <= 4) + (a == 9) + (b != 2)", [0, 2, 2]),
        ("max(0, log(a - 1))", [0, np.log(3), np.log(8)]),
        ("`my col``` * µ + `a`", [8, 20, 36]),
    ],
)
def test_a_formula_is_worked_out_in_doubles(text, expected):
    np.testing.assert_allclose(values(text), expected, rtol=1e-15)


@pytest.mark.parametrize(
    "text",
    [
        *(
            "__import__('os').getcwd()",
            "a.real",
            "a[0]",
            "lambda: 1",
            "print(a)",
            "(b := 1)",
            "a; b",
        ),
        *("a if b else 1", "a and b", "not a", "a in b", "a // 2", "a ^ 2", "5% * a", "0,75 * a"),
        *("max(a)", "abs(a, b)", "max(a, b, key=a)", "max(*a, b)", "where(a, b)", "1j * a", "None"),
        *("", "a +", "a # b", "`a", "a\0", "\ud800", "-" * 1900 + "a", "(" * 900 + "a" + ")" * 900),
        *("a + " * 100_000 + "a", "0 < (" * 20 + "a" + ") < 1" * 20),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="is no number or formula") as caught:
        parse_formula(text)
    assert len(str(caught.value)) < 600


def test_huge_powers_take_no_time():
    assert parse_formula("9 ** 9 ** 9 ** 9").term == np.inf
    assert parse_formula("9" * 1000).term == np.inf


@pytest.mark.filterwarnings("ignore::SyntaxWarning", "ignore::DeprecationWarning")
def test_random_text_gives_a_value_or_a_clear_error():
    pieces = [*"ab()(),+-*/<>=!`.1 0_é[]'", "**", "min(", "where(", "log(", "1e9", " if ", "a", "b"]
    draw, n_read = random.Random(0), 0
    for _ in range(5_000):
        text = "".join(draw.choices(pieces, k=draw.randint(1, 8)))
        try:
            found = values(text)
        except InputError:
            continue
        n_read += 1
        assert np.isfinite(found).all()
        if re.fullmatch(r"[ab\d+\-*/(). ]+", text) and "**" not in text:
            with np.errstate(all="ignore"):
                np.testing.assert_allclose(found, eval(text.strip(), {"a": a, "b": b}))
    assert n_read > 100


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.table, pd.DataFrame.convert_dtypes])
def test_any_library_s_table(convert):
    assert values("a / 2 + b", convert(X)).tolist() == (a / 2 + b).tolist()
    with pytest.raises(InputError, match="missing at row 1, where 'b' is missing"):
        values("b", convert(X.assign(b=[1.0, None, None])))


@pytest.mark.parametrize("dtype", [object, "category", "Int64", np.uint8, ">i4"])
def test_any_type_of_number(dtype):
    assert values("0 - a", X[["a"]].astype(dtype)).tolist() == [-1, -4, -9]


@pytest.mark.parametrize(
    ("text", "table", "message"),
    [
        ("2 * amont", X.assign(amount=1), "'2 * amont' reads the column 'amont'.*mean 'amount'"),
        ("2 * t", X.assign(t=[1, None, "x"]), "'2 * t' reads the column 't'.*text at row 2: 'x'"),
        ("d", X.assign(d=pd.Timestamp(0)), "'d'.*no number at row 0"),
        ("1 / (a - 4)", X, "is infinite at row 1, where 'a' is 4"),
        ("sqrt(4 - a)", X.set_axis(list("xyz")), r"missing at row 2 \(index 'z'\)"),
        ("where(n > 1, 1, 2)", X.assign(n=np.nan), "missing at row 0, where 'n'.* 3 have none"),
        ("max(1, n)", X.assign(n=np.nan).rename_axis("line"), "missing at line 0"),
        ("a", X.to_numpy(), "no column names.*Pipeline.*set_output"),
        ("a", None, "X="),
        ("a", X[["a", "a"]], "more than one column"),
    ],
)
def test_an_error_names_formula_column_and_row(text, table, message):
    with pytest.raises(InputError, match=message.replace(" * ", r" \* ")):
        values(text, table)

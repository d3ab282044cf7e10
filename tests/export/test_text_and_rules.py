import re

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

from fastcs import CostTreeClassifier
from fastcs.core.errors import InputError
from fastcs.export import rules as rules_module
from tests.export.samples import (
    AWKWARD_COLUMN,
    AWKWARD_LABELS,
    AWKWARD_LEVELS,
    awkward_table,
    chain_tree,
    mixed_table,
)

pytestmark = pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning")


def meets(conditions, X):
    """The rows that meet a rule, as pandas reads its text."""
    query = re.sub(r"\{(.*?)\}", r"[\1]", conditions).replace(" = ", " == ")
    query = re.sub(r"\d{4}-\d\d-\d\d", r"'\g<0>'", query)
    return X.eval(query, engine="python").to_numpy(bool)


def test_text_and_rules_of_a_small_tree():
    X = pd.DataFrame({"age": np.repeat([20, 30.5, 40], [10, 20, 10])})
    model = CostTreeClassifier({"bad": 2}).fit(X, np.repeat(["bad", "good", "bad"], [10, 20, 10]))
    assert model.to_text().splitlines() == [
        "age <= 20: bad (10 rows, 100% right)",
        "age > 20",
        "|   age <= 30.5: good (20 rows, 100% right)",
        "|   age > 30.5: bad (10 rows, 100% right)",
    ]
    assert model.to_rules().to_dict("list") == {
        "conditions": ["age <= 20", "age > 20 and age <= 30.5", "age > 30.5"],
        "decision": ["bad", "good", "bad"],
        "rows_covered": pytest.approx([10, 20, 10]),
        "expected_cost": pytest.approx([0.5 / 11, 2 * 0.5 / 21, 0.5 / 11]),
    }


@pytest.mark.parametrize("method", ["c5", "instance_weight", "threshold", "none"])
@pytest.mark.parametrize(("n_classes", "subsets"), [(2, False), (3, True)])
def test_each_complete_row_meets_one_rule_which_answers_as_predict_does(method, n_classes, subsets):
    X, y = mixed_table(250, 3, n_classes, missing=0)
    model = CostTreeClassifier({"a": 3}, cost_method=method, subsets=subsets).fit(X, y)
    new, _ = mixed_table(300, 4, missing=0)
    new.loc[::5, "purpose"] = "unused"
    rows, rules = pd.concat([X, new], ignore_index=True), model.to_rules()
    met = np.array([meets(conditions, rows) for conditions in rules["conditions"]])
    assert (met.sum(axis=0) == 1).all()
    own = rules.iloc[met.argmax(axis=0)]
    decisions = model.predict(rows)
    assert own["decision"].tolist() == decisions.tolist()
    costs = model.predict_proba(rows) @ model.cost_matrix_
    wanted = costs[np.arange(len(rows)), np.searchsorted(model.classes_, decisions)]
    np.testing.assert_allclose(own["expected_cost"], wanted)
    np.testing.assert_allclose(rules["rows_covered"], met[:, : len(X)].sum(axis=1), rtol=1e-6)
    assert (rules["rows_covered"] > 0).sum() == model.n_leaves_


def test_a_single_leaf():
    model = CostTreeClassifier({1: 5}).fit(np.zeros((100, 1)), [0] * 70 + [1] * 30)
    assert model.to_text() == "every row: 1 (100 rows, 30% right)"
    assert model.to_rules().iloc[0].tolist() == ["every row", 1, 100, pytest.approx(0.7)]


def test_punctuation_survives():
    model = CostTreeClassifier().fit(*awkward_table())
    rules, text = model.to_rules(), model.to_text()
    assert sorted(rules["decision"]) == AWKWARD_LABELS
    assert all(part in " ".join(rules["conditions"]) for part in [AWKWARD_COLUMN, *AWKWARD_LEVELS])
    assert len(text.splitlines()) == 2
    assert r"'two\nlines'" in text


def test_no_condition_is_a_formula_and_no_text_drives_a_terminal():
    X = pd.DataFrame({"=1+1": ["\x1b[2J", "b"] * 10})
    model = CostTreeClassifier().fit(X, ["\x1b[31m", "-"] * 10)
    assert model.to_rules()["conditions"].str.startswith("`=1+1` = ").all()
    assert "\x1b" not in model.to_text()


@pytest.mark.parametrize(
    ("pair", "written"),
    [
        ((20240100, 20240101), "20240100"),
        ((1e-9, 2e-9), "1e-09"),
        ((0.1 + 0.2, 0.31), "0.30000000000000004"),
        (pd.to_datetime(["2024-01-31", "2024-02-01"]), "2024-01-31"),
        (pd.to_datetime(["1960-01-31 12:00:00.25"]).append(pd.to_datetime(["2024"])), "00.250000"),
    ],
)
def test_thresholds_keep_their_digits(pair, written):
    model = CostTreeClassifier().fit(pd.DataFrame({"x": np.repeat(pair, 20)}), [0] * 20 + [1] * 20)
    assert model.to_rules()["conditions"][0].endswith(written)
    assert f"{written}: 0" in model.to_text()


def test_many_unused_categories_are_not_listed():
    X = pd.DataFrame({"x": pd.Categorical([0, 1] * 20, range(5_000))})
    rules = CostTreeClassifier().fit(X, ["a", "b"] * 20).to_rules()
    assert rules["conditions"].tolist() == ["x = 0", "x = 1", "x not in {0, 1}"]


def test_ten_thousand_levels_print_in_linear_size():
    model = chain_tree(10_000)
    text, rules = model.to_text(), model.to_rules()
    assert text.count(" right)") == len(rules) == 10_001
    assert max(map(len, text.splitlines())) < 100
    assert re.findall(r"see subtree (\d+)", text) == re.findall(r"Subtree (\d+)", text)
    assert rules["conditions"][9_999] == "x0 > 9998 and x0 <= 9999"


def test_rules_past_the_limit_are_refused(monkeypatch):
    monkeypatch.setattr(rules_module, "MAX_RULE_CHARACTERS", 10_000)
    with pytest.raises(InputError, match="limit of 10,000 characters"):
        chain_tree(100, 100).to_rules()


@pytest.mark.parametrize("method", ["to_text", "to_rules", "to_sql", "plot"])
def test_an_unfitted_tree_says_so(method):
    with pytest.raises(NotFittedError):
        getattr(CostTreeClassifier(), method)()

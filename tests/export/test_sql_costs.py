"""A database takes the decisions of ``decide`` under formulas and actions."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import fastcs
from fastcs.core.formulas import parse_formula
from fastcs.export.sql_formulas import term_sql
from tests.export.test_sql import on_duckdb, on_sqlite
from tests.learners.test_row_costs import COSTS, LEARNERS, NEW, REVIEW, X, y

pytestmark = [
    pytest.mark.filterwarnings("ignore::fastcs.SaturationWarning"),
    pytest.mark.parametrize("engine", [on_sqlite, on_duckdb]),
]
ROWS = NEW.assign(risk=NEW["risk"].mask(np.arange(len(NEW)) % 9 == 0)).reset_index(drop=True)
GRADES = np.array(["a", "b", "c"])[np.digitize(X["risk"] + (y == "bad"), [-0.5, 0.8])]
PROBLEMS = {
    "formulas": (y, COSTS, None),
    "an action": (y, REVIEW, ["review"]),
    "numbers": (y, {"bad": 5, ("bad", "ask"): 0.4, ("good", "ask"): 0.4}, ["ask"]),
    "three classes": (GRADES, {"a": "amount", "b": "sqrt(amount)", "c": 30}, None),
}


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize(
    "name", ["c5", "instance_weight", "threshold", "none", "boost", "noise_aware"]
)
def test_the_database_decides_alike(engine, name, problem, tmp_path):
    labels, costs, actions = PROBLEMS[problem]
    model = LEARNERS[name](costs=costs, actions=actions).fit(X, labels)
    fastcs.save(model, tmp_path / "m.fastcs")
    decided = model.decide(ROWS).tolist()
    assert len(set(decided)) > 1
    assert list(engine(fastcs.load(tmp_path / "m.fastcs").to_sql(), ROWS)) == decided


@pytest.mark.parametrize("name", ["c5", "boost"])
def test_a_row_without_a_cost_gets_no_decision(engine, name):
    rows = pd.DataFrame({"risk": 3.0, "amount": [np.nan, 100]})
    assert list(engine(LEARNERS[name](costs=COSTS).fit(X, y).to_sql(), rows)) == [None, "bad"]


def random_formula(random, depth):
    if not depth or random.random() < 0.15:
        return random.choice(["a", "`b; --'\"`", "2", "0.5", "0"])
    forms = ["({} + {})", "({} - {})", "{} * {}", "({} / {})", "({}) ** 2", "(-{})", "({} < {})"]
    forms += ["({} == {})", "min({}, {})", "max({}, {}, {})", "where({}, {}, {})", "abs({})"]
    forms += ["log({})", "sqrt({})", "exp(min({}, 9))"]
    return random.choice(forms).format(*(random_formula(random, depth - 1) for _ in range(3)))


def test_random_formulas_have_the_values_that_numpy_gives(engine):
    random = np.random.default_rng(0)
    values = [-2, 0, 1, 3.5, np.nan]
    rows = pd.DataFrame({"a": np.repeat(values, 5), "b; --'\"": np.tile(values, 5)})
    for depth in [3] * 40 + [5] * 20:
        formula = parse_formula(random_formula(random, depth))
        wanted = formula.evaluate({name: rows[name].to_numpy() for name in rows}) + np.zeros(25)
        found = np.array(engine(term_sql(formula.term), rows), float)
        assert_allclose(found, wanted, rtol=1e-12, err_msg=formula.text)


def nested(form, depth):
    formula = "a"
    for level in range(depth):
        formula = form.format(formula, level)
    return formula


@pytest.mark.parametrize(
    "form",
    [
        "where(a < {1}, {1} * a, {0})",
        "where(a < {1}, {0}, {1})",
        "where({0} > 1, a, {1})",
        "min({0}, a + {1})",
        "max(1, min({0} + 1, 9{1}))",
        "a / (1 + {0})",
        "log(2 + sqrt({0}))",
        "abs(1 - {0})",
    ],
)
def test_sql_grows_in_proportion_to_a_nested_formula(engine, form):
    shallow, deep = (parse_formula(nested(form, depth)) for depth in (8, 16))
    assert len(term_sql(deep.term)) < 300 * len(deep.text)
    assert len(term_sql(deep.term)) < 5 * len(term_sql(shallow.term))
    rows = pd.DataFrame({"a": [0, 0.5, 3, 11.5, 40, np.nan]})
    found = np.array(engine(term_sql(deep.term), rows), float)
    assert_allclose(found, deep.evaluate({"a": rows["a"].to_numpy()}), rtol=1e-12)


@pytest.mark.parametrize("name", ["c5", "boost"])
def test_a_model_with_a_deep_formula_decides_alike(engine, name):
    tiers = "amount"
    for level in range(12):
        tiers = f"where(amount < {10 * (12 - level)}, {level + 1}, min({tiers}, 9{level}) + 1)"
    model = LEARNERS[name](costs={"bad": tiers, "good": 4}).fit(X, y)
    assert list(engine(model.to_sql(), ROWS)) == model.decide(ROWS).tolist()


@pytest.mark.parametrize("name", ["c5", "boost"])
@pytest.mark.parametrize("column", ["risk", "amount"])
def test_a_table_that_lacks_a_column_gets_no_decision(engine, name, column):
    model = LEARNERS[name](costs=COSTS).fit(X, y)
    renamed = ROWS.rename(columns={column: "renamed"})
    if engine is on_duckdb:
        with pytest.raises(Exception, match="not found"):
            engine(model.to_sql(), renamed)
        return
    assert set(engine(model.to_sql(), renamed)) == {None}
    if column == "risk":
        assert set(engine(model.to_sql(probabilities=True), renamed)) == {None}


@pytest.mark.parametrize("column", ["type", "1"])
def test_a_cell_may_hold_the_name_of_its_column(engine, column):
    rows = pd.DataFrame({column: [column, "other"] * 20})
    model = fastcs.CostTreeClassifier().fit(rows, ["a", "b"] * 20)
    assert engine(model.to_sql(), rows) == ["a", "b"] * 20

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
    for _ in range(40):
        formula = parse_formula(random_formula(random, 3))
        wanted = formula.evaluate({name: rows[name].to_numpy() for name in rows}) + np.zeros(25)
        found = np.array(engine(term_sql(formula.term), rows), float)
        assert_allclose(found, wanted, rtol=1e-12, err_msg=formula.text)

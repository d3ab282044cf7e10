"""One class and one line of the registry make a learner: here a sum of trees, as a booster is."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import fastcs
from fastcs.cli.descriptions import description
from fastcs.export.sql_literals import exact
from fastcs.export.sql_trees import TreeSql, weighted_sum
from fastcs.kernels.common.model import ALL_CHILDREN, LEAF, Tree
from fastcs.learners.base import CostClassifier
from fastcs.learners.stored.fields import Record
from fastcs.registry import LEARNERS, kind_of, learner_class
from fastcs.study.definitions import learner_definition
from tests.export.test_sql import on_duckdb, on_sqlite
from tests.kernels.test_prediction import N_CODES, random_table, random_tree
from tests.plain.prediction import leaf_value


def two_sided_tree(rng):
    tree = random_tree(rng, 1)
    lacks_side = (tree.column != LEAF) & (tree.missing_child == ALL_CHILDREN)
    tree.missing_child[lacks_side] = tree.child_start[:-1][lacks_side]
    return tree


class TreeSum(CostClassifier):
    def __init__(self, costs=None, *, n_trees=3, categorical_features=None):
        self.costs = costs
        self.n_trees = n_trees
        self.categorical_features = categorical_features

    def _check_parameters(self):
        pass

    def _learn(self, table, labels, weights):
        rng = np.random.default_rng(0)
        self.trees_ = [two_sided_tree(rng) for _ in range(self.n_trees)]

    def _probabilities(self, table):
        sums = [sum(leaf_value(tree, row) for tree in self.trees_) for row in table.values]
        return softmax(np.c_[np.zeros(len(table)), sums], axis=1)

    def _describe(self):
        return f"a sum of {self.n_trees} trees"

    def _to_record(self):
        return Record(trees=[Record(tree._asdict()) for tree in self.trees_])

    def _from_record(self, fields):
        self.trees_ = [
            Tree(*(stored.value(name, np.ndarray) for name in Tree._fields))
            for stored in fields.records("trees", 100)
        ]


@pytest.fixture
def X():
    X = pd.DataFrame(random_table(np.random.default_rng(1)), columns=["code", "a", "b"])
    X["code"] = pd.Categorical(X["code"].replace(N_CODES, np.nan), range(N_CODES))
    return X


@pytest.fixture
def model(X, monkeypatch):
    monkeypatch.setitem(LEARNERS, "sum", f"{__name__}:TreeSum")
    return TreeSum(n_trees=12).fit(X, np.arange(len(X)) % 2)


def test_a_registered_learner_is_defined_saved_and_described(model, X, tmp_path):
    assert learner_definition(model) == {"kind": "sum", "n_trees": 12}
    assert min(tree.value.min() for tree in model.trees_) < 0
    fastcs.save(model, tmp_path / "sum.fastcs")
    loaded = fastcs.load(tmp_path / "sum.fastcs")
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert description(loaded)[0] == "A sum of 12 trees (TreeSum)"


@pytest.mark.parametrize("engine", [on_sqlite, on_duckdb])
@pytest.mark.parametrize("has_sides", [True, False])
def test_sql_gives_the_value_of_the_leaves_that_a_row_reaches(model, X, engine, has_sides):
    rng = np.random.default_rng(2)
    trees = model.trees_ if has_sides else [random_tree(rng, 1) for _ in range(12)]
    sql, rows = TreeSql(model.schema_, trees), model._encode(X).values
    table = X.assign(code=X["code"].astype(float))
    table.loc[table["code"].isna() & (table.index % 2 == 0), "code"] = 99  # unknown is missing
    for tree in trees:
        otherwise = []
        if not has_sides and tree.column[0] != LEAF:
            leaves, parts = sql.leaf_parts(tree)
            otherwise = [f"ELSE {weighted_sum(parts, tree.value[leaves, 0])}"]
        case = sql.case(tree, [exact(value) for value in tree.value[:, 0].tolist()], otherwise)
        wanted = [leaf_value(tree, row)[0] for row in rows]
        np.testing.assert_allclose(engine(case, table), wanted, atol=1e-12)


@pytest.mark.parametrize("kind", LEARNERS)
def test_every_kind_is_a_public_class(kind):
    learner = learner_class(kind)
    assert getattr(fastcs, learner.__name__) is learner
    assert kind_of(learner()) == kind


def test_help_lists_the_kinds_without_loading_a_learner():
    command = [sys.executable, "-X", "importtime", "-m", "fastcs", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(kind in done.stdout for kind in LEARNERS)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "pandas", "sklearn"}

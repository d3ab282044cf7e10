"""Keep a learner's file and its predictions: python -m tests.persistence.keep_model KIND

The kind "formulas" is a tree with formulas and an action, kept with its expected costs. So is
"policy", a recalibrated one with cut-offs.
A kept file is never written again: it stands for the files that users hold.
"""

import sys
from pathlib import Path

import pandas as pd

import fastcs
from fastcs.persistence.container import VERSION
from fastcs.study.definitions import make_learner
from tests.export.samples import mixed_table

SMALL = {
    "tree": {"subsets": True, "cost_method": "instance_weight"},
    "lm": {"hidden": 2, "random_state": 0},
    "forest": {"n_estimators": 3, "min_cases": 8, "random_state": 0},
    "boost": {"learning_rate": 0.5, "max_leaves": 6, "random_state": 0},
    "noise_aware": {"random_state": 0},
    "metacost": {"n_estimators": 2, "random_state": 0},
    "costing": {"n_estimators": 2, "random_state": 0},
    "cost_weighted": {"random_state": 0},
    "reweighted": {"noise_rates": {"a": 0.1}, "random_state": 0},
    "adacost": {"n_estimators": 4, "random_state": 0},
}


def keep(kind):
    folder = Path(__file__).parent / f"version_{VERSION}"
    folder.mkdir(exist_ok=True)
    rows, _ = mixed_table(30, 1, missing=0.2)
    if not (folder / "rows.csv").exists():
        rows.to_csv(folder / "rows.csv", index=False, na_rep="?")
    if kind in ("formulas", "policy"):
        keep_formulas(folder, kind, rows.fillna({"amount": 0.0}))
        return
    model = make_learner(kind, {"costs": {"a": 3}, **SMALL[kind]}).fit(*mixed_table(150, 0, 3))
    if kind == "noise_aware":  # it has no parameter that keeps the file small
        del model.learner_.forest.trees_[2:], model.learner_.pruned[2:]
    if kind == "tree":  # as the command fit leaves it
        model.file_format_ = {"kind": "comma-separated", "decimal": ".", "missing": ["-999"]}
    answers = pd.DataFrame(model.predict_proba(rows), columns=model.classes_)
    answers.assign(prediction=model.predict(rows)).to_csv(
        folder / f"{kind}.csv", index=False, mode="x"
    )
    fastcs.save(model, folder / f"{kind}.fastcs")


def keep_formulas(folder, kind, rows):
    costs = {"a": "2 + abs(amount)", ("a", "review"): 0.4, ("b", "review"): "max(0.2, amount / 4)"}
    X, y = mixed_table(150, 0)
    X, model = X.fillna({"amount": 0.0}), fastcs.CostTreeClassifier(costs, actions=["review"])
    if kind == "policy":
        learner = make_learner("boost", SMALL["boost"])
        policy = fastcs.Policy(learner, costs, actions=["review"], capacity={"review": 0.1})
        model = policy.fit(X[:90], y[:90]).recalibrate(X[90:], y[90:]).with_cutoffs(X)
    else:
        model.fit(X, y)
    answers = model.expected_costs(rows).assign(decision=model.decide(rows))
    answers.to_csv(folder / f"{kind}.csv", index=False, mode="x")
    fastcs.save(model, folder / f"{kind}.fastcs")


if __name__ == "__main__":
    for kind in sys.argv[1:]:
        keep(kind)

"""Keep a learner's file and its predictions: python -m tests.persistence.keep_model KIND

A kept file is never written again: it stands for the files that users hold.
"""

import sys
from pathlib import Path

import pandas as pd

import fastcs
from fastcs.persistence.container import VERSION
from fastcs.study.design.learner_definitions import make_learner
from tests.export.samples import mixed_table

SMALL = {
    "tree": {"subsets": True, "cost_method": "instance_weight"},
    "lm": {"hidden": 2, "random_state": 0},
    "forest": {"n_estimators": 3, "min_cases": 8, "random_state": 0},
    "boost": {"learning_rate": 0.5, "max_leaves": 6, "random_state": 0},
    "noise_aware": {"random_state": 0},
    "metacost": {"n_estimators": 2, "random_state": 0},
    "costing": {"n_estimators": 2, "random_state": 0},
}


def keep(kind):
    folder = Path(__file__).parent / f"version_{VERSION}"
    folder.mkdir(exist_ok=True)
    rows, _ = mixed_table(30, 1, missing=0.2)
    if not (folder / "rows.csv").exists():
        rows.to_csv(folder / "rows.csv", index=False, na_rep="?")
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


if __name__ == "__main__":
    for kind in sys.argv[1:]:
        keep(kind)

"""The made-up rows, models and study whose stored forms are kept in this folder.

``python tests/released/cases.py FOLDER`` writes them with the fastcs that Python imports. Name the
folder after the release's commit, and add that name to ``STUDIES``. A kept folder is never written
again: it stands for the files that users hold.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB

import fastcs
from fastcs import (
    CostBoostClassifier,
    CostForestClassifier,
    CostingClassifier,
    CostTreeClassifier,
    LMClassifier,
    MetaCostClassifier,
    NoiseAwareClassifier,
)

COSTS = {"a": 3}
FORMULAS = {"a": "2 + abs(fee)", ("a", "review"): 0.4, ("b", "review"): "max(0.2, fee / 4)"}


def table(n_rows, seed, n_classes=2):
    """Frozen with the files, so it shares no code with other tests' samples."""
    random = np.random.RandomState(seed)
    amount, days = random.normal(size=n_rows).round(3), random.randint(0, 60, n_rows)
    purpose, is_new = random.randint(0, 4, n_rows), random.rand(n_rows) < 0.5
    score = amount + purpose % 2 + is_new + days / 30 + random.normal(0, 0.4, n_rows)
    labels = np.searchsorted(np.quantile(score, np.arange(1, n_classes) / n_classes), score)
    X = pd.DataFrame(
        {
            "amount": amount,
            "purpose": pd.Categorical.from_codes(purpose, ["car", "tv", "it's", "shed"]),
            "is_new": pd.array(is_new, dtype="boolean"),
            "opened": pd.Timestamp("2024-01-01") + pd.to_timedelta(days, unit="D"),
        }
    )
    return X.mask(random.rand(*X.shape) < 0.1), np.array(["a", "b", "c"])[labels]


def with_fee(X):
    """Add the column that the formulas read, which may not have missing values."""
    return X.assign(fee=X["amount"].fillna(0.0))


def new_rows(name):
    """The rows on which the answers of the model of this name are kept."""
    X, _ = table(30, 1)
    return with_fee(X) if name == "formulas" else X


def models():
    """Return each model by name, with the number of classes that it is trained on."""
    forest = CostForestClassifier(COSTS, n_estimators=3, min_cases=4, random_state=0)
    return {
        "tree": (CostTreeClassifier(COSTS), 2),
        "forest": (forest, 3),
        "boost": (CostBoostClassifier(COSTS, learning_rate=0.5, max_leaves=6, random_state=0), 3),
        "lm": (LMClassifier(COSTS, hidden=2, random_state=0), 2),
        "lm_paper": (LMClassifier.paper("LMRC", COSTS, hidden=2, random_state=0), 2),
        "noise_aware": (NoiseAwareClassifier(costs=COSTS, random_state=0), 2),
        "noise_aware_tree": (
            NoiseAwareClassifier(CostTreeClassifier(), costs=COSTS, random_state=0),
            3,
        ),
        "metacost": (MetaCostClassifier(costs=COSTS, n_estimators=3, random_state=0), 3),
        "costing": (CostingClassifier(costs=COSTS, n_estimators=3, random_state=0), 2),
        "formulas": (CostTreeClassifier(FORMULAS, actions=["review"]), 2),
    }


def answers(model, rows):
    """Return the probabilities, prediction, decision and expected costs of each row."""
    probabilities = pd.DataFrame(model.predict_proba(rows), columns=model.classes_)
    decided = probabilities.assign(prediction=model.predict(rows), decision=model.decide(rows))
    return decided.join(model.expected_costs(rows).add_prefix("cost_"))


def plain_study():
    X, y = table(90, 2)
    return fastcs.Study(
        {"mixed": (X, y), "numbers": (X[["amount"]].fillna(0), y)},
        {"tree": CostTreeClassifier(), "bayes": GaussianNB()},
        noise=["trc", "prc"],
        noise_levels=[0, 0.2],
        cost_ratios=[5],
        cleaning=["none", "oracle"],
        folds=2,
        repeats=2,
    )


def study_with_predictions():
    return fastcs.Study(
        {"mixed": table(60, 3)},
        {"tree": CostTreeClassifier(), "bayes": GaussianNB()},
        noise_levels=[0, 0.2],
        cost_ratios=[5],
        cleaning=["none", "majority"],
        metrics=["roc_auc", "f1", "balanced_accuracy", "savings"],
        keep_predictions=True,
        folds=2,
        repeats=2,
    )


STUDIES = {"c67f3ef": plain_study, "0035ff7": study_with_predictions}


def write(folder):
    folder.mkdir()
    for name, (model, n_classes) in models().items():
        X, y = table(60 if name == "noise_aware" else 150, 0, n_classes)
        model.fit(with_fee(X) if name == "formulas" else X, y)
        fastcs.save(model, folder / f"{name}.fastcs")
        answers(model, new_rows(name)).to_csv(folder / f"{name}.csv", index=False)
    results = STUDIES[folder.name]().run(out=folder / "study")
    results.folds.to_csv(folder / "study-folds.csv", index=False)
    results.summary().to_csv(folder / "study-summary.csv", index=False)
    results.predictions.to_csv(folder / "study-predictions.csv", index=False)


if __name__ == "__main__":
    write(Path(sys.argv[1]))

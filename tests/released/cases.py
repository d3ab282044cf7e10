"""The made-up rows, models and study whose stored forms are kept in this folder.

``python -m tests.released.cases FOLDER`` writes them with the fastcs that Python imports. A kept
folder is never written again: it stands for the files that users hold.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.naive_bayes import GaussianNB

import fastcs
from fastcs import CostForestClassifier, CostTreeClassifier, LMClassifier, NoiseAwareClassifier

COSTS = {"a": 3}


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


def new_rows():
    return table(30, 1)[0]


def models():
    """Each with its number of classes."""
    forest = CostForestClassifier(COSTS, n_estimators=3, min_cases=4, random_state=0)
    return {
        "tree": (CostTreeClassifier(COSTS), 2),
        "forest": (forest, 3),
        "lm": (LMClassifier(COSTS, hidden=2, random_state=0), 2),
        "lm_paper": (LMClassifier.paper("LMRC", COSTS, hidden=2, random_state=0), 2),
        "noise_aware": (NoiseAwareClassifier(costs=COSTS, random_state=0), 2),
        "noise_aware_tree": (
            NoiseAwareClassifier(CostTreeClassifier(), costs=COSTS, random_state=0),
            3,
        ),
    }


def study():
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


def write(folder):
    folder.mkdir()
    for name, (model, n_classes) in models().items():
        model.fit(*table(60 if name == "noise_aware" else 150, 0, n_classes))
        fastcs.save(model, folder / f"{name}.fastcs")
        answers = pd.DataFrame(model.predict_proba(new_rows()), columns=model.classes_)
        answers["prediction"] = model.predict(new_rows())
        answers.to_csv(folder / f"{name}.csv", index=False)
    results = study().run(out=folder / "study")
    results.folds.to_csv(folder / "study-folds.csv", index=False)
    results.summary().to_csv(folder / "study-summary.csv", index=False)


if __name__ == "__main__":
    write(Path(sys.argv[1]))

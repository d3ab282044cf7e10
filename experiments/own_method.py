"""A new filter and a new noise model against the baselines, on eight data sets.

python experiments/own_method.py runs/own-method
"""

import sys
from pathlib import Path

import numpy as np

import fastcs

DATASETS = ["credit", "german", "hypothyroid", "segment", "sick", "spambase", "vote", "wdbc"]
METHODS = ["tree", "tree + doubt", "tree + consensus", "metacost", "costing"]


def careless_shift(X, y, level, rng):
    """All wrong labels come from one run of rows, half of which get another class."""
    labels, classes = y.to_numpy(copy=True), np.unique(y)
    shift = (rng.integers(len(y)) + np.arange(round(2 * level * len(y)))) % len(y)
    wrong = shift[rng.random(len(y))[shift] < 0.5]
    steps = rng.integers(1, len(classes), len(y))[wrong]
    labels[wrong] = classes[(classes.searchsorted(labels[wrong]) + steps) % len(classes)]
    return labels


def doubt(X, y, costs, rng):
    """Drop a row if a forest that never saw it finds its label half as likely as another."""
    forest = fastcs.CostForestClassifier(random_state=int(rng.integers(2**31))).fit(X, y)
    own = forest.oob_proba_[np.arange(len(y)), forest.classes_.searchsorted(y)]
    return own >= forest.oob_proba_.max(axis=1) / 2


def main(out="runs/own-method", datasets=DATASETS, repeats=2):
    study = fastcs.Study(
        datasets,
        {
            "tree": fastcs.CostTreeClassifier(),
            "metacost": fastcs.MetaCostClassifier(n_estimators=10),
            "costing": fastcs.CostingClassifier(),
        },
        noise={"shift": careless_shift},
        noise_levels=[0.2],
        cost_ratios=[5],
        cleaning={"none": "none", "consensus": "consensus", "doubt": doubt},
        metrics=["savings", "roc_auc"],
        repeats=repeats,
    )
    results = study.run(out=out).select(method=METHODS)
    verdict = {"metric": "savings", "baseline": "tree + doubt"}
    Path(out, "table.tex").write_text(results.to_latex("benchmark", **verdict), "utf-8")
    ranks = results.rank(**verdict)
    ranks.plot().savefig(Path(out, "ranks.pdf"))
    print(ranks)


if __name__ == "__main__":
    main(*sys.argv[1:2])

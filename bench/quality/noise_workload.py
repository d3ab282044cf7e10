"""The grid of the label-noise benchmarks, and cost as a share of the oracle-cleansed tree's."""

import argparse

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

import fastcs

DEVELOPMENT = ["credit", "wdbc", "sick"]
CONFIRMATION = [
    "german",
    "adult",
    "spambase",
    "vote",
    "hypothyroid",
    "segment",
    "soybean",
    "letter",
]
CELL = ["dataset", "noise", "noise_level", "cost_ratio"]
LEVELS = [0.1, 0.2, 0.3]
RATIOS = [2, 5, 10]


def parser(description, repeats):
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--repeats", type=int, default=repeats, help="of 3-fold cross-validation")
    options.add_argument("--datasets", nargs="+", default=DEVELOPMENT)
    options.add_argument("--rows", type=int, default=4_000, help="a larger set is sampled")
    options.add_argument("--levels", nargs="+", type=float, default=LEVELS)
    options.add_argument("--seed", type=int, default=0)
    options.add_argument("--jobs", type=int, default=1)
    return options


def load(options):
    datasets = {}
    for name in options.datasets:
        X, y = fastcs.load_dataset(name)
        if len(X) > options.rows:
            print(f"{name}: a sample of {options.rows:,} of its {len(X):,} rows")
            X, _, y, _ = train_test_split(X, y, train_size=options.rows, stratify=y, random_state=0)
        datasets[name] = X, y
    return datasets


def run(datasets, learners, options, cleaning="none"):
    """One row per cell. Studies with one seed share their folds and flips, so they are paired."""
    summaries = []
    # Without noise the two models are the same, so one of them is run.
    for noise, levels in (("trc", [0, *options.levels]), ("prc", options.levels)):
        study = fastcs.Study(
            datasets,
            learners,
            noise=noise,
            noise_levels=levels,
            cost_ratios=RATIOS,
            cleaning=cleaning,
            group_copies=False,  # as Zhu et al. split
            repeats=options.repeats,
            seed=options.seed,
        )
        results = study.run(n_jobs=options.jobs, progress=False)
        if len(errors := results.folds["error"].dropna()):
            raise SystemExit(f"{len(errors)} fits failed. The first: {errors.iloc[0]}")
        summaries.append(results.summary())
    return pd.concat(summaries, ignore_index=True)


def against_the_oracle(cells, datasets, options):
    """Adds ``share``: the cell's mean cost ÷ that of the tree without the flipped rows."""
    oracle = run(datasets, {"tree": fastcs.CostTreeClassifier()}, options, "oracle")
    cells = cells.join(oracle.set_index(CELL)["cost"].rename("oracle_cost"), on=CELL)
    suffix = (" + " + cells["cleaning"].astype(str)).replace(" + none", "")
    return cells.assign(
        share=cells["cost"] / cells["oracle_cost"],
        method=cells["learner"].astype(str) + suffix,
        labels=np.where(cells["noise_level"] > 0, "noisy", "clean"),
    )


def print_shares(cells):
    def table(columns):
        logs = cells.assign(share=np.log(cells["share"]))
        return np.exp(logs.pivot_table("share", "method", columns, sort=False, observed=True))

    print("\nCost ÷ the oracle-cleansed tree's: geometric means, and the worst cell")
    worst = cells.loc[cells.groupby("method")["share"].idxmax()].set_index("method")
    overall = table("labels").assign(worst=worst["share"]).join(worst[CELL])
    print(overall.to_string(float_format="{:.3f}".format))
    print(table(["dataset", "labels"]).T.to_string(float_format="{:.2f}".format))

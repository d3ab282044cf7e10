"""The table of a study's fits: its columns, and its summary with one row per cell."""

import numpy as np
import pandas as pd

from fastcs.study.description import Description
from fastcs.study.fits import NOISE_FIGURES, SCORES

CELL_KEYS = ["dataset", "learner", "noise", "noise_level", "costs", "cost_ratio", "cleaning"]
FIGURES = [*SCORES, *NOISE_FIGURES]


def cell_keys(table: pd.DataFrame) -> list[str]:
    """Only a study with ``train_sizes`` has that key."""
    return [*CELL_KEYS, "train_size"] if "train_size" in table else CELL_KEYS


def summarise(folds: pd.DataFrame, description: Description) -> pd.DataFrame:
    """``Results.summary``, which describes the columns."""
    cells = folds.groupby(cell_keys(folds), sort=False, dropna=False)
    cell = cells.ngroup().to_numpy()
    summary = cells[[*FIGURES, *description.metrics]].mean().reset_index()
    scores = [*SCORES, *description.metrics]
    repeats = folds[scores].groupby([cell, folds["repeat"].to_numpy()]).mean()
    for name, errors in repeats.groupby(level=0).sem().items():
        summary.insert(summary.columns.get_loc(name) + 1, f"{name}_se", errors.to_numpy())
    n_fits, n_failed = cells["cost"].count().to_numpy(), cells["error"].count().to_numpy()
    costs = [
        description.datasets[dataset].costs[name]
        for dataset, name in zip(summary["dataset"], summary["costs"], strict=True)
    ]
    return summary.assign(
        saturated=(n_fits > 0) & (2 * cells["saturated"].sum().to_numpy() >= n_fits),
        saturation_cost=np.array([entry.saturation_cost for entry in costs], dtype=float),
        bayes_cost=np.array([entry.bayes_cost for entry in costs], dtype=float),
        n_fits=n_fits,
        n_failed=n_failed,
        error=cells["error"].first().array,
    )

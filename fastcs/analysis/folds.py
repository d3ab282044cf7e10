"""The table of a study's fits: its columns, and its summary with one row per cell."""

from typing import Any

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
    scores, weights = [*SCORES, *description.metrics], _fold_weights(folds, description)
    if weights is not None:
        summary[scores] = _means(folds[scores], weights, [cell]).to_numpy()
    repeats = _means(folds[scores], weights, [cell, folds["repeat"].to_numpy()]).groupby(level=0)
    # Repeats of fixed folds that all came out alike are one experiment, with no standard error.
    is_fixed = [description.datasets[name].has_fixed_folds for name in summary["dataset"]]
    is_once = np.array(is_fixed, bool) & (repeats.nunique() <= 1).all(axis=1).to_numpy()
    is_once &= repeats["cost"].count().to_numpy() == description.repeats
    for name, errors in repeats.sem().mask(pd.Series(is_once), axis=0).items():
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
        n_fits=np.where(is_once, n_fits // description.repeats, n_fits),
        n_failed=n_failed,
        error=cells["error"].first().array,
    )


def _fold_weights(folds: pd.DataFrame, description: Description) -> pd.Series | None:
    """A period counts by its rows. None if no data set has folds by time."""
    rows = {
        name: data.period_rows for name, data in description.datasets.items() if data.period_rows
    }
    if not rows:
        return None
    keys = zip(folds["dataset"], folds["fold"], strict=True)
    return pd.Series([rows[name][fold] if name in rows else 1 for name, fold in keys], folds.index)


def _means(figures: pd.DataFrame, weights: pd.Series | None, keys: list[Any]) -> pd.DataFrame:
    if weights is None:
        return figures.groupby(keys).mean()
    totals = figures.mul(weights, axis=0).groupby(keys).sum()
    return totals / figures.notna().mul(weights, axis=0).groupby(keys).sum()

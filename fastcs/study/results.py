"""The results of a study: one row per fit, and their summary with one row per cell."""

import numpy as np
import pandas as pd

from fastcs.study.description import Description

CELL_KEYS = ["dataset", "learner", "noise", "noise_level", "costs", "cost_ratio", "cleaning"]
FIT_KEYS = [*CELL_KEYS, "repeat", "fold"]
SCORES = ["cost", "accuracy", "false_alarm_rate", "miss_rate"]
FIGURES = [*SCORES, "actual_noise", "filter_precision", "filter_recall"]
FOLD_COLUMNS = [*FIT_KEYS, *FIGURES, "saturated", "fit_seconds", "error"]


class Results:
    """What ``Study.run`` and ``load_results`` return.

    Attributes
    ----------
    folds : DataFrame
        One row per fit, in the order of the grid. ``cost_ratio`` is NaN for a named cost matrix.
        ``saturated`` says that the fit gave every test row the same class. A fit that raised has
        its message in ``error``, which is missing otherwise, and NaN for its scores. An unfinished
        study has fewer rows than ``description.n_fits``.
    description : Description
        The study's definition, each data set's classes and cost matrices, and library versions.
    """

    def __init__(self, folds: pd.DataFrame, description: Description) -> None:
        self.folds = folds
        self.description = description

    def summary(self) -> pd.DataFrame:
        """One row per cell of the grid, with the means over its fits.

        ``cost_se``, ``accuracy_se``, ``false_alarm_rate_se`` and ``miss_rate_se`` are the standard
        deviation of the repeats' means ÷ √repeats. ``saturated`` marks cells where at least half
        of the fits gave one constant answer. ``saturation_cost`` is the cost of the best such
        answer, and ``bayes_cost`` the least possible cost, where that is known. The means are over
        ``n_fits`` fits; ``n_failed`` more raised, the first of them with the message in ``error``.
        """
        folds = self.folds
        cells = folds.groupby(CELL_KEYS, sort=False, dropna=False)
        cell = cells.ngroup().to_numpy()
        summary = cells[FIGURES].mean().reset_index()
        repeats = folds[SCORES].groupby([cell, folds["repeat"].to_numpy()]).mean()
        for name, errors in repeats.groupby(level=0).sem().items():
            summary.insert(summary.columns.get_loc(name) + 1, f"{name}_se", errors.to_numpy())
        n_fits, n_failed = cells["cost"].count().to_numpy(), cells["error"].count().to_numpy()
        costs = [
            self.description.datasets[dataset].costs[name]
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

    def __repr__(self) -> str:
        failed = self.folds["error"].count()
        return (
            f"<Results: {len(self.folds):,} of {self.description.n_fits:,} fits"
            f"{f', {failed:,} failed' if failed else ''}; see .summary() and .folds>"
        )

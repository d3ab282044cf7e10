"""The figures of fits: a batch of them by column, and the table of all that have arrived."""

from ast import literal_eval
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.kernels.common.arrays import Floats
from fastcs.study.description import Description
from fastcs.study.grid import AXES, Grid, Mask

Fits = NDArray[np.intp]  # three rows, which hold each fit's cell, repeat and fold

SCORES = ["cost", "accuracy", "false_alarm_rate", "miss_rate"]
NOISE_FIGURES = ["actual_noise", "filter_precision", "filter_recall"]
FIGURES = [*SCORES, "saturated", "fit_seconds", *NOISE_FIGURES, "cleaning_seconds"]  # of every fit
TIMES = ["fit_seconds", "cleaning_seconds", "total_seconds"]
# No metric may be called so: these are columns of the tables, or of those that reports build.
TAKEN_NAMES = [
    *AXES,
    *FIGURES,
    *("cost_ratio", "repeat", "fold", "error", "saturation_cost", "bayes_cost"),
    *("n_fits", "n_failed", "method", "condition", "total_seconds", "best_params"),
]


class Batch(NamedTuple):
    """The results of some fits, which travel from a worker, and are stored, in one piece."""

    fits: Fits
    figures: dict[str, Floats]  # the FIGURES and the metrics, by name
    errors: dict[int, str]  # by the position of the fit that failed
    predictions: Sequence[bytes] = ()  # where they are kept, one entry for each fit
    parameters: dict[int, str] | None = None  # what searches chose, like the errors

    def take(self, positions: NDArray[np.intp]) -> "Batch":
        places = positions.tolist() if self.errors or self.predictions or self.parameters else []
        return Batch(
            self.fits[:, positions],
            {name: values[positions] for name, values in self.figures.items()},
            _taken(self.errors, places),
            [self.predictions[old] for old in places] if self.predictions else (),
            self.parameters and _taken(self.parameters, places),
        )

    def succeeded(self) -> Mask:
        succeeded = np.ones(self.fits.shape[1], bool)
        succeeded[list(self.errors)] = False
        return succeeded


def _taken(texts: dict[int, str], places: list[int]) -> dict[int, str]:
    return {new: texts[old] for new, old in enumerate(places) if old in texts}


def failed_batch(fits: Fits, error: str) -> Batch:
    n_fits = fits.shape[1]
    figures = dict.fromkeys(FIGURES, np.full(n_fits, np.nan))
    return Batch(fits, figures, dict.fromkeys(range(n_fits), error))


class FitTable:
    """A place for each fit of a study, in arrays, so that a fit takes about 100 bytes."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self.grid = Grid(description)
        shape, names = self.grid.shape, [*FIGURES, *description.metrics]
        self.figures = {name: np.full(shape, np.nan) for name in names}
        self.has_failed = np.zeros(shape, bool)
        self._errors = np.empty(shape, object)
        self._parameters: dict[tuple[int, ...], str] = {}
        self._has = {name: np.zeros(shape, bool) for name in ("cost", *description.metrics)}
        self._lacks_predictions = np.full(shape, "keep_predictions" in description.definition)

    def add(self, batch: Batch) -> None:
        """Of two results for one fit, the later counts. Predictions are noted, and not held."""
        at = tuple(batch.fits)
        for name in batch.figures.keys() & self.figures.keys():
            self.figures[name][at] = batch.figures[name]
            if name in self._has:
                self._has[name][at] = True
        if "cost" in batch.figures:
            self.has_failed[at] = ~batch.succeeded()
            self._errors[tuple(batch.fits[:, list(batch.errors)])] = list(batch.errors.values())
        for position, chosen in (batch.parameters or {}).items():
            self._parameters[tuple(batch.fits[:, position].tolist())] = chosen
        if batch.predictions:
            self._lacks_predictions[at] &= ~np.fromiter(map(bool, batch.predictions), bool)

    def has(self, figure: str) -> Mask:
        """The fits that succeeded and have this figure, which is "cost" or a metric."""
        return self._has[figure] & self._has["cost"] & ~self.has_failed

    def wanted(self) -> Mask:
        """The fits that have not been tried, that failed, or that lack a metric or predictions."""
        is_whole = np.logical_and.reduce(list(self._has.values()))
        return ~is_whole | self.has_failed | self._lacks_predictions

    def to_frame(self) -> pd.DataFrame:
        """``Results.folds``."""
        arrived, description = self._has["cost"], self.description
        cell, repeat, fold = arrived.nonzero()
        keys = dict(zip(AXES, zip(*self.grid.cells, strict=True), strict=True))
        pairs = zip(keys["dataset"], keys["costs"], strict=True)
        ratios = [description.datasets[dataset].costs[name].ratio for dataset, name in pairs]
        columns: dict[str, Any] = {name: pd.Series(keys[name]).array.take(cell) for name in AXES}
        columns |= {"cost_ratio": np.array(ratios, float)[cell], "repeat": repeat, "fold": fold}
        columns |= {name: values[arrived] for name, values in self.figures.items()}
        failed = self.has_failed[arrived]
        for name in description.metrics:
            columns[name][failed] = np.nan
        columns["saturated"] = columns["saturated"] == 1
        errors = self._errors[arrived]
        errors[~failed] = None
        columns["error"] = pd.Series(errors, dtype="str").array
        sizes = ["train_size"] if "train_sizes" in description.definition else []
        extras = ["fit_seconds"]
        if description.has_filters:
            columns["total_seconds"] = columns["fit_seconds"] + columns["cleaning_seconds"]
            extras = [*TIMES]
        if self._parameters:
            fits = zip(cell.tolist(), repeat.tolist(), fold.tolist(), strict=True)
            columns["best_params"] = [literal_eval(self._parameters.get(f, "None")) for f in fits]
            extras.append("best_params")
        names = [
            *("dataset", "learner", "noise", "noise_level", "costs", "cost_ratio", "cleaning"),
            *(*sizes, "repeat", "fold", *SCORES, *NOISE_FIGURES, *description.metrics),
            *("saturated", *extras, "error"),
        ]
        return pd.DataFrame({name: columns[name] for name in names}, copy=False)

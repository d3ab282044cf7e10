"""The figures of fits as they arrive, in arrays, so that a fit takes under 100 bytes."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.study.design.description import Description
from fastcs.study.design.grid import AXES, Grid
from fastcs.study.results.folds import FOLD_COLUMNS, SCORES

MEASURES = (
    *SCORES,
    *("saturated", "fit_seconds", "actual_noise", "filter_precision", "filter_recall"),
)
ROW_FIELDS = ("cell", "repeat", "fold", *MEASURES, "error")

FitRow = tuple[Any, ...]  # the values of ROW_FIELDS


class FitBatch(NamedTuple):
    """Many rows, by column."""

    keys: NDArray[np.intp]  # cell, repeat and fold × rows
    measures: NDArray[np.float64]  # MEASURES × rows
    errors: NDArray[np.object_]

    @classmethod
    def of(cls, rows: list[FitRow]) -> Self:
        *numbers, errors = zip(*rows, strict=True)
        block = np.array(numbers, dtype=np.float64)
        return cls(block[:3].astype(np.intp), block[3:], np.array(errors, dtype=object))

    def where(self, kept: NDArray[np.bool_]) -> "FitBatch":
        return FitBatch(self.keys[:, kept], self.measures[:, kept], self.errors[kept])


class FitArrays:
    """A place for each fit of a study, as cells × repeats × folds."""

    def __init__(self, description: Description) -> None:
        self.description = description
        self.grid = Grid(description)
        self.shape = (self.grid.n_cells, description.repeats, description.folds)
        self._measures = np.empty((len(MEASURES), *self.shape))
        self._errors = np.empty(self.shape, dtype=object)
        self._has_arrived = np.zeros(self.shape, dtype=bool)

    def add(self, batch: FitBatch) -> None:
        """Of two rows for one fit, the later wins."""
        cell, repeat, fold = batch.keys
        self._measures[:, cell, repeat, fold] = batch.measures
        self._errors[cell, repeat, fold] = batch.errors
        self._has_arrived[cell, repeat, fold] = True

    def wanted(self) -> NDArray[np.bool_]:
        """The fits that have not been tried, or that failed."""
        return ~self._has_arrived | self._errors.astype(bool)

    def to_frame(self) -> pd.DataFrame:
        """``Results.folds``."""
        arrived = self._has_arrived
        cell, repeat, fold = arrived.nonzero()
        columns: dict[str, Any] = {"repeat": repeat, "fold": fold}
        places = dict(zip(AXES, np.unravel_index(cell, self.grid.shape), strict=True))
        for name, values in zip(AXES, self.grid.axes, strict=True):
            columns[name] = pd.Index(values).take(places[name]).array
        costs = next(iter(self.description.datasets.values())).costs.values()
        columns["cost_ratio"] = np.array([entry.ratio for entry in costs], float)[places["costs"]]
        for name, values in zip(MEASURES, self._measures, strict=True):
            columns[name] = values[arrived]
        columns["saturated"] = columns["saturated"] == 1
        columns["error"] = pd.Series(self._errors[arrived], dtype="str").array
        return pd.DataFrame({name: columns[name] for name in FOLD_COLUMNS}, copy=False)

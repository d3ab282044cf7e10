"""The figures of fits as they arrive, in arrays, so that a fit takes under 100 bytes."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.analysis.folds import FOLD_COLUMNS, SCORES
from fastcs.study.design.description import Description
from fastcs.study.design.grid import AXES, Grid

MEASURES = (
    *SCORES,
    *("saturated", "fit_seconds", "actual_noise", "filter_precision", "filter_recall"),
)
ROW_FIELDS = ("cell", "repeat", "fold", *MEASURES, "error")

METRICS, PREDICTIONS = "metrics", "predictions"  # the names of a fit's extras

FitRow = tuple[Any, ...]  # the values of ROW_FIELDS, and then Extras
Extras = tuple[tuple[str, bytes], ...]  # names and contents
Extra = tuple[int, int, int, str, bytes]  # with the fit's cell, repeat and fold


class FitBatch(NamedTuple):
    """Many rows, by column."""

    keys: NDArray[np.intp]  # cell, repeat and fold × rows
    measures: NDArray[np.float64]  # MEASURES × rows
    errors: NDArray[np.object_]
    extras: Sequence[Extra] = ()

    @classmethod
    def of(cls, rows: list[FitRow]) -> Self:
        *numbers, errors, more = zip(*rows, strict=True)
        block = np.array(numbers, dtype=np.float64)
        extras = [(*row[:3], *extra) for row in rows for extra in row[-1]] if any(more) else []
        return cls(block[:3].astype(np.intp), block[3:], np.array(errors, dtype=object), extras)

    @classmethod
    def of_extras(cls, extras: Sequence[Extra]) -> Self:
        no_keys, no_measures = np.empty((3, 0), np.intp), np.empty((len(MEASURES), 0))
        return cls(no_keys, no_measures, np.empty(0, object), extras)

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
        self._metrics = {name: np.full(self.shape, np.nan) for name in description.metrics}
        needed = [(METRICS, name) for name in description.metrics]
        needed += [(PREDICTIONS, "")] * ("keep_predictions" in description.definition)
        self._has_extra = {key: np.zeros(self.shape, dtype=bool) for key in needed}

    def add(self, batch: FitBatch) -> None:
        """Of two rows for one fit, the later wins."""
        cell, repeat, fold = batch.keys
        self._measures[:, cell, repeat, fold] = batch.measures
        self._errors[cell, repeat, fold] = batch.errors
        self._has_arrived[cell, repeat, fold] = True
        for extra in batch.extras:
            self.add_extra(extra)

    def add_extra(self, extra: Extra) -> None:
        """Of predictions, only the fact is held that they are stored."""
        fit, (name, content) = extra[:3], extra[3:]
        for key, value in json.loads(content).items() if name == METRICS else [("", None)]:
            if (name, key) in self._has_extra:
                self._has_extra[name, key][fit] = True
                if name == METRICS:
                    self._metrics[key][fit] = value

    def wanted(self) -> NDArray[np.bool_]:
        """The fits that have not been tried, that failed, or that lack a metric or predictions."""
        wanted = ~self._has_arrived | self._errors.astype(bool)
        for has_it in self._has_extra.values():
            wanted |= ~has_it
        return wanted

    def unfinished(self) -> NDArray[np.bool_]:
        """Those that are wanted for another reason than that they failed."""
        return self.wanted() & ~self._errors.astype(bool)

    def to_frame(self) -> pd.DataFrame:
        """``Results.folds``."""
        arrived = self._has_arrived
        cell, repeat, fold = arrived.nonzero()
        columns: dict[str, Any] = {"repeat": repeat, "fold": fold}
        columns |= {name: keys.array.take(cell) for name, keys in self._cells().items()}
        for name, values in zip(MEASURES, self._measures, strict=True):
            columns[name] = values[arrived]
        columns["saturated"] = columns["saturated"] == 1
        columns["error"] = pd.Series(self._errors[arrived], dtype="str").array
        names = list(FOLD_COLUMNS)
        if "train_sizes" in self.description.definition:
            names.insert(names.index("repeat"), "train_size")
        for name, values in self._metrics.items():
            columns[name] = np.where(self._errors[arrived].astype(bool), np.nan, values[arrived])
            names.insert(names.index("saturated"), name)
        return pd.DataFrame({name: columns[name] for name in names}, copy=False)

    def _cells(self) -> dict[str, pd.Series]:
        """Each key of each cell."""
        keys: dict[str, list[Any]] = {name: [] for name in (*AXES, "cost_ratio")}
        codes: dict[str, list[Any]] = {name: [] for name in keys}
        for axes, data in zip(self.grid.blocks, self.description.datasets.values(), strict=True):
            places = dict(zip(AXES, np.indices([*map(len, axes)]), strict=True))
            places["cost_ratio"] = places["costs"]
            ratios = [
                np.nan if costs.ratio is None else costs.ratio for costs in data.costs.values()
            ]
            lists: list[Iterable[Any]] = [*axes, ratios]
            for name, values in zip(keys, lists, strict=True):
                codes[name].append(places[name].ravel() + len(keys[name]))
                keys[name] += values
        return {name: pd.Series(keys[name]).take(np.concatenate(codes[name])) for name in keys}

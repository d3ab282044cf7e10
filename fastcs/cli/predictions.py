"""The rows that ``fastcs predict`` writes, a block of the file at a time."""

import pickle
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.cleaning.clean_booster import as_booster
from fastcs.cli.kept_columns import Copier
from fastcs.core.decisions import Limits, allocate
from fastcs.core.errors import about
from fastcs.export.explanations import classes_behind, reason_columns, reasons_towards
from fastcs.io.matching import Matcher
from fastcs.io.source import Source
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.report.costs import cost_lines
from fastcs.report.tables.plain import aligned
from fastcs.report.text import shorten

_MOST_PROBABILITIES = 1_000_000  # at a time: a model may have a thousand classes
_MOST_LINES = 12


class Part(NamedTuple):
    """Some rows of the file, before they are decided."""

    output: pd.DataFrame  # the prediction, the probabilities and the kept columns
    expected: Floats  # rows × decisions
    predicted: Ints
    features: pd.DataFrame | None  # kept only where reasons are wanted


class Predictions:
    def __init__(
        self,
        model: Any,
        source: Source,
        keep: Sequence[str],
        n_reasons: int,
        values: bool,
        capacity: Mapping[Hashable, float],
    ) -> None:
        self._model, self._source, self._capacity = model, source, capacity or None
        self._is_limited = bool(capacity or getattr(model, "capacity", None))
        self._costs = model.cost_table_
        self._matcher = Matcher(source, model.schema_)
        self._names = ["prediction", *(f"p_{label}" for label in model.classes_), "expected_cost"]
        self._decision = ["decision"] if self._is_limited or self._costs.actions else []
        self._n_reasons, self._has_values = n_reasons, values
        self._reasons = reason_columns(n_reasons, values)
        self._copier = Copier(source, keep, taken=[*self._names, *self._decision, *self._reasons])
        self._ranges: list[Floats] = []  # of the formulas, on each part
        self._sizes: list[int] = []
        self._limits: Limits = {}
        self._n_decided = np.zeros(len(self._costs.decisions), int)
        self._n_wanted = self._n_decided.copy()

    def frames(self) -> Iterator[pd.DataFrame]:
        """Yield the output in parts. A file without rows gives one empty part, for the header."""
        if self._is_limited:
            yield from self._within_capacity(self._parts())
        else:
            for part in self._parts():
                decided = allocate(part.expected, {}) if self._decision else part.predicted
                yield self._decided(part, decided)
        if not self._sizes:
            names = [*self._names, *self._copier.names, *self._decision, *self._reasons]
            yield pd.DataFrame(columns=names)
        self._matcher.add_notes()

    def lines(self) -> list[str]:
        """After the last frame, describe any formulas or actions, and count the decisions."""
        if not self._sizes:
            return []
        low, mean, high = np.transpose(self._ranges)
        ranges = np.c_[low.min(axis=1), mean @ self._sizes / sum(self._sizes), high.max(axis=1)]
        lines = [] if self._costs.is_plain else cost_lines(self._costs, ranges)
        return lines + (self._decision_lines() if self._decision else [])

    def _parts(self) -> Iterator[Part]:
        step = _MOST_PROBABILITIES // (len(self._names) + len(self._reasons))
        for block in self._source.blocks:
            if not len(block.lines):
                continue
            lines = pd.Index(block.lines, name=self._source.unit)  # for a formula's errors
            features = self._matcher.frame(block).set_axis(lines)
            copies = self._copier.frame(block)
            for start in range(0, len(features), step):
                rows = slice(start, start + step)
                yield self._part(features.iloc[rows], copies.iloc[rows])

    def _part(self, features: pd.DataFrame, copies: pd.DataFrame) -> Part:
        model = self._model
        with about(self._source.path.name):
            costs = self._costs.on(features)
            answers = model._answers(features)
        expected, predicted = answers.expected(costs), answers.predicted(costs)
        labels = pd.Categorical.from_codes(predicted, model.classes_)
        columns = [
            labels,
            *answers.probabilities.T,
            np.nan,
        ]  # the expected cost awaits the decision
        frame = pd.DataFrame(dict(enumerate(columns))).set_axis(self._names, axis=1)
        frame = frame.join(copies.reset_index(drop=True))
        self._ranges.append(costs.ranges())
        self._sizes.append(len(frame))
        return Part(frame, expected, predicted, features if self._reasons else None)

    def _within_capacity(self, parts: Iterable[Part]) -> Iterator[pd.DataFrame]:
        """Decide all rows together. The parts wait in a temporary file until all are seen."""
        with TemporaryFile() as waiting:
            costs = []
            for part in parts:
                pickle.dump(part, waiting)
                costs.append(part.expected.T)
                self._n_wanted += self._counts(allocate(part.expected, {}))
            if not costs:
                return
            rationing = self._model._rationing(self._capacity, sum(self._sizes))
            self._limits, decided = rationing.limits, rationing.decide(np.hstack(costs).T)
            waiting.seek(0)
            for codes in np.split(decided, np.cumsum(self._sizes)[:-1]):
                yield self._decided(pickle.load(waiting), codes)

    def _decided(self, part: Part, decided: Ints) -> pd.DataFrame:
        """Add each row's decision, and the expected cost and the reasons of that decision."""
        self._n_decided += self._counts(decided)
        frame = part.output.assign(expected_cost=part.expected[np.arange(len(decided)), decided])
        if self._decision:
            frame["decision"] = pd.Categorical.from_codes(decided, self._costs.decisions)
        if part.features is None:
            return frame
        model, X = as_booster(self._model), part.features.reset_index(drop=True)
        towards = classes_behind(decided, self._costs.on(X))
        reasons = reasons_towards(
            model, X, model._encode(X), towards, self._n_reasons, self._has_values
        )
        return frame.join(reasons)

    def _counts(self, codes: Ints) -> NDArray[np.intp]:
        return np.bincount(codes, minlength=len(self._n_decided))

    def _decision_lines(self) -> list[str]:
        rows = [["Decision", "rows", "capacity", "with no limit"]]
        for code, name in enumerate(self._costs.decisions):
            if len(self._n_decided) <= _MOST_LINES or code in self._limits:
                limit = f"{self._limits[code]:,}" if code in self._limits else ""
                n_decided, n_wanted = f"{self._n_decided[code]:,}", f"{self._n_wanted[code]:,}"
                rows.append([f"  {shorten(name, 30)}", n_decided, limit, n_wanted])
        return aligned([row if self._limits else row[:2] for row in rows]) if rows[1:] else []

"""Checked costs of true class × decision, whose cells are numbers or formulas, and their values.

No matrix is built for each row: the rows share the numbers, and have a value for each formula.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fastcs.core.formula_values import formula_values
from fastcs.core.formulas import Formula
from fastcs.core.labels import Labels
from fastcs.kernels.common.arrays import Floats, Ints

Cell = tuple[int, int]  # the codes of a true class and a decision

_LEAST_STAKE = 1e-3  # a row whose errors are free still tells something of its class


@dataclass(frozen=True, eq=False)
class CostTable:
    """The decisions are the classes, and then the actions."""

    classes: Labels
    numbers: Floats  # 0 where a formula stands
    actions: tuple[Hashable, ...] = ()
    formula_cells: dict[Cell, Formula] = field(default_factory=dict)

    @property
    def formulas(self) -> tuple[Formula, ...]:
        return tuple(dict.fromkeys(self.formula_cells.values()))

    @property
    def is_plain(self) -> bool:
        """Whether ``numbers`` is a square matrix that says it all."""
        return not (self.actions or self.formula_cells)

    @property
    def decisions(self) -> Labels:
        if not self.actions:
            return self.classes
        return np.fromiter([*pd.Index(self.classes), *self.actions], object)

    def on(self, X: Any, rows: Any = None) -> "RowCosts":
        """The costs of the rows of ``X``, or of those at the positions ``rows``."""
        if not self.formula_cells:
            return RowCosts(self, np.empty((0, 0)))
        return RowCosts(self, formula_values(self.formulas, X, rows))

    def without_actions(self) -> "CostTable":
        n_classes = len(self.classes)
        cells = {cell: f for cell, f in self.formula_cells.items() if cell[1] < n_classes}
        return CostTable(self.classes, self.numbers[:, :n_classes].copy(), (), cells)

    def of_classes(self, codes: Ints, labels: Labels) -> "CostTable":
        """Only the classes with these ``codes``, which are now called ``labels``."""
        kept = [*codes.tolist(), *range(len(self.classes), self.numbers.shape[1])]
        new = {old: code for code, old in enumerate(kept)}
        cells = {
            (new[true], new[decision]): formula
            for (true, decision), formula in self.formula_cells.items()
            if true in new and decision in new
        }
        return CostTable(labels, self.numbers[np.ix_(codes, kept)], self.actions, cells)

    def to_frame(self) -> pd.DataFrame:
        """As a user would give it. Both axes say which way it reads."""
        cells: Any = self.numbers.astype(object) if self.formula_cells else self.numbers
        for cell, formula in self.formula_cells.items():
            cells[cell] = formula.text
        columns = pd.Index(self.decisions, name="decision" if self.actions else "predicted")
        return pd.DataFrame(cells, pd.Index(self.classes, name="true"), columns)


class RowCosts(NamedTuple):
    """Each row's own costs. Without formulas, they serve any number of rows."""

    table: CostTable
    values: Floats  # table.formulas × rows

    def take(self, rows: Any) -> "RowCosts":
        return RowCosts(self.table, self.values[:, rows]) if len(self.values) else self

    def without_actions(self) -> "RowCosts":
        if not self.table.actions:
            return self
        table = self.table.without_actions()
        return RowCosts(table, self.values[list(map(self.table.formulas.index, table.formulas))])

    def expected(self, probabilities: Floats) -> Floats:
        """Rows × decisions, with each decision's column in one piece."""
        expected = self.table.numbers.T @ probabilities.T
        for (true, decision), values in self._cells():
            expected[decision] += probabilities[:, true] * values
        return expected.T

    def by_decision(self, true: Ints) -> Floats:
        """Rows × decisions: what each would cost, for rows of the classes ``true``."""
        costs = self.table.numbers[true]
        for (code, decision), values in self._cells():
            np.copyto(costs[:, decision], values, where=true == code)
        return costs

    def incurred(self, true: Ints, decided: Ints) -> Floats:
        costs = self.table.numbers[true, decided]
        for (code, decision), values in self._cells():
            np.copyto(costs, values, where=(true == code) & (decided == decision))
        return costs

    def regrets(self, decided: Ints) -> Floats:
        """Rows × classes: what ``decided`` costs beyond the right answer, if that class is true."""
        numbers = self.table.numbers
        extra = (numbers - numbers.diagonal()[:, None]).T[decided]
        for (true, decision), values in self._cells():
            extra[:, true] += values * ((decided == decision) * 1.0 - (decision == true))
        return extra

    def unmixed(self, unmixing: Floats, observed: Ints, decided: Ints) -> Floats:
        """Like ``incurred``, for rows that are of each true class by ``unmixing[observed]``."""
        costs = (unmixing @ self.table.numbers)[observed, decided]
        for (true, decision), values in self._cells():
            costs += unmixing[observed, true] * values * (decided == decision)
        return costs

    def of_constants(self, true: Ints, weights: Floats | None = None) -> Floats:
        """For each class, the cost per row of giving it to all rows."""
        constants = (np.full_like(true, code) for code in range(len(self.table.classes)))
        return np.array([np.average(self.incurred(true, c), weights=weights) for c in constants])

    def least(self) -> float:
        """What no row's cost is below."""
        return float(min(self.table.numbers.min(), self.values.min(initial=np.inf)))

    def ranges(self) -> Floats:
        """Formulas × (smallest, mean, largest)."""
        return np.array([(own.min(), own.mean(), own.max()) for own in self.values]).reshape(-1, 3)

    def mean(self, true: Ints, weights: Floats | None = None) -> Floats:
        """Each cell's mean over the rows of its true class, or over all if it has none."""
        matrix = self.table.numbers.copy()
        for cell, values in self._cells():
            rows = true == cell[0] if cell[0] in true else slice(None)
            own = values[rows]  # about the first, so that equal values give that very number
            shares = None if weights is None else weights[rows]
            matrix[cell] = own[0] + np.average(own - own[0], weights=shares)
        return matrix

    def mean_matrix(self, true: Ints, weights: Floats | None = None) -> Floats:
        """The mean as a matrix to learn by: square, and no error cheaper than the right answer."""
        matrix = self.mean(true, weights)[:, : len(self.table.classes)]
        return np.maximum(matrix, matrix.diagonal()[:, None])

    def matches(self, matrix: Floats) -> NDArray[np.bool_]:
        """For each row, whether its costs of deciding on a class are just those of ``matrix``."""
        own, others = self.without_actions(), matrix.copy()
        same = np.ones(own.values.shape[1], bool)
        for cell, values in own._cells():
            same &= values == matrix[cell]
            others[cell] = 0.0
        return same & (others == own.table.numbers).all()

    def relative_stakes(self, matrix: Floats) -> Floats:
        """Rows × classes: what the errors on each class cost on this row, as a multiple of what
        they cost in ``matrix``. Both are beyond the right answer."""
        n_classes, numbers = len(matrix), self.table.numbers
        stakes = np.tile(_stakes(numbers[:, :n_classes]), (self.values.shape[1], 1))
        for (true, decision), values in self._cells():
            if decision < n_classes:
                stakes[:, true] += values * (1 - n_classes if decision == true else 1)
        usual = _stakes(matrix)
        relative = np.divide(stakes, usual, out=np.ones_like(stakes), where=usual > 0)
        return np.maximum(relative, _LEAST_STAKE, out=relative)

    def stake_weights(self, matrix: Floats, true: Ints, weights: Floats | None) -> Floats:
        """Row weights of mean 1 that turn weights by class from ``matrix`` into each row's own."""
        own = self.relative_stakes(matrix)[np.arange(len(true)), true]
        own = own if weights is None else own * weights
        return own / own.mean()

    def _cells(self) -> Iterator[tuple[Cell, Floats]]:
        values = dict(zip(self.table.formulas, self.values, strict=True))
        return ((cell, values[formula]) for cell, formula in self.table.formula_cells.items())


# What a fit or a decision is given. A matrix is the fast way, for a table that is plain.
AnyCosts: TypeAlias = Floats | RowCosts


def _stakes(matrix: Floats) -> Floats:
    return (matrix - matrix.diagonal()[:, None]).sum(axis=1)

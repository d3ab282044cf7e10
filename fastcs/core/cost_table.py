"""Checked costs of true class × decision, whose cells are numbers or formulas, and their values.

No matrix is built for each row: the rows share the numbers, and have a value for each formula.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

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
    """The one form of costs. The decisions are the classes, and then the actions.

    Formulas have ``values`` once `on` has worked them out for some rows. A table without formulas
    serves any number of rows, and without actions too it is just its matrix of ``numbers``.
    """

    classes: Labels
    numbers: Floats  # 0 where a formula stands
    actions: tuple[Hashable, ...] = ()
    formula_cells: dict[Cell, Formula] = field(default_factory=dict)
    values: Floats = field(default_factory=lambda: np.empty((0, 0)))  # formulas × rows
    training_mean: Floats | None = None  # in a fitted model, where there are formulas
    varies: bool = False  # among that model's training rows

    @property
    def formulas(self) -> tuple[Formula, ...]:
        return tuple(dict.fromkeys(self.formula_cells.values()))

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the formulas read."""
        return tuple(dict.fromkeys(name for formula in self.formulas for name in formula.columns))

    @property
    def is_plain(self) -> bool:
        """Whether ``numbers`` is a square matrix that says it all."""
        return not (self.actions or self.formula_cells)

    @property
    def matrix(self) -> Floats:
        """True × predicted class: what a method that takes one matrix learns by."""
        if self.training_mean is not None:
            return self.training_mean
        return self.numbers[:, : len(self.classes)].copy() if self.actions else self.numbers

    @property
    def decisions(self) -> Labels:
        if not self.actions:
            return self.classes
        return np.fromiter([*pd.Index(self.classes), *self.actions], object)

    def on(self, X: Any, rows: Any = None) -> Self:
        """The costs of the rows of ``X``, or of those at the positions ``rows``."""
        if not self.formula_cells:
            return self
        return replace(self, values=formula_values(self.formulas, X, rows))

    def take(self, rows: Any) -> Self:
        return replace(self, values=self.values[:, rows]) if len(self.values) else self

    def as_learned(self, true: Ints, weights: Floats | None) -> Self:
        """What a model keeps of its training rows' costs: their mean, and none of the rows."""
        if not self.formula_cells:
            return self
        mean = self.mean_matrix(true, weights)
        varies = not self.matches(mean).all()
        return replace(self, values=np.empty((0, 0)), training_mean=mean, varies=varies)

    def without_actions(self) -> Self:
        if not self.actions:
            return self
        n_classes = len(self.classes)
        cells = {cell: f for cell, f in self.formula_cells.items() if cell[1] < n_classes}
        kept = [self.formulas.index(formula) for formula in dict.fromkeys(cells.values())]
        values = self.values[kept] if len(self.values) else self.values
        numbers = self.numbers[:, :n_classes].copy()
        return replace(self, numbers=numbers, actions=(), formula_cells=cells, values=values)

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

    def equals(self, other: "CostTable") -> bool:
        """Whether the two say the same of the same classes, whatever rows they are on."""
        return self is other or (
            (self.actions, self.formula_cells) == (other.actions, other.formula_cells)
            and np.array_equal(self.numbers, other.numbers)
        )

    def to_frame(self) -> pd.DataFrame:
        """As a user would give it. Both axes say which way it reads."""
        cells: Any = self.numbers.astype(object) if self.formula_cells else self.numbers
        for cell, formula in self.formula_cells.items():
            cells[cell] = formula.text
        columns = pd.Index(self.decisions, name="decision" if self.actions else "predicted")
        return pd.DataFrame(cells, pd.Index(self.classes, name="true"), columns)

    def expected(self, probabilities: Floats) -> Floats:
        """Rows × decisions, with each decision's column in one piece."""
        expected = self.numbers.T @ probabilities.T
        for (true, decision), values in self._cells():
            expected[decision] += probabilities[:, true] * values
        return expected.T

    def by_decision(self, true: Ints) -> Floats:
        """Rows × decisions: what each would cost, for rows of the classes ``true``."""
        costs = self.numbers[true]
        for (code, decision), values in self._cells():
            np.copyto(costs[:, decision], values, where=true == code)
        return costs

    def incurred(self, true: Ints, decided: Ints) -> Floats:
        costs = self.numbers[true, decided]
        for (code, decision), values in self._cells():
            np.copyto(costs, values, where=(true == code) & (decided == decision))
        return costs

    def regrets(self, decided: Ints) -> Floats:
        """Rows × classes: what ``decided`` costs beyond the right answer, if that class is true."""
        numbers = self.numbers
        extra = (numbers - numbers.diagonal()[:, None]).T[decided]
        for (true, decision), values in self._cells():
            extra[:, true] += values * ((decided == decision) * 1.0 - (decision == true))
        return extra

    def unmixed(self, unmixing: Floats, observed: Ints, decided: Ints) -> Floats:
        """Like ``incurred``, for rows that are of each true class by ``unmixing[observed]``."""
        costs = (unmixing @ self.numbers)[observed, decided]
        for (true, decision), values in self._cells():
            costs += unmixing[observed, true] * values * (decided == decision)
        return costs

    def constant_costs(self, true: Ints, weights: Floats | None = None) -> Floats:
        """For each decision, the cost per row of giving it to all rows."""
        shares = np.bincount(true, weights, len(self.classes))
        costs = shares @ self.numbers
        for (code, decision), values in self._cells():
            is_of_class = true == code
            costs[decision] += values @ (is_of_class if weights is None else is_of_class * weights)
        return costs / shares.sum()

    def least(self) -> float:
        """What no row's cost is below."""
        return float(min(self.numbers.min(), self.values.min(initial=np.inf)))

    def ranges(self) -> Floats:
        """Formulas × (smallest, mean, largest)."""
        return np.array([(row.min(), row.mean(), row.max()) for row in self.values]).reshape(-1, 3)

    def mean(self, true: Ints, weights: Floats | None = None) -> Floats:
        """Each cell's mean over the rows of its true class, or over all if it has none."""
        matrix = self.numbers.copy()
        for cell, values in self._cells():
            rows = true == cell[0] if cell[0] in true else slice(None)
            first = values[rows][0]  # about which equal values average to that very number
            shares = None if weights is None else weights[rows]
            matrix[cell] = first + np.average(values[rows] - first, weights=shares)
        return matrix

    def mean_matrix(self, true: Ints, weights: Floats | None = None) -> Floats:
        """The mean as a matrix to learn by: square, and no error cheaper than the right answer."""
        matrix = self.mean(true, weights)[:, : len(self.classes)]
        return np.maximum(matrix, matrix.diagonal()[:, None])

    def matches(self, matrix: Floats) -> NDArray[np.bool_]:
        """For each row, whether its costs of deciding on a class are just those of ``matrix``."""
        of_classes, others = self.without_actions(), matrix.copy()
        same = np.ones(of_classes.values.shape[1], bool)
        for cell, values in of_classes._cells():
            same &= values == matrix[cell]
            others[cell] = 0.0
        return same & (others == of_classes.numbers).all()

    def stakes(self, n_rows: int) -> Floats:
        """Rows × classes: what all the errors on a class cost beyond the right answer."""
        n_classes = len(self.classes)
        stakes = np.tile(_stakes(self.numbers[:, :n_classes]), (n_rows, 1))
        for (true, decision), values in self._cells():
            if decision < n_classes:
                stakes[:, true] += values * (1 - n_classes if decision == true else 1)
        return stakes

    def relative_stakes(self, matrix: Floats) -> Floats:
        """Each row's `stakes`, as a multiple of those in ``matrix``."""
        stakes, usual = self.stakes(self.values.shape[1]), _stakes(matrix)
        relative = np.divide(stakes, usual, out=np.ones_like(stakes), where=usual > 0)
        return np.maximum(relative, _LEAST_STAKE, out=relative)

    def stake_weights(self, matrix: Floats, true: Ints, weights: Floats | None) -> Floats:
        """Row weights of mean 1 that turn weights by class from ``matrix`` into each row's own."""
        stakes = self.relative_stakes(matrix)[np.arange(len(true)), true]
        stakes = stakes if weights is None else stakes * weights
        return stakes / stakes.mean()

    def _cells(self) -> Iterator[tuple[Cell, Floats]]:
        values = dict(zip(self.formulas, self.values, strict=True))
        return ((cell, values[formula]) for cell, formula in self.formula_cells.items())


def equal_costs(classes: Labels) -> CostTable:
    """Every error costs 1."""
    return CostTable(classes, 1.0 - np.eye(len(classes)))


def _stakes(matrix: Floats) -> Floats:
    return (matrix - matrix.diagonal()[:, None]).sum(axis=1)

"""Trees of one split on one-hot inputs, which scikit-learn fits and plain arrays keep."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np

from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import Scaling, learn_scaling, one_hot
from fastcs.data.schema import Schema
from fastcs.data.selection import Selection, learn_selection, select
from fastcs.kernels.common.arrays import Floats, Ints, Singles
from fastcs.learners.stored.fields import Fields, Record
from fastcs.learners.stored.inputs import inputs_record, read_inputs


class Stumps(NamedTuple):
    selection: Selection
    scaling: Scaling
    splits: list[tuple[int, float, int, int]]  # an input, its threshold, and each side's class

    @classmethod
    def empty(cls, table: EncodedTable) -> Self:
        selection = learn_selection(table)
        return cls(selection, learn_scaling(select(table, selection)), [])

    def inputs(self, table: EncodedTable) -> Singles:
        """With a last column of zeros, on which a tree of no split is made."""
        inputs = one_hot(select(table, self.selection), self.scaling).clip(-1e30, 1e30)
        return np.asfortranarray(np.c_[inputs, np.zeros(len(table))], np.float32)

    def add(self, inputs: Any, labels: Ints, weights: Floats, random: np.random.Generator) -> Ints:
        """Fit one more, and return its predictions."""
        from sklearn.tree import DecisionTreeClassifier  # which is slow to import

        model = DecisionTreeClassifier(max_depth=1, random_state=int(random.integers(2**31)))
        tree = model.fit(inputs, labels, weights).tree_
        codes = model.classes_[tree.value[:, 0].argmax(axis=1)].tolist()
        if len(codes) == 1:
            self.splits.append((inputs.shape[1] - 1, 0.0, codes[0], codes[0]))
        else:
            self.splits.append((int(tree.feature[0]), float(tree.threshold[0]), codes[1], codes[2]))
        return _predict(inputs, *self.splits[-1])

    def predictions(self, table: EncodedTable) -> Iterator[Ints]:
        inputs = self.inputs(table)
        return (_predict(inputs, *split) for split in self.splits)

    def to_record(self) -> Record:
        inputs, thresholds, *sides = zip(*self.splits, strict=True)
        return Record(
            inputs_record(self.selection, self.scaling),
            inputs=np.array(inputs, np.int32),
            thresholds=np.array(thresholds),
            sides=np.array(sides, np.int32),
        )


def read_stumps(fields: Fields, schema: Schema, n_classes: int) -> Stumps:
    selection, scaling, n_inputs = read_inputs(fields, schema)
    inputs = fields.ints("inputs", (None,), 0, n_inputs + 1)
    thresholds = fields.floats("thresholds", inputs.shape)
    sides = fields.ints("sides", (2, len(inputs)), 0, n_classes)
    splits = zip(inputs.tolist(), thresholds.tolist(), *sides.tolist(), strict=True)
    return Stumps(selection, scaling, list(splits))


def _predict(inputs: Singles, at: int, threshold: float, low: int, high: int) -> Ints:
    return np.where(inputs[:, at] <= np.float64(threshold), low, high).astype(np.int32)

"""A fitted booster: one additive model, and the forms in which it is read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastcs.kernels.boost.model import PackedTrees, concatenate, unpack
from fastcs.kernels.boost.prediction import LeafMasks, gather_rows, leaf_masks, predict_rows
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.common.matrix import Matrix
from fastcs.kernels.common.model import Tree
from fastcs.kernels.common.threads import Threads

_CELLS_PER_CALL = 2**18  # two megabytes, which stay in the cache from one group to the next
_TREE_ROWS_PER_CALL = 10**7  # a few hundredths of a second


@dataclass(frozen=True, eq=False)
class Ensemble:
    """A row's score k is ``base[k]`` plus its leaves' values in ``trees[k :: len(base)]``.

    Two classes have one score, the log-odds of the second. Any other number has a score for each,
    under a softmax.
    """

    base: Floats
    packed: PackedTrees

    def __reduce__(self) -> tuple[Any, ...]:
        return _writable, (self.base, *self.packed)

    @property
    def n_rounds(self) -> int:
        return len(self.packed.n_nodes) // len(self.base)

    @cached_property
    def trees(self) -> list[Tree]:
        return unpack(self.packed)

    @cached_property
    def masks(self) -> LeafMasks:
        return leaf_masks(self.base, self.packed)

    def predict(
        self, matrix: Matrix, rows: Ints, n_outputs: int, as_probabilities: bool, n_threads: int = 1
    ) -> Floats:
        """The rows' scores, or their probabilities: ``n_outputs`` is the number of either."""
        masks, n_columns, out = self.masks, len(matrix.places), np.empty((len(rows), n_outputs))
        n_leaves = len(self.packed.column) // 2 + 1
        cost = max(len(self.packed.n_nodes), n_leaves // 31, 1)
        size = max(1, min(_CELLS_PER_CALL // n_columns, _TREE_ROWS_PER_CALL // cost))

        def predict_part(start: int) -> None:
            part = rows[start : start + size]
            values = np.empty((len(part), n_columns))
            gather_rows(matrix, part, values)
            predict_rows(masks, values, as_probabilities, out[start : start + size])

        starts = range(0, len(rows), size)
        with Threads(min(n_threads, len(starts))) as threads:
            threads.map(predict_part, starts)
        return out


def count_scores(n_classes: int) -> int:
    return 1 if n_classes == 2 else n_classes


def weighted_sum(ensembles: list[Ensemble], shares: Sequence[float]) -> Ensemble:
    base, parts = np.zeros_like(ensembles[0].base), []
    for ensemble, share in zip(ensembles, shares, strict=True):
        base += share * ensemble.base
        parts.append(ensemble.packed._replace(value=np.float32(share) * ensemble.packed.value))
    return Ensemble(base, concatenate(parts))


def _writable(base: Floats, *packed: Any) -> Ensemble:
    """A memory map gives read-only arrays, for which kernels would compile again."""
    return Ensemble(np.array(base), PackedTrees(*map(np.array, packed)))

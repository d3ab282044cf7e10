"""An encoded DataFrame. Its columns are not joined, since most are views of the user's own."""

from typing import Any

import numpy as np

from fastcs.kernels.arrays import Floats


class SeparateColumns:
    """Stands for an array of rows × columns: ``T`` lists the columns; picked rows are copied."""

    def __init__(self, columns: list[Floats]) -> None:
        self.T = columns

    def __len__(self) -> int:
        return len(self.T[0])

    def __getitem__(self, rows: Any) -> Floats:
        return np.array([column[rows] for column in self.T]).T

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.T, dtype, copy=copy).T


Values = Floats | SeparateColumns

"""An encoded DataFrame, kept as separate columns so that trees can read it without a copy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastcs.kernels.common.arrays import Floats


@dataclass(frozen=True)
class SeparateColumns:
    """Stands for the array of rows × columns that ``join`` makes; ``T`` lists the columns."""

    T: list[Floats]
    join: Callable[[], Floats]

    def __len__(self) -> int:
        return len(self.T[0])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        return np.array(self.join(), dtype, copy=copy)


Values = Floats | SeparateColumns

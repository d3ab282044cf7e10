"""The array types that kernels take. Each other dtype or layout would compile again."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int32]  # rows, class codes and nodes: half the memory traffic of int64
Longs = NDArray[np.int64]
Shorts = NDArray[np.int16]
Bytes = NDArray[np.uint8]
Records = NDArray[Any]
Record = Any  # one element of Records: a reference, whose fields a kernel can set


def record_type(**fields: type) -> np.dtype[Any]:
    """A dtype whose fields read as attributes, in kernels and in Python."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))

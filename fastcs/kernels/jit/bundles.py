"""Groups of arrays that a kernel takes as one argument."""

import dataclasses
from typing import Any, dataclass_transform

from fastcs.kernels.jit.compiler import backend


@dataclass_transform(frozen_default=True)
class Bundle(backend.BundleBase):
    """A frozen dataclass. Kernels see only its arrays (C-ordered, writable), Bundles and Nones."""

    def __init_subclass__(cls) -> None:
        dataclasses.dataclass(frozen=True, eq=False)(cls)
        super().__init_subclass__()

    def __reduce__(self) -> Any:
        raise TypeError(f"A {type(self).__name__} holds addresses, so it cannot be copied.")

"""Classification when mistakes have prices and training labels are partly wrong.

The names in ``__all__`` are the public surface; the subpackages are internal. Each name is
imported on first use, so that the command line starts without Numba, pandas or scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastcs.core.errors import SaturationWarning as SaturationWarning
    from fastcs.data.datasets import load_dataset as load_dataset
    from fastcs.data.simulation import make_simulation as make_simulation
    from fastcs.data.simulation import simulation_posterior as simulation_posterior

__version__ = "0.1.0"

_HOMES = {
    "SaturationWarning": "core.errors",
    "load_dataset": "data.datasets",
    "make_simulation": "data.simulation",
    "simulation_posterior": "data.simulation",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fastcs' has no attribute {name!r}")
    return getattr(import_module(f"fastcs.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(__all__)

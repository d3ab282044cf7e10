"""Any estimator's parameters, at any depth: checking them, and setting its seeds and costs."""

from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.base import clone

from fastcs.core.cost_table import CostTable
from fastcs.core.errors import InputError
from fastcs.kernels.common.arrays import Ints
from fastcs.learners.base import CostClassifier


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def check_classifier(estimator: Any, method: str) -> None:
    """Refuse now what would otherwise fail in every fit. ``method`` is how it will be asked."""
    if isinstance(estimator, type):
        raise InputError(f"Give an instance, {estimator.__name__}(), not the class.")
    if not all(hasattr(estimator, name) for name in ("get_params", "fit", method)):
        remedy = " CalibratedClassifierCV adds that method." if method == "predict_proba" else ""
        raise InputError(f"{estimator!r} is no scikit-learn classifier with {method}.{remedy}")
    if isinstance(estimator, CostClassifier):
        estimator._check_parameters()
    elif hasattr(estimator, "_parameter_constraints"):
        try:
            estimator._validate_params()
        except ValueError as error:
            raise InputError(str(error)) from None


def parameters_named(name: str, estimator: Any) -> dict[str, Any]:
    parameters = estimator.get_params().items()
    return {key: value for key, value in parameters if key.rpartition("__")[2] == name}


def fresh_copy(estimator: Any) -> Any:
    """As ``clone``, which refuses CatBoost with categories because that copies its parameters."""
    if type(estimator).__module__.startswith("catboost."):
        return type(estimator)(**estimator.get_params())
    return clone(estimator)


def seeded_copy(estimator: Any, seed: int, *, keep_generators: bool = False) -> Any:
    """A clone with ``seed`` wherever it has no whole number for one, in searches and splitters too.

    With ``keep_generators``, a RandomState counts as a seed.
    """
    model = fresh_copy(estimator)
    for part in _with_candidates(model):
        for key, value in parameters_named("random_state", part).items():
            if value is None or not (keep_generators or isinstance(value, Integral)):
                part.set_params(**{key: seed})
        for splitter in filter(_is_unseeded_splitter, part.get_params().values()):
            splitter.random_state = seed
    return model


def cost_keys(estimator: Any) -> list[str]:
    """Name the ``costs`` parameters, apart from those inside a learner that takes costs."""
    owners = [key.removesuffix("costs") for key in parameters_named("costs", estimator)]
    return [
        f"{owner}costs"
        for owner in owners
        if not any(owner != outer and owner.startswith(outer) for outer in owners)
    ]


def takes_costs(estimator: Any) -> bool:
    return any(map(cost_keys, _with_candidates(estimator)))


def set_costs(estimator: Any, table: CostTable, labels: Ints) -> None:
    """Set the outermost ``costs`` and ``actions``, for a fit to the class codes ``labels``."""
    present = np.unique(labels)
    by_code = table.of_classes(present, np.arange(len(present)))
    for part in _with_candidates(estimator, for_costs=True):
        for key in cost_keys(part):
            given = by_code if _sees_codes(part, key) else table
            if (actions_key := f"{key.removesuffix('costs')}actions") in part.get_params():
                part.set_params(**{key: given.to_frame(), actions_key: list(given.actions) or None})
            else:
                part.set_params(**{key: given.without_actions().to_frame()})


def _with_candidates(estimator: Any, *, for_costs: bool = False) -> Iterator[Any]:
    """Yield the estimator, and those in its searches' grids, which ``get_params`` leaves out.

    ``for_costs`` leaves out the searches inside a learner that takes costs itself.
    """
    yield estimator
    closed = tuple(key.removesuffix("costs") for key in cost_keys(estimator)) if for_costs else ()
    for key, grids in estimator.get_params().items():
        if key.endswith(("param_grid", "param_distributions")) and not key.startswith(closed):
            for grid in [grids] if isinstance(grids, Mapping) else grids:
                for choices in grid.values():
                    for choice in choices if isinstance(choices, list | tuple) else ():
                        if is_estimator(choice):
                            yield from _with_candidates(choice, for_costs=for_costs)


def _sees_codes(estimator: Any, key: str) -> bool:
    """Whether a parameter lies in an ensemble that renames the classes 0, 1, … for its members."""
    from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier  # slow

    parts = estimator.get_params()
    wrappers = [estimator, *(parts[outer] for outer in parts if key.startswith(f"{outer}__"))]
    renaming = BaggingClassifier, StackingClassifier, VotingClassifier
    return any(isinstance(wrapper, renaming) for wrapper in wrappers)


def _is_unseeded_splitter(value: Any) -> bool:
    return (
        hasattr(value, "get_n_splits")
        and getattr(value, "shuffle", True)
        and getattr(value, "random_state", 0) is None
    )

"""``Learner`` and ``grid``: how a user tells a study what to do with a classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from itertools import product
from math import prod
from typing import Any, Literal

from sklearn.base import clone

from fastcs.core.errors import InputError, check_choice, listing, plain
from fastcs.core.limits import MAX_GRID, check_limit
from fastcs.learners.parameters import check_classifier, is_estimator

OPTIONS = {
    "input": ("auto", "raw", "one_hot"),
    "decide": ("auto", "predict", "cheapest"),
    "costs": ("auto", "study", "own"),
    "noise_rates": ("auto", "true"),
}


@dataclass(frozen=True)
class Learner:
    """A classifier for a `Study`, with a say in what it is given and how it decides.

    Parameters
    ----------
    estimator : scikit-learn classifier
    input : {"auto", "raw", "one_hot"}
        Your rows as they are, or an array that is one-hot, imputed and scaled. "auto" is "raw" for
        an estimator that has a ``costs`` parameter, a ``ColumnTransformer``, a ``FrozenEstimator``
        or columns marked as categories, and else "one_hot".
    decide : {"auto", "predict", "cheapest"}
        Its own ``predict``, or the cheapest decision from its ``predict_proba`` under each cell's
        costs. "auto" is "predict" for an estimator that has ``costs``, its own threshold or no
        ``predict_proba``, and under ``costs="own"``.
    costs : {"auto", "study", "own"}
        "study" replaces its ``costs`` with each cell's. So does "auto", with a warning if it has
        others. "own" leaves them. It is scored by the cell's costs in every case. Unless this
        is "own", a search with no ``scoring`` is tuned on the cell's costs too.
    noise_rates : {"auto", "true"}
        "true" replaces its ``noise_rates``, at any depth, with the rates at which the cell's
        training labels were flipped.

    Examples
    --------
    >>> import fastcs
    >>> cautious = fastcs.Learner(fastcs.CostTreeClassifier({"M": 20}), costs="own")
    >>> fastcs.Study(["wdbc"], {"cautious": cautious}, cost_ratios=[2, 5], repeats=1).run()
    <Results: 6 of 6 fits; see .summary() and .folds>
    """

    estimator: Any
    _: KW_ONLY
    input: Literal["auto", "raw", "one_hot"] = "auto"
    decide: Literal["auto", "predict", "cheapest"] = "auto"
    costs: Literal["auto", "study", "own"] = "auto"
    noise_rates: Literal["auto", "true"] = "auto"

    def __post_init__(self) -> None:
        for name, choices in OPTIONS.items():
            check_choice(name, getattr(self, name), choices)


def grid(name: str, estimator: Any, /, **parameters: Any) -> dict[str, Any]:
    """Named learners for a `Study`: a copy of ``estimator`` for each combination of parameters.

    Parameters
    ----------
    name : str
    estimator : scikit-learn classifier or Learner
    **parameters : list
        The values to try, under the names that ``set_params`` takes.

    Returns
    -------
    dict

    Examples
    --------
    >>> import fastcs
    >>> list(fastcs.grid("tree", fastcs.CostTreeClassifier(), min_cases=[2, 10]))
    ['tree(min_cases=2)', 'tree(min_cases=10)']
    """
    base = estimator.estimator if isinstance(estimator, Learner) else estimator
    if not is_estimator(base):
        check_classifier(base, "predict")
    known = base.get_params()
    if unknown := [key for key in parameters if key not in known]:
        raise InputError(
            f"{type(base).__name__} has no parameter {listing(unknown)}; "
            f"it takes {listing(known, 40)}."
        )
    axes = [_values(key, values) for key, values in parameters.items()]
    check_limit("learners in a grid", prod(map(len, axes)), MAX_GRID, "Try fewer values.")
    learners = {}
    for values in product(*axes):
        setting = dict(zip(parameters, values, strict=True))
        shown = ", ".join(f"{key}={' '.join(str(value).split())}" for key, value in setting.items())
        if (title := f"{name}({shown})" if shown else name) in learners:
            raise InputError(f"The grid has {title} more than once.")
        model = clone(base).set_params(**clone(setting, safe=False))
        is_wrapped = isinstance(estimator, Learner)
        learners[title] = replace(estimator, estimator=model) if is_wrapped else model
    return learners


def _values(key: str, given: Any) -> list[Any]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    if not is_many or not (values := [plain(value) for value in given]):
        raise InputError(f"{key} needs a list of the values to try, not {given!r}.")
    return values

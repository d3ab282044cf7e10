"""The arguments of ``Study`` that span its grid, checked and in the form that a study file has."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from fastcs.core.costs import action_names
from fastcs.core.errors import InputError, check_choice, check_number, listing, plain
from fastcs.core.limits import MAX_ROWS
from fastcs.core.noise import NOISE_MODELS
from fastcs.learners.parameters import parameters_named
from fastcs.study.design.arms import ARMS
from fastcs.study.design.splits import PROTOCOLS, Sampling

_FOLDS = 3
_SAMPLE_SIZE = 1_000


def grid_settings(
    noise: Any,
    levels: Any,
    cost_ratios: Any,
    base_cost: Any,
    costs: Any,
    cleaning: Any,
    repeats: int,
) -> dict[str, Any]:
    check_number("repeats", repeats, 1, whole=True)
    return {
        "noise": _axis("noise", noise, _choice_of(NOISE_MODELS)),
        "noise_levels": _axis("noise_levels", levels, _level),
        **_ratio_settings(cost_ratios, base_cost, costs),
        "cleaning": _axis("cleaning", cleaning, _choice_of(ARMS)),
        "repeats": int(repeats),
    }


def action_settings(actions: Any, costs: Any, learners: list[Any]) -> dict[str, Any]:
    if actions is not None and costs is None:
        raise InputError("actions need costs that price them, in place of cost_ratios.")
    if actions is None and costs is not None:
        declared = [
            own for model in learners for own in parameters_named("actions", model).values()
        ]
        actions = list(dict.fromkeys(name for own in declared for name in action_names(own)))
    return {"actions": list(names)} if (names := action_names(actions)) else {}


def make_sampling(
    protocol: str, folds: Any, seed: int, train_size: Any, test_size: Any
) -> Sampling:
    check_choice("protocol", protocol, PROTOCOLS)
    check_number("seed", seed, 0, 2**63 - 1, whole=True)
    if protocol == "cv":
        if train_size is not None or test_size is not None:
            raise InputError('train_size and test_size belong to protocol="fresh"; use folds.')
        folds = _FOLDS if folds is None else folds
        check_number("folds", folds, 2, whole=True)
        return Sampling(protocol, int(folds), int(seed), None, None)
    if folds not in (None, 1):
        raise InputError('protocol="fresh" has no folds; use train_size, test_size and repeats.')
    sizes = []
    for name, size in (("train_size", train_size), ("test_size", test_size)):
        size = _SAMPLE_SIZE if size is None else size
        check_number(name, size, 1, MAX_ROWS // 2, whole=True)
        sizes.append(int(size))
    return Sampling(protocol, 1, int(seed), *sizes)


def _axis(name: str, given: Any, check: Callable[[str, Any], Any]) -> list[Any]:
    """The checked values of one axis of the grid, which may be given as a single value."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    values = [check(name, plain(value)) for value in (given if is_many else [given])]
    if not values:
        raise InputError(f"{name} is empty.")
    if len(set(values)) < len(values):
        twice = dict.fromkeys(value for value in values if values.count(value) > 1)
        raise InputError(f"{name} has {listing(twice)} more than once.")
    return values


def _choice_of(choices: Mapping[str, Any]) -> Callable[[str, Any], str]:
    def check(name: str, value: Any) -> str:
        value = value.lower() if isinstance(value, str) else value
        check_choice(name, value, choices)
        return value

    return check


def _level(name: str, value: Any) -> float:
    check_number(f"Each noise level in {name}", value, 0, 1)
    return _tidy(value)


def _positive(name: str, value: Any) -> float:
    check_number(name, value, 0)
    if value == 0:
        raise InputError(f"{name} must be above 0.")
    return _tidy(value)


def _tidy(value: float) -> float:
    """0.1 × 3 and 0.3 are one cell, in a table and in a store."""
    return float(f"{value:.15g}") + 0.0


def _ratio_settings(cost_ratios: Any, base_cost: Any, costs: Any) -> dict[str, Any]:
    if costs is None:
        ratios = _axis("cost_ratios", 1 if cost_ratios is None else cost_ratios, _positive)
        base_cost = _positive("base_cost", 1 if base_cost is None else base_cost)
        return {"cost_ratios": ratios, "base_cost": base_cost}
    if cost_ratios is not None or base_cost not in (None, 1):
        raise InputError("Give either costs, or cost_ratios and base_cost, not both.")
    return {}

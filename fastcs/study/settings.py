"""The arguments of ``Study`` that span its grid, checked and in the form that a study file has."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from fastcs.core.costs import action_names
from fastcs.core.errors import InputError, check_choice, check_number, listing, plain
from fastcs.core.limits import MAX_ROWS
from fastcs.learners.parameters import parameters_named
from fastcs.study.splits import PROTOCOLS, Sampling

FLAGS = {"test_noise": False, "keep_predictions": False, "group_copies": True}  # and their defaults
_FOLDS = 3
_SAMPLE_SIZE = 1_000


def grid_values(levels: Any, train_sizes: Any, repeats: int, **flags: Any) -> dict[str, Any]:
    check_number("repeats", repeats, 1, whole=True)
    for name, flag in flags.items():
        check_choice(name, flag, (True, False))
    sizes = {} if train_sizes is None else {"train_sizes": _axis("train_sizes", train_sizes, _size)}
    used = {name: bool(flag) for name, flag in flags.items() if flag != FLAGS[name]}
    return {
        "noise_levels": _axis("noise_levels", levels, _level),
        **sizes,
        "repeats": int(repeats),
        **used,
    }


def action_settings(actions: Any, has_costs: bool, learners: list[Any]) -> dict[str, Any]:
    if actions is not None and not has_costs:
        raise InputError("actions need costs that price them, in place of cost_ratios.")
    if actions is None and has_costs:
        lists = [v for model in learners for v in parameters_named("actions", model).values()]
        actions = list(dict.fromkeys(name for listed in lists for name in action_names(listed)))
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


def _size(name: str, value: Any) -> float:
    check_number(f"Each size in {name}", value, 0)
    if value == 0 or (value > 1 and value != int(value)):
        raise InputError(
            f"{name} takes shares above 0 and up to 1, or whole numbers of rows, not {value!r}."
        )
    return int(value) if value > 1 else _tidy(value)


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


def ratio_settings(cost_ratios: Any, base_cost: Any, costs: Any) -> dict[str, Any]:
    if costs is None:
        ratios = _axis("cost_ratios", 1 if cost_ratios is None else cost_ratios, _positive)
        base_cost = _positive("base_cost", 1 if base_cost is None else base_cost)
        return {"cost_ratios": ratios, "base_cost": base_cost}
    if cost_ratios is not None or base_cost not in (None, 1):
        raise InputError("Give either costs, or cost_ratios and base_cost, not both.")
    return {}


def method_pairs(methods: Any) -> list[list[str]]:
    """The pairs of learner and cleaning, as a study file has them."""
    is_many = isinstance(methods, Iterable) and not isinstance(methods, str | Mapping)
    pairs = [list(p) if isinstance(p, list | tuple) else [] for p in (methods if is_many else [()])]
    if not pairs or any(list(map(type, pair)) != [str, str] for pair in pairs):
        raise InputError(
            f'methods must list pairs of learner and cleaning, such as [("tree", "none")], not '
            f"{methods!r:.100}."
        )
    if twice := [tuple(pair) for pair in pairs if pairs.count(pair) > 1]:
        raise InputError(f"methods has {twice[0]} more than once.")
    return pairs


def used_by_methods(what: str, parts: dict[str, Any], names: list[str]) -> dict[str, Any]:
    if unknown := [name for name in dict.fromkeys(names) if name not in parts]:
        raise InputError(
            f"methods names the {what} {listing(unknown)}, but the study has {listing(parts, 30)}."
        )
    return {name: part for name, part in parts.items() if name in names}

"""A TOML study file, as the arguments of ``Study``."""

import tomllib
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from fastcs.core.costs import action_names
from fastcs.core.errors import InputError, about, listing
from fastcs.study.data_files import located, names_files
from fastcs.study.definitions import KINDS, make_learner, make_splitter
from fastcs.study.learner import OPTIONS, Learner, grid
from fastcs.study.random_costs import random_costs
from fastcs.study.settings import FLAGS


def read_study_file(path: Path, known_keys: Collection[str]) -> dict[str, Any]:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"this is no TOML file in UTF-8: {error}") from None
    _check_keys(content, known_keys, required=["datasets"])
    # TOML has no None, so false stands for it.
    arguments = {key: None if v is False and key not in FLAGS else v for key, v in content.items()}
    costs = partial(_costs, actions=action_names(arguments.get("actions")))

    def tables(key: str, given: Any, build: Callable[[str, Any], dict[str, Any]]) -> dict[str, Any]:
        if not isinstance(given, dict) or not all(isinstance(t, dict) for t in given.values()):
            raise InputError(f"{key} must be tables, each under a heading [{key}.NAME].")
        built: dict[str, Any] = {}
        for name, table in given.items():
            with about(f"[{key}.{name}]"):
                _check_none_strayed(table, known_keys)
                made = build(name, table)
                if twice := [title for title in made if title in built]:
                    raise InputError(f"the name {listing(twice)} is taken.")
                built |= made
        return built

    entries = content["datasets"]
    entries = entries if isinstance(entries, list) else [entries]
    arguments["datasets"] = entries = [_located(entry, path.parent) for entry in entries]
    for entry in entries:
        if isinstance(entry, dict) and "costs" in entry:
            entry["costs"] = tables("datasets.costs", entry["costs"], costs)
    for key, build in (("learners", read_learners), ("costs", costs)):
        if arguments.get(key) is not None:
            arguments[key] = tables(key, arguments[key], build)
    for key in ("noise", "cleaning", "metrics", "cv"):
        if isinstance(table := arguments.get(key), dict):
            with about(f"[{key}]"):
                _check_none_strayed(table, set(known_keys) - {"train_size", "test_size"})
                _check_none_is_code([table] if key == "cv" else table.values())
                if key == "cv":
                    arguments[key] = make_splitter(table)
                elif key == "noise":
                    arguments[key] = {name: read_noise(given) for name, given in table.items()}
    return arguments


def _check_keys(table: dict[str, Any], known: Collection[str], required: list[str]) -> None:
    for key in table:
        if key not in known:
            close = get_close_matches(key.lower(), known, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else f"The keys are {listing(known, 20)}."
            raise InputError(f"unknown key {key!r}. {hint}")
    if absent := [key for key in required if key not in table]:
        raise InputError(f"the key {listing(absent)} is missing.")


def _check_none_strayed(table: dict[str, Any], study_keys: Collection[str]) -> None:
    """In TOML, a key below a heading belongs to that table."""
    if table.get("costs", "own") not in OPTIONS["costs"]:
        raise InputError(
            "a study gives every learner its costs, from cost_ratios or [costs.NAME], unless "
            'it has costs = "own" and own_costs.'
        )
    learners_keys = (
        ("costs", "cv", "actions") if "kind" in table else ()
    )  # a learner may have these too
    if strayed := [key for key in table if key in study_keys and key not in learners_keys]:
        raise InputError(
            f"{listing(strayed)} belongs to the study: move it above the first [table]."
        )


def _located(entry: Any, folder: Path) -> Any:
    """A data file's path counts from the study file."""
    if isinstance(entry, str) and names_files(entry, folder):
        entry = {"path": entry}
    if isinstance(entry, dict) and isinstance(entry.get("path"), str):
        return entry | {"path": located(entry["path"], folder)}
    return entry


def _check_none_is_code(entries: Iterable[Any]) -> None:
    if any(isinstance(entry, dict) and "python" in entry for entry in entries):
        raise InputError("part of this was written in Python, and a study file cannot describe it.")


def read_learners(name: str, table: dict[str, Any]) -> dict[str, Any]:
    """One, or with ``grid`` several."""
    if "python" in table:
        raise InputError("this learner was built in Python, and a study file cannot describe it.")
    if "kind" not in table:
        raise InputError(f"the key 'kind' is missing; it is one of {listing(KINDS)}.")
    given = dict(table)
    kind, axes = given.pop("kind"), given.pop("grid", {})
    options = {key: given.pop(key) for key in OPTIONS if key in given and key != "noise_rates"}
    if given.get("noise_rates") == "true":  # any other value is the learner's own parameter
        options["noise_rates"] = given.pop("noise_rates")
    if options.get("costs") != "own" and (unused := given.keys() & {"own_costs", "actions"}):
        raise InputError(
            f'{listing(unused)} needs costs = "own". The study\'s keys go above the first [table].'
        )
    if isinstance(own_costs := given.pop("own_costs", None), dict) and "matrix" in own_costs:
        own_costs = _labelled(own_costs, action_names(given.get("actions")))
    if own_costs is not None:
        given["costs"] = own_costs
    if not isinstance(axes, dict) or not all(isinstance(v, list) for v in axes.values()):
        raise InputError("grid must be a table of lists, as in grid = { min_cases = [2, 10] }.")
    # Each value goes through make_learner, where false may stand for None.
    axes = {
        key: [make_learner(kind, given | {key: v}).get_params().get(key) for v in values]
        for key, values in axes.items()
    }
    return grid(name, Learner(make_learner(kind, given), **options), **axes)


def read_noise(given: Any) -> Any:
    return (
        _labelled(given, (), "observed") if isinstance(given, dict) and "matrix" in given else given
    )


def _costs(name: str, table: dict[str, Any], actions: tuple[Any, ...]) -> dict[str, Any]:
    if table.keys() & {"low", "high", "by_rarity"}:
        _check_keys(table, ["low", "high", "by_rarity"], required=["low", "high"])
        return {name: random_costs(**table)}
    return {name: _labelled(table, actions)}


def _labelled(
    table: dict[str, Any], actions: tuple[Any, ...], column: str = "predicted"
) -> pd.DataFrame:
    _check_keys(table, ["labels", "matrix"], required=["labels", "matrix"])
    labels, matrix = table["labels"], table["matrix"]
    if not isinstance(labels, list) or any(isinstance(label, list | dict) for label in labels):
        raise InputError(f"labels must be a list of the classes, not {labels!r}.")
    size, width = len(labels), len(labels) + len(actions)
    if not _is_list_of(matrix, size) or not all(_is_list_of(row, width) for row in matrix):
        more = f", then {listing(actions)}" if actions else ""
        raise InputError(
            f"for the labels {listing(labels)}, matrix needs {size} rows (true class) of "
            f"{width} numbers ({column} class{more})."
        )
    return pd.DataFrame(matrix, index=labels, columns=[*labels, *actions])


def _is_list_of(value: Any, size: int) -> bool:
    return isinstance(value, list) and len(value) == size

"""A TOML study file, as the arguments of ``Study``."""

import tomllib
from collections.abc import Collection
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from fastcs.core.costs import action_names
from fastcs.core.errors import InputError, about, listing
from fastcs.study.design.learner_definitions import KINDS, make_learner


def read_study_file(path: Path, known_keys: Collection[str]) -> dict[str, Any]:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"this is no TOML file in UTF-8: {error}") from None
    _check_keys(content, known_keys, required=["datasets"])
    arguments: dict[str, Any] = {
        key: None if value is False else value for key, value in content.items()
    }
    entries = content["datasets"]
    entries = entries if isinstance(entries, list) else [entries]
    arguments["datasets"] = [_located(entry, path.parent) for entry in entries]
    costs = partial(_costs, actions=action_names(arguments.get("actions")))
    for key, build in (("learners", _learner), ("costs", costs)):
        if arguments.get(key) is None:
            continue
        tables = arguments[key]
        if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
            raise InputError(f"{key} must be tables, each under a heading [{key}.NAME].")
        arguments[key] = {}
        for name, table in tables.items():
            with about(f"[{key}.{name}]"):
                _check_none_strayed(table, known_keys)
                arguments[key][name] = build(table)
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
    if "costs" in table:
        raise InputError("a study gives every learner its costs, from cost_ratios or [costs.NAME].")
    if strayed := [key for key in table if key in study_keys]:
        raise InputError(
            f"{listing(strayed)} belongs to the study: move it above the first [table]."
        )


def _located(entry: Any, folder: Path) -> Any:
    """A data file's path counts from the study file."""
    if isinstance(entry, dict) and isinstance(entry.get("path"), str):
        return entry | {"path": str(folder / Path(entry["path"]).expanduser())}
    return entry


def _learner(table: dict[str, Any]) -> Any:
    if "python" in table:
        raise InputError("this learner was built in Python, and a study file cannot describe it.")
    if "kind" not in table:
        raise InputError(f"the key 'kind' is missing; it is one of {listing(KINDS)}.")
    return make_learner(table["kind"], {key: table[key] for key in table if key != "kind"})


def _costs(table: dict[str, Any], actions: tuple[Any, ...]) -> pd.DataFrame:
    _check_keys(table, ["labels", "matrix"], required=["labels", "matrix"])
    labels, matrix = table["labels"], table["matrix"]
    if not isinstance(labels, list) or any(isinstance(label, list | dict) for label in labels):
        raise InputError(f"labels must be a list of the classes, not {labels!r}.")
    size, width = len(labels), len(labels) + len(actions)
    if not _is_list_of(matrix, size) or not all(_is_list_of(row, width) for row in matrix):
        more = f", then {listing(actions)}" if actions else ""
        raise InputError(
            f"for the labels {listing(labels)}, matrix needs {size} rows (true class) of "
            f"{width} numbers (predicted class{more})."
        )
    return pd.DataFrame(matrix, index=labels, columns=[*labels, *actions])


def _is_list_of(value: Any, size: int) -> bool:
    return isinstance(value, list) and len(value) == size

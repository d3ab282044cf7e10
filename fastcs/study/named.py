"""The arguments that name things, built in or the user's own: noise, cleaning and metrics."""

from collections.abc import Collection, Iterable, Mapping
from inspect import signature
from typing import Any

import pandas as pd

from fastcs.core.errors import InputError, check_choice, listing, plain
from fastcs.study.identity import function_identity


class Named:
    """``given`` is the name of what is built in, or what the user supplied."""

    def __init__(self, name: str, given: Any) -> None:
        self.name = name
        self.given = given

    def definition(self) -> Any:
        """As a study file has it."""
        return self.given if isinstance(self.given, str) else {"python": _name_of(self.given)}

    def identity(self) -> dict[str, str]:
        """What must be unchanged for stored fits to stand."""
        if isinstance(self.given, str):
            return {"it": repr(self.given)}
        return function_identity(self.given)


def definitions(entries: Mapping[str, Named]) -> Any:
    """A list, where each is built in and has its own name."""
    table = {name: entry.definition() for name, entry in entries.items()}
    return list(table) if all(name == given for name, given in table.items()) else table


def named_entries(
    argument: str, given: Any, built_in: Collection[str], *, takes_matrices: bool = False
) -> dict[str, Any]:
    """From a dict by name, or from one or a list of built-in names and functions."""
    if isinstance(given, Mapping):
        entries = [
            (name, _checked(argument, v, built_in, takes_matrices)) for name, v in given.items()
        ]
    else:
        is_many = isinstance(given, Iterable) and not isinstance(given, str | pd.DataFrame)
        values = list(given) if is_many else [given]
        if takes_matrices and any(map(pd.api.types.is_list_like, values)):
            raise InputError(f'A matrix needs a name, as in {argument}={{"confused": matrix}}.')
        values = [_checked(argument, value, built_in, False) for value in values]
        entries = [
            (value if isinstance(value, str) else _name_of(value), value) for value in values
        ]
    names = [name for name, _ in entries]
    if not names:
        raise InputError(f"{argument} is empty.")
    if wrong := [name for name in names if not isinstance(name, str) or not name]:
        raise InputError(f"A name in {argument} must be text, not {wrong[0]!r}.")
    if twice := dict.fromkeys(name for name in names if names.count(name) > 1):
        raise InputError(f"{argument} has {listing(twice)} more than once.")
    return dict(entries)


def check_function(
    subject: str, function: Any, parameters: str, keywords: Iterable[str] = ()
) -> None:
    """Refuse now what would otherwise fail in every fit."""
    try:
        signature(function).bind(*parameters.split(", "), **dict.fromkeys(keywords))
    except TypeError as error:
        raise InputError(f"{subject} is called with ({parameters}): {error}.") from None
    except ValueError:  # compiled, and silent about its signature
        pass


def _checked(argument: str, value: Any, built_in: Collection[str], takes_matrices: bool) -> Any:
    if callable(value) or (takes_matrices and pd.api.types.is_list_like(value)):
        return value
    value = plain(value)
    value = value.lower() if isinstance(value, str) else value
    check_choice(argument, value, built_in)
    return value


def _name_of(function: Any) -> str:
    function = getattr(function, "func", function)
    return getattr(function, "__name__", type(function).__name__)

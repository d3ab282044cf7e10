"""Messages that name an option as the reader would type it: an argument in Python, or a flag."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager

# The flags that are not simply the argument's name with dashes.
_FLAGS = {
    "categorical_features": "--categorical",
    "groups": "--group",
    "n_jobs": "--jobs",
    "sample_weight": "--weight",
    "random_state": "--seed",
}
_is_command_line = False  # a global, not a ContextVar, so that a command's threads see it too


@contextmanager
def command_line_wording() -> Iterator[None]:
    """Within this block, messages name the flags of the ``fastcs`` command."""
    global _is_command_line
    before, _is_command_line = _is_command_line, True
    try:
        yield
    finally:
        _is_command_line = before


def for_caller(*, python: str, command: str) -> str:
    """Choose between two wordings, where advice differs by more than an option's name."""
    return command if _is_command_line else python


def option(name: str, value: object = None) -> str:
    """Return the argument ``name``, with ``value`` if there is one, as the caller would type it.

    Examples
    --------
    >>> option("header_line"), option("decimal", ","), option("header", False)
    ('header_line=', "decimal=','", 'header=False')
    >>> with command_line_wording():
    ...     option("header_line"), option("decimal", ","), option("header", False)
    ('--header-line', '--decimal ,', '--no-header')
    """
    if not _is_command_line:
        return f"{name}=" if value is None else f"{name}={value!r}"
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    if value is False:
        return f"--no-{flag[2:]}"
    if value is None or value is True:
        return flag
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag} {shlex.quote(str(item))}" for item in values)

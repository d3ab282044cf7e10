"""A digest of a user's function or class, which changes when what it computes may have changed.

It covers the bytecode, and all that the code can reach: defaults, closures, globals, and the user's
own helpers in any module. An installed library's code counts by name alone. So do objects that the
code itself writes to, such as a cache or a log of calls: they differ from one run to the next.
"""

import dis
import hashlib
import re
import sys
from argparse import Namespace
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, timedelta
from enum import Enum
from functools import partial
from importlib import import_module
from importlib.util import find_spec, resolve_name
from numbers import Number
from pathlib import PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.core.errors import plain
from fastcs.core.frames import as_pandas
from fastcs.learners.parameters import is_estimator

NO_EFFECT = ("n_jobs", "verbose", "pre_dispatch", "memory")

_LITERALS = str, bytes, Number, Enum, PurePath, date, timedelta, range, slice, re.Pattern, np.dtype
_CODE = FunctionType, MethodType, ModuleType, partial, type
_NAMESPACES = SimpleNamespace, Namespace
_WRITING_METHODS = {
    *("add", "append", "appendleft", "clear", "discard", "extend", "insert", "pop", "popitem"),
    *("popleft", "put", "remove", "setdefault", "update", "write"),
}
_SUBSCRIPTS = "BINARY_SUBSCR", "STORE_SUBSCR", "COPY"  # the last begins a ``+=``
_MAX_DEPTH = 60


def code_digest(value: Any) -> str:
    return _Walk.over(value, with_data=True)[0]


def user_code_digest(value: Any) -> str | None:
    """None if it holds no code of the user's. Of a class, the methods count, and no data."""
    found, has_code = _Walk.over(value, with_data=not isinstance(value, type))
    return found if has_code else None


def is_library(module: str | None, file: str | None = None) -> bool:
    package = (module or "").partition(".")[0]
    file = file or getattr(sys.modules.get(module or ""), "__file__", None) or ""
    if package == "__main__":
        return False
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(PurePath(file).parts)
    return is_installed or package == "fastcs" or package in sys.stdlib_module_names


class _Use(NamedTuple):
    """What a function's bytecode does, its inner functions included."""

    steps: list[Any]
    names: dict[str, None]  # the globals and attributes that it mentions, in order
    globals: dict[str, None]
    imports: list[str]  # relative ones begin with dots
    written: set[str]  # globals, closure variables and attributes, or one entry, as "log['n']"
    written_arguments: set[str]


class _Walk:
    def __init__(self, written: set[str], with_data: bool) -> None:
        self.written, self.with_data = written, with_data
        self.has_code = False
        self._known: dict[int, tuple[Any, str]] = {}  # held, so that each id stays its own
        self._mentioned: set[str] = set()
        self._set_by: list[tuple[str, set[str]]] = []  # methods, and the attributes they write
        self._depth = 0

    @classmethod
    def over(cls, value: Any, with_data: bool) -> tuple[str, bool]:
        """Twice: what one function reads, a later one may turn out to write."""
        first = cls(set(), with_data)
        first.digest(value)
        # A method that none of the code calls, such as a setter, writes settings and no log.
        logs = (names for method, names in first._set_by if method in first._mentioned)
        walk = cls(first.written.union(*logs), with_data)
        return walk.digest(value), walk.has_code

    def digest(self, value: Any) -> str:
        value = plain(value)
        if value is None or isinstance(value, _LITERALS):
            return repr(value)
        if id(value) not in self._known:
            self._known[id(value)] = value, type(value).__name__  # for a cycle to end at
            if self._depth < _MAX_DEPTH:
                self._depth += 1
                content = repr(self._content(value)).encode(errors="replace")
                self._depth -= 1
                self._known[id(value)] = value, hashlib.sha256(content).hexdigest()[:16]
        return self._known[id(value)][1]

    def _content(self, value: Any) -> Any:
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, MethodType):
            self._mentioned.add(getattr(value, "__name__", ""))
            return self.digest(value.__func__), self.digest(value.__self__)
        if isinstance(value, partial):
            return self._partial(value)
        if isinstance(value, type):
            return self._class(value)
        if isinstance(value, ModuleType):
            return value.__name__
        if isinstance(value, property):
            return self.digest(value.fget)
        if isinstance(value, Mapping):
            return sorted((self.digest(key), self.digest(v)) for key, v in list(value.items()))
        if isinstance(value, set | frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, list | tuple | deque):
            return list(map(self.digest, value))
        if isinstance(table := as_pandas(value), pd.DataFrame | pd.Series | pd.Index):
            parts = [table] if isinstance(table, pd.Index) else [*table.axes, table]
            return [self.digest(part.to_numpy()) for part in parts]
        if isinstance(value, np.ndarray):
            cells = value.ravel().tolist() if value.dtype.hasobject else None
            content = self.digest(cells) if cells else hashlib.sha256(value.tobytes()).hexdigest()
            return value.shape, str(value.dtype), content
        return self._instance(value)

    def _function(self, function: FunctionType) -> Any:
        space, code = function.__globals__, function.__code__
        if is_library(space.get("__name__"), space.get("__file__")):
            return function.__qualname__, self.digest(getattr(function, "__wrapped__", None))
        self.has_code = True
        use = _read(code)
        self._mentioned.update(use.names)
        owner, _, name = function.__qualname__.rpartition(".")
        if owner and not owner.endswith(">") and not name.startswith("__"):
            outer = {*use.globals, *code.co_freevars}
            attributes = {n for n in use.written if n.partition("[")[0] not in outer}
            self._set_by.append((name, attributes))
            self.written |= use.written - attributes
        else:
            self.written |= use.written
        reached = {name: space[name] for name in use.globals if name in space}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not yet assigned
                reached[name] = cell.cell_contents
        reached |= {f".{name}": v for name, v in vars(function).items() if name in use.names}
        modules = [value for value in reached.values() if isinstance(value, ModuleType)]
        modules += _own_modules(use.imports, space.get("__package__"))
        for module in modules:  # which grows
            if not is_library(module.__name__, getattr(module, "__file__", None)):
                for name in use.names:
                    if name in vars(module):
                        value = reached[f"{module.__name__}.{name}"] = vars(module)[name]
                        modules += [value] * (
                            isinstance(value, ModuleType) and value not in modules
                        )
        arguments = code.co_varnames[: code.co_argcount]
        defaults = dict(zip(arguments[::-1], (function.__defaults__ or ())[::-1], strict=False))
        defaults |= function.__kwdefaults__ or {}
        given = self._members(defaults, use.written_arguments, with_data=True)
        return arguments, use.steps, given, self._members(reached, self.written, self.with_data)

    def _partial(self, call: partial[Any]) -> Any:
        code = getattr(call.func, "__code__", None)
        names = code.co_varnames[: code.co_argcount] if code else ()
        given = {names[i] if i < len(names) else str(i): v for i, v in enumerate(call.args)}
        written = _read(code).written_arguments if code else set()
        return self.digest(call.func), self._members(given | call.keywords, written, with_data=True)

    def _class(self, maker: type) -> Any:
        # A class that exec() made without a module says that it is built in.
        has_methods = any(isinstance(member, FunctionType) for member in vars(maker).values())
        if is_library(maker.__module__) and not (maker.__module__ == "builtins" and has_methods):
            return maker.__name__
        self.has_code = True
        members = {name: getattr(v, "__func__", v) for name, v in vars(maker).items()}
        members = {n: v for n, v in members.items() if n[:2] != "__" or isinstance(v, FunctionType)}
        bases = list(map(self.digest, maker.__bases__))
        return bases, self._members(members, self.written, self.with_data)

    def _instance(self, value: Any) -> Any:
        maker = self.digest(type(value))
        if is_estimator(value):  # what a fit has left on it does not count
            known = value.get_params(deep=False).items()
            return maker, [(name, self.digest(v)) for name, v in known if name not in NO_EFFECT]
        state = dict(getattr(value, "__dict__", {}))
        for name in getattr(type(value), "__slots__", ()):
            state[name] = getattr(value, name, None)
        if is_library(type(value).__module__) and not isinstance(value, _NAMESPACES):
            # Its workings are its own affair, but it may hold settings, or wrap the user's code.
            state = {name: v for name, v in state.items() if _is_setting(name, v)}
            state["name"] = getattr(value, "__name__", None)
        return maker, self._members(state, self.written, with_data=True)

    def _members(self, members: Mapping[str, Any], written: set[str], with_data: bool) -> Any:
        def counts(name: str, value: Any) -> bool:
            is_data = not isinstance(value, (*_CODE, property))
            whole = written if isinstance(value, dict) else {n.partition("[")[0] for n in written}
            return not is_data or (with_data and name.rpartition(".")[2] not in whole)

        def unwritten(name: str, value: Any) -> Any:
            if not isinstance(value, dict):
                return value
            name = name.rpartition(".")[2]
            kept = {k: v for k, v in list(value.items()) if f"{name}[{k!r}]" not in written}
            return kept if len(kept) < len(value) else value

        counted = ((name, v) for name, v in sorted(members.items()) if counts(name, v))
        return [(name, self.digest(unwritten(name, v))) for name, v in counted]


def _is_setting(name: str, value: Any) -> bool:
    if isinstance(value, FunctionType | partial) or name == "_kwargs":  # as a scorer has them
        return True
    return not name.startswith("_") and isinstance(value, (*_LITERALS, tuple, dict, np.ndarray))


def _read(code: CodeType) -> _Use:
    use = _Use([], {}, {}, [], set(), set())
    steps = [step for step in dis.get_instructions(code) if step.opname != "NOP"]
    # An expression that is written to, as in ``log[key].append(x)``, starts where its name does.
    written_at = {_start(step) for step in steps if _writes(step)}
    for at, step in enumerate(steps):
        kind, argument = step.opname, step.argval
        if isinstance(argument, CodeType):
            inner = _read(argument)
            use.names.update(inner.names)
            use.globals.update(inner.globals)
            use.imports.extend(inner.imports)
            use.written.update(inner.written)
            argument = inner.steps
        elif isinstance(argument, frozenset):
            argument = sorted(map(repr, argument))
        elif step.opcode in dis.hasname:
            use.names[argument] = None
        use.steps.append((kind, argument))
        if kind in ("LOAD_GLOBAL", "LOAD_NAME"):
            use.globals[argument] = None
        elif kind == "IMPORT_NAME" and isinstance(level := steps[at - 2].argval, int):
            use.imports.append("." * level + argument)
        if kind == "STORE_GLOBAL" or (kind == "STORE_DEREF" and argument in code.co_freevars):
            use.written.add(argument)
        elif (
            _start(step) in written_at and isinstance(argument, str | tuple) and "CONST" not in kind
        ):
            names = [argument] if isinstance(argument, str) else argument
            key, then = (steps[min(at + n, len(steps) - 1)] for n in (1, 2))
            if key.opname == "LOAD_CONST" and then.opname in _SUBSCRIPTS:
                names = [f"{name}[{key.argval!r}]" for name in names]
            if "FAST" in kind or argument in code.co_cellvars:
                use.written_arguments.update(names)
            elif not code.co_name.endswith("init__"):  # which sets an object up, and no more
                use.written.update(names)
    return use


def _writes(step: dis.Instruction) -> bool:
    if step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
        return step.argval in _WRITING_METHODS
    return step.opname in ("STORE_SUBSCR", "STORE_SLICE", "STORE_ATTR", "DELETE_SUBSCR")


def _start(step: dis.Instruction) -> Any:
    return step.positions and (step.positions.lineno, step.positions.col_offset)


def _own_modules(imports: list[str], package: str | None) -> Iterator[ModuleType]:
    """Those of the user's that a function imports when it runs."""
    for name in imports:
        with suppress(ImportError, ValueError):
            name = resolve_name(name, package)
            top = name.partition(".")[0]
            if (spec := find_spec(top)) and not is_library(top, spec.origin):
                yield from (import_module(top), import_module(name))

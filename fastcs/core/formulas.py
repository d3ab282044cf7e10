"""A cost as a formula over columns: its text is parsed into a small tree, and never run.

Model files and study files carry formulas, so only the operations listed here exist, all on
doubles, and a formula's size is bounded. A missing value makes missing whatever depends on it.
"""

import ast
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from itertools import count, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastcs.core.errors import InputError
from fastcs.core.limits import MAX_FORMULA_CHARACTERS, MAX_FORMULA_DEPTH
from fastcs.kernels.common.arrays import Floats


class Operation(NamedTuple):
    name: str  # a key of OPERATIONS
    operands: tuple["Term", ...]


Term: TypeAlias = float | str | Operation  # text names a column


def _keeping_missing(function: np.ufunc) -> Callable[[Any, Any], Any]:
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), np.nan, function(a, b))


OPERATIONS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda a, b: np.divide(a, b + 0.0),  # SQL cannot tell -0 from 0
    "**": _keeping_missing(np.power),
    "<": _keeping_missing(np.less),
    "<=": _keeping_missing(np.less_equal),
    ">": _keeping_missing(np.greater),
    ">=": _keeping_missing(np.greater_equal),
    "==": _keeping_missing(np.equal),
    "!=": _keeping_missing(np.not_equal),
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
    "abs": np.abs,
    "log": np.log,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "where": lambda test, a, b: np.where(np.isnan(test), np.nan, np.where(test, a, b)),
}
_SIGNS = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Pow: "**",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
}
_ARGUMENTS = {"min": None, "max": None, "abs": 1, "log": 1, "exp": 1, "sqrt": 1, "where": 3}
_GRAMMAR = (
    f"A formula holds numbers, columns, + - * / **, brackets, comparisons, and "
    f"{', '.join(_ARGUMENTS)}. A column whose name is no identifier stands in `backticks`."
)


@dataclass(frozen=True)
class Formula:
    text: str
    term: Term = field(repr=False)
    columns: tuple[str, ...] = field(repr=False)

    def evaluate(self, columns: Mapping[str, Any]) -> Floats:
        with np.errstate(all="ignore"):
            return _value(self.term, columns)


@lru_cache(maxsize=256)
def parse_formula(text: str) -> Formula:
    try:
        term = _Parser(text).term
    except InputError as error:
        shown = repr(text) if len(text) <= 200 else f"{text[:60]!r}…"
        raise InputError(f"The cost {shown} is no number or formula: {error}") from None
    return Formula(text.strip(), term, tuple(dict.fromkeys(columns_of(term))))


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_FORMULA_CHARACTERS:
            raise InputError(f"it is longer than {MAX_FORMULA_CHARACTERS:,} characters.")
        self._quoted: dict[str, str] = {}
        self._aliases = (alias for i in count() if (alias := f"column_{i}") not in text)
        self._n_terms = 0
        self._source = " ".join(re.sub("`((?:[^`]|``)+)`", self._alias, text).split())
        if stray := re.search(r"""[#'"\\;:%^$&|@~`\[\]{}]""", self._source):
            raise InputError(f"it has {stray[0]!r}. {_GRAMMAR}")
        try:
            tree = ast.parse(self._source, mode="eval")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise InputError(f"it cannot be read. {_GRAMMAR}") from None
        self.term = self._term(tree.body, 0)

    def _alias(self, quoted: re.Match[str]) -> str:
        alias = next(self._aliases)
        self._quoted[alias] = quoted[1].replace("``", "`")
        return f" {alias} "

    def _term(self, node: ast.expr, depth: int) -> Term:
        self._n_terms += 1  # a < b < c has b twice, so the length alone is no bound
        if depth > MAX_FORMULA_DEPTH or self._n_terms > MAX_FORMULA_CHARACTERS:
            raise InputError(f"it is too intricate. It may nest {MAX_FORMULA_DEPTH} operations.")

        def operation(name: str, *operands: ast.expr) -> Term:
            return _folded(name, *(self._term(operand, depth + 1) for operand in operands))

        match node:
            case ast.Constant(value=int() | float() as number):
                return float(number) if number < 1e308 else np.inf
            case ast.Name():  # as it is written, since Python takes µ and μ for one letter
                name = self._source.encode()[node.col_offset : node.end_col_offset].decode()
                return self._quoted.get(name, name)
            case ast.UnaryOp(op=ast.UAdd() | ast.USub() as sign):
                return operation("+" if type(sign) is ast.UAdd else "-", _ZERO, node.operand)
            case ast.BinOp(op=sign) if type(sign) in _SIGNS:
                return operation(_SIGNS[type(sign)], node.left, node.right)
            case ast.Compare(ops=signs) if all(type(sign) in _SIGNS for sign in signs):
                pairs = zip(signs, pairwise([node.left, *node.comparators]), strict=True)
                depth += len(signs) - 1
                tests = [operation(_SIGNS[type(sign)], *pair) for sign, pair in pairs]
                return reduce(lambda a, b: _folded("*", a, b), tests)
            case ast.Call(func=ast.Name(id=name), keywords=[]) if name in _ARGUMENTS:
                wanted, given = _ARGUMENTS[name], len(node.args)
                if given != (wanted or max(given, 2)):
                    raise InputError(f"{name} takes {wanted or '2 or more'}, not {given}, values.")
                return operation(name, *node.args)
        part = ast.get_source_segment(self._source, node) or ""
        part = re.sub(r" ?(column_\d+) ?", lambda m: self._quoted.get(m[1], m[0]), part)
        raise InputError(f"it has {part!r:.80}. {_GRAMMAR}")


_ZERO = ast.Constant(0)


def _folded(name: str, *operands: Term) -> Term:
    """The operation, or its value if it reads no column."""
    if not all(isinstance(operand, float) for operand in operands):
        return Operation(name, operands)
    with np.errstate(all="ignore"):
        return float(OPERATIONS[name](*operands))


def columns_of(term: Term) -> Iterator[str]:
    if isinstance(term, str):
        yield term
    elif isinstance(term, Operation):
        for operand in term.operands:
            yield from columns_of(operand)


def _value(term: Term, columns: Mapping[str, Any]) -> Any:
    if isinstance(term, Operation):
        return OPERATIONS[term.name](*(_value(operand, columns) for operand in term.operands))
    return columns[term] if isinstance(term, str) else term

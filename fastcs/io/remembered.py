"""Recording how a model's training file was read, and reading later files in the same way."""

from contextlib import suppress
from dataclasses import replace
from os import PathLike
from typing import Any, TypeAlias

from fastcs.core.errors import InputError
from fastcs.data.schema import Schema
from fastcs.io.formats import open_source
from fastcs.io.matching import Matcher
from fastcs.io.source import Format, Options, Source

Remembered: TypeAlias = dict[str, Any]  # some of FIELDS

# The file's kind, and the options that were given or that its cells showed.
FIELDS: dict[str, Any] = {
    "kind": str,
    "header": bool,
    "header_line": int,
    "separator": str,
    "encoding": str,
    "sheet": str,
    "decimal": str,
    "dates": str,
    "missing": list,
}
_LAYOUT = ("header", "header_line", "separator", "encoding", "sheet")
_PLAIN = Options()


def remember(source: Source) -> Remembered:
    """Return the options that a model should keep. Call this after the cells are parsed."""
    options = replace(
        source.options, decimal=_settled(source.number_format), dates=_settled(source.date_format)
    )
    given = {name: getattr(options, name) for name in FIELDS if _is_given(options, name)}
    if options.missing:
        given["missing"] = list(map(str, options.missing))
    return {"kind": _kind(source), **given}


def open_like(
    remembered: Remembered,
    file: str | PathLike[str],
    options: Options,
    schema: Schema,
    *,
    whole: bool = True,
) -> Source:
    """Open a file, using the ``remembered`` options wherever ``options`` does not set them.

    The texts for missing values apply to any file. The other options apply only to a file of the
    same format: the layout if it finds the model's columns, and the decimal mark and order of dates
    if the cells are ambiguous.
    """
    kept = {name: value for name, value in remembered.items() if not _is_given(options, name)}
    if options.header_line or not options.header:  # these two contradict each other
        kept = {name: value for name, value in kept.items() if not name.startswith("header")}
    options = replace(options, missing=kept.get("missing", options.missing))
    source = None
    if layout := {name: kept[name] for name in _LAYOUT if name in kept}:
        with suppress(InputError):
            alike = open_source(file, replace(options, **layout), whole=whole)
            Matcher(replace(alike, notes=[]), schema)
            source = alike if _kind(alike) == kept.get("kind") else None
    source = source or open_source(file, options, whole=whole)
    if _kind(source) == kept.get("kind"):
        source.number_format.remembered = kept.get("decimal")
        source.date_format.remembered = kept.get("dates")
    return source


def _is_given(options: Options, name: str) -> bool:
    return getattr(options, name, None) != getattr(_PLAIN, name, None)


def _settled(format_: Format) -> str | None:
    return format_.given or (min(format_.seen) if len(format_.seen) == 1 else None)


def _kind(source: Source) -> str:
    """Return the file's format, such as "Parquet", without the name of a sheet or another file."""
    return "workbook" if source.form.startswith("sheet ") else source.form.partition(",")[0]

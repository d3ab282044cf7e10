"""The files of SPSS, Stata and SAS, by pyreadstat. A row's line is its number, counted from 1."""

import codecs
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fastcs.core.errors import InputError, listing
from fastcs.core.limits import MAX_COLUMNS, check_limit
from fastcs.core.wording import option
from fastcs.data.schema import Column
from fastcs.io.readers.compression import format_suffix, whole_bytes
from fastcs.io.source import Block, Options, Source, check_table_size

PROGRAMS = {  # by suffix: the program, and pyreadstat's function
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
    ".dta": ("Stata", "read_dta"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}
_DAY_SECONDS = 24 * 60 * 60


def open_spss_stata(path: Path, options: Options) -> Source:
    program, function = PROGRAMS[format_suffix(path)]
    try:
        import pyreadstat
    except ImportError:
        raise InputError(
            f"{path.name} is a file of {program}, which needs pyreadstat: pip install pyreadstat"
        ) from None
    content = whole_bytes(path)

    def read(**settings: Any) -> Any:
        if options.encoding != "utf-8" and function != "read_por":  # the default is the file's
            settings["encoding"] = _iconv_name(options.encoding)
        content.seek(0)
        try:
            return getattr(pyreadstat, function)(content, **settings)
        except Exception as error:  # a damaged value can cause any kind of error
            raise InputError(f"{path.name} cannot be read as {program}'s: {error}") from None

    about = read(metadataonly=True)[1]
    check_limit(f"columns in {path.name}", about.number_columns, MAX_COLUMNS, "Select columns.")
    check_table_size(path, about.number_rows or 0, about.number_columns)
    frame, about = read()
    for name, kind in about.readstat_variable_types.items():
        if kind == "float" and frame[name].dtype == np.float64:  # pyreadstat has widened it
            frame[name] = frame[name].astype(np.float32)
    columns = {name: pa.array(cells, from_pandas=True) for name, cells in frame.items()}
    # pyreadstat turns durations into clock times, which start again after 24 hours.
    if times := [name for name, cells in columns.items() if pa.types.is_time(cells.type)]:
        ticks = read(usecols=times, disable_datetime_conversion=True)[0]
        for name, seconds in (ticks / (1000 if program == "Stata" else 1)).items():
            if ((seconds < 0) | (seconds >= _DAY_SECONDS)).any():
                columns[name] = pa.array(pd.to_timedelta(seconds, unit="s"))
    blocks = [Block(list(columns.values()), np.arange(len(frame)) + 1)]
    source = Source(path, program, list(frame), iter(blocks), stores_types=True, usual_decimal=None)
    for name, labels in about.variable_value_labels.items():
        is_ordinal = about.variable_measure.get(name) == "ordinal"
        _label_values(source, name, labels, set(frame[name].dropna().unique()) - {""}, is_ordinal)
    return source


def _iconv_name(encoding: str) -> str:
    """Translate Python's name for an encoding, such as latin-1, to the one that iconv knows."""
    try:
        name = codecs.lookup(encoding).name.replace("_", "-").replace("iso8859", "iso-8859")
    except LookupError:
        return encoding
    return {"mac-roman": "macintosh", "utf-8-sig": "utf-8"}.get(name, name)


def _label_values(
    source: Source, name: str, labels: dict[Any, str], values: set[Any], is_ordinal: bool
) -> None:
    """Record a column's value labels. It is categorical only if every value has a label.

    Ages in which only 99 has a label, for example, remain numbers.
    """
    used = {code: labels[code].strip() for code in sorted(values & labels.keys())}
    source.value_labels[name] = used = {code: label for code, label in used.items() if label}
    if used and len(used) == len(values):
        kind: Any = "ordered" if is_ordinal else "category"
        source.declared[name] = Column(name, kind, tuple(dict.fromkeys(used.values())))
    elif used:
        shown = listing((f"{code} = {label}" for code, label in used.items()), 3)
        source.note(
            f"Only some values of {name!r} have labels ({shown}). Numbers are read as numbers, "
            f"unless {option('missing')} or {option('categorical')} says otherwise."
        )

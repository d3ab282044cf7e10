"""The files of SPSS, Stata and SAS, by pyreadstat. A row's line is its number, counted from 1."""

from pathlib import Path
from typing import Any

import numpy as np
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
        if options.encoding != "utf-8" and function != "read_por":  # else the file's own holds
            settings["encoding"] = options.encoding
        content.seek(0)
        try:
            return getattr(pyreadstat, function)(content, **settings)
        except Exception as error:  # its own two kinds, and whatever a damaged value causes
            raise InputError(f"{path.name} cannot be read as {program}'s: {error}") from None

    about = read(metadataonly=True)[1]
    check_limit(f"columns in {path.name}", about.number_columns, MAX_COLUMNS, "Select columns.")
    check_table_size(path, about.number_rows or 0, about.number_columns)
    frame, about = read()
    columns = [pa.array(cells, from_pandas=True) for _, cells in frame.items()]
    blocks = [Block(columns, np.arange(len(frame)) + 1)]
    source = Source(path, program, list(frame), iter(blocks), stores_types=True)
    for name, labels in about.variable_value_labels.items():
        is_ordinal = about.variable_measure.get(name) == "ordinal"
        _label_values(source, name, labels, set(frame[name].dropna().unique()) - {""}, is_ordinal)
    return source


def _label_values(
    source: Source, name: str, labels: dict[Any, str], values: set[Any], is_ordinal: bool
) -> None:
    """Codes are categories if each has a label. Ages with a label for 99 are still numbers."""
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

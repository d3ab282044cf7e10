"""Which reader a file gets, by its suffix."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from fastcs.core.errors import InputError
from fastcs.core.limits import MAX_FILE_BYTES, check_limit
from fastcs.io.readers.arff import is_arff, open_arff
from fastcs.io.readers.c5 import open_c5, sibling
from fastcs.io.readers.delimited import open_delimited
from fastcs.io.readers.parquet import open_parquet
from fastcs.io.readers.workbook import open_workbook
from fastcs.io.source import Options, Source

_READERS = {
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), open_workbook),
    **dict.fromkeys((".parquet", ".pq"), open_parquet),
    **dict.fromkeys((".data", ".test", ".cases"), open_c5),
    ".arff": open_arff,
}
_PACKED = (".gz", ".bz2", ".xz", ".zip", ".zst", ".7z")
_OTHER_FORMATS = (".json", ".jsonl", ".xml", ".html", ".pdf", ".docx", ".numbers", ".fastcs")


def open_source(file: str | PathLike[str], options: Options, *, whole: bool = True) -> Source:
    """``whole`` says that all rows will be held at once, so that the limits on size apply."""
    path = _rows_file(Path(file).expanduser())
    suffix = path.suffix.lower()
    if suffix in _PACKED:
        raise InputError(f"{path.name} is compressed. Unpack it first.")
    if suffix in _OTHER_FORMATS:
        raise InputError(
            f"{path.name} is no table that fastcs reads: CSV, TSV, a workbook, Parquet, ARFF or "
            "C5.0's files."
        )
    reader = _READERS.get(suffix, open_delimited)
    try:
        if whole:
            size = path.stat().st_size
            check_limit(f"bytes in {path.name}", size, MAX_FILE_BYTES, "Use a sample of its rows.")
        if suffix == ".dat" and is_arff(path, options):
            reader = open_arff
        return replace(reader(path, options), options=options)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


def _rows_file(path: Path) -> Path:
    """C5.0's users name a data set by its stem or by its .names file."""
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name the file of rows in it.")
    if path.suffix.lower() == ".names" and path.exists():
        if data := sibling(path, ".data"):
            return data
        raise InputError(f"{path.name} holds no rows, and {path.stem}.data is not beside it.")
    if path.exists():
        return path
    if data := sibling(path.with_name(f"{path.name}.names"), ".data"):
        return data
    raise InputError(f"There is no file {path}.")

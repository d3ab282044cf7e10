"""Where a command's result goes: never over its input, and to a file only once it is whole."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from fastcs.core.errors import InputError
from fastcs.io.atomic import replacing
from fastcs.io.inputs import check_not_input, protect
from fastcs.io.spreadsheet import write_csv

if TYPE_CHECKING:
    from fastcs.analysis.ranking import Verdict
    from fastcs.analysis.results import Results
    from fastcs.study.workers import Workers

_C5_SUFFIXES = (".names", ".data", ".test", ".costs", ".cases")
_STUDY_FILE_MARK = b"# Written by fastcs compare, which replaces it while this line stands.\n"
_STUDY_TABLES = ("folds.csv", "summary.csv", "comparisons.csv")
_OTHER_TABLES = (".xlsx", ".xls", ".ods", ".parquet", ".arff")


def _protect(inputs: Iterable[Path | None]) -> None:
    """Protect inputs before they are read, so that a command refuses before its work."""
    for path in _with_companions(path.expanduser() for path in inputs if path):
        protect(path)


def study_data_files(results: "Results") -> list[Path]:
    """Return the files that a study's data sets were read from."""
    entries = results.description.definition.get("datasets", [])
    entries = entries.values() if isinstance(entries, dict) else entries
    return [Path(entry["path"]) for entry in entries if isinstance(entry, dict) and "path" in entry]


def _with_companions(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        yield path
        if path.name and (path.suffix.lower() in _C5_SUFFIXES or not path.exists()):
            stem = path.stem if path.exists() else path.name
            for suffix in _C5_SUFFIXES:
                yield from (path.with_name(stem + suffix), path.with_name(stem + suffix.upper()))


def checked_file(out: Path, inputs: Iterable[Path | None]) -> Path:
    """Return ``out``, or refuse it now if writing it would fail or destroy an input."""
    out = out.expanduser()
    _protect(inputs)
    check_not_input(out)
    if out.is_dir():
        raise InputError(f"--out {out} is a folder. Name a file.")
    if not out.parent.is_dir():
        raise InputError(f"--out: there is no folder {out.parent}.")
    if not os.access(out if out.exists() else out.parent, os.W_OK):
        raise InputError(f"--out: {out} may not be written.")
    return out


def checked_folder(
    out: Path, inputs: Sequence[Path | None], tables: Iterable[str] = _STUDY_TABLES
) -> Path:
    out = out.expanduser()
    if out.exists() and not out.is_dir():
        raise InputError(f"--out {out} is a file. Name a folder.")
    _protect(inputs)
    for name in (*tables, "report.html", "tables.tex"):
        check_not_input(out / name)
    return out


def checked_evaluation_folder(out: Path, inputs: Sequence[Path | None]) -> Path:
    from fastcs.report.folder import EVALUATION_TABLES, check_no_study, names_page

    out = out.expanduser()
    if names_page(out):
        return checked_file(out, inputs)
    check_no_study(out)
    return checked_folder(out, inputs, EVALUATION_TABLES)


def checked_csv(out: Path | None, inputs: Iterable[Path | None]) -> Path | None:
    if out is None or str(out) == "-":
        return None
    if out.suffix.lower() in (*_OTHER_TABLES, ".fastcs"):
        raise InputError(f"--out gets CSV, so {out.name} would not open. End its name in .csv.")
    return checked_file(out, inputs)


def checked_model(out: Path, inputs: Sequence[Path | None]) -> Path:
    out = checked_file(out, inputs)
    if out.suffix.lower() in (*_OTHER_TABLES, *_C5_SUFFIXES, ".csv", ".tsv"):
        raise InputError(f"--out gets a model, and {out.name} names a table. End it in .fastcs.")
    return out


@contextmanager
def reporting(
    results: "Results",
    folder: Path | None,
    verdict: "Verdict | None" = None,
    *,
    figures: bool = True,
    jobs: int = -1,
    workers: "Workers | None" = None,
) -> Iterator[None]:
    """Write a study's files after the block, even if the reader of its pipe has left."""
    from fastcs.report.csv_files import write_fits
    from fastcs.report.drawing import Drawing
    from fastcs.report.view import View

    def write() -> None:
        if folder and drawing:
            from fastcs.report.folder import write_folder  # matplotlib is slow to import

            write_folder(drawing, folder, verdict)
            print(f"Tables, figures and report.html are in {folder}", file=sys.stderr)
        elif folder:
            write_fits(results.folds, results.description, folder)
            print(f"folds.csv and summary.csv are in {folder}", file=sys.stderr)

    drawing = None
    if folder:
        checked_folder(folder, study_data_files(results))
        if figures:
            drawing = Drawing(View.of(results.folds, results.description), jobs, workers)
    with closing(drawing) if drawing else nullcontext():
        try:
            yield
        except Exception:  # not KeyboardInterrupt: Ctrl-C and SIGTERM end the command at once
            write()
            raise
        write()


def write_study_file(definition: str, folder: Path) -> None:
    """Write study.toml, unless one exists that lacks the first line which fastcs writes."""
    path = folder / "study.toml"
    if path.exists() and not path.read_bytes().startswith(_STUDY_FILE_MARK):
        print(f"  Note: {path} is yours and stays; report.html has this study's.", file=sys.stderr)
        return
    with replacing(path) as stream:
        stream.write(_STUDY_FILE_MARK + definition.encode(errors="replace"))


def write_frames(frames: Iterable[pd.DataFrame], out: Path | None) -> int:
    """Write one CSV table to a file or to standard output, and return the number of rows."""
    with nullcontext(sys.stdout.buffer) if out is None else replacing(out) as stream:
        return write_csv(frames, stream)

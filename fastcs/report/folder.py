"""The files that a study or an evaluation ends in: tables, figures as PNG and PDF, and the page."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path

import pandas as pd

from fastcs.analysis.evaluation.measures import Measures
from fastcs.analysis.ranking import Verdict
from fastcs.core.errors import InputError
from fastcs.io.atomic import replacing
from fastcs.report.csv_files import write_fits, write_table
from fastcs.report.drawing import Drawing
from fastcs.report.drawn import Drawn
from fastcs.report.figures.evaluation import evaluation_figures
from fastcs.report.page.render import comparison_page, evaluation_page, page
from fastcs.report.tables.catalogue import report_tables
from fastcs.report.tables.latex import typeset
from fastcs.report.view import View
from fastcs.study.description import Description

PAGE = "report.html"
EVALUATION_TABLES = [
    f"{name}.csv"
    for name in ("summary", "confusion", "calibration", "capacity", "segments", "drift")
]


def write_folder(drawing: Drawing, out: Path, verdict: Verdict | None = None) -> Path:
    """Write every file into the folder ``out``, the raw figures first. Returns the page's path.

    With the ``verdict`` of a comparison, the page is about that.
    """
    view = drawing.view
    write_fits(view.folds, view.description, out)
    if view.comparisons is not None and len(view.comparisons):
        write_table(view.comparisons, out / "comparisons.csv")
    tables = report_tables(view)
    _write(typeset(chain.from_iterable(tables.values()), standalone=True), out / "tables.tex")
    figures = list(_saved(drawing.figures(), out))
    if verdict is None:
        _write(page(view, figures, tables), out / PAGE)
    else:
        of_winner = _saved(evaluation_figures(verdict.measures), out)
        _write(comparison_page(verdict, of_winner), out / PAGE)
    return out / PAGE


def write_report(
    folds: pd.DataFrame, description: Description, path: str | os.PathLike[str], n_jobs: int | None
) -> Path:
    """The page alone if ``path`` names an HTML file, and else the whole folder."""
    path, view = Path(path), View.of(folds, description)
    is_page = names_page(path)
    with closing(Drawing(view, n_jobs)) as drawing:
        if not is_page:
            return write_folder(drawing, path)
        path.parent.mkdir(parents=True, exist_ok=True)
        tables = report_tables(view)
        _write(page(view, drawing.figures(), tables), path)
    return path


def write_evaluation(
    measures: Measures, path: str | os.PathLike[str], subject: str | None = None
) -> Path:
    """As `write_report`. ``subject`` stands in the title."""
    path, figures = Path(path), evaluation_figures(measures)
    if not names_page(path):
        check_no_study(path)
        path.mkdir(parents=True, exist_ok=True)
        for name, table in measures.flat_tables().items():
            write_table(table, path / f"{name}.csv")
        path, figures = path / PAGE, _saved(figures, path)
    path.parent.mkdir(parents=True, exist_ok=True)
    _write(evaluation_page(measures, figures, subject or measures.model), path)
    return path


def names_page(path: Path) -> bool:
    """Or else a folder."""
    if path.suffix.lower() in (".pdf", ".png", ".tex", ".csv", ".md") and not path.is_dir():
        raise InputError(f"A report is an .html file or a folder, not a {path.suffix} file.")
    return path.suffix.lower() in (".html", ".htm")


def check_no_study(folder: Path) -> None:
    if (folder / "folds.csv").exists():
        raise InputError(
            f"{folder} holds a study's report, which this would replace. Name another."
        )


def _saved(figures: Iterable[Drawn], out: Path) -> Iterator[Drawn]:
    for drawn in figures:
        _write(drawn.png, out / f"{drawn.stem}.png")
        _write(drawn.pdf, out / f"{drawn.stem}.pdf")
        yield drawn


def _write(content: str | bytes, path: Path) -> None:
    with replacing(path) as stream:
        stream.write(content.encode(errors="replace") if isinstance(content, str) else content)

"""``fastcs report``: the tables, figures and page of a stored study, finished or not."""

import sys
from pathlib import Path
from typing import Annotated

import typer


def report(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A folder that `fastcs run --out` wrote to.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the report here, not to the study.")
    ] = None,
) -> None:
    """Write the report of a finished or partial study."""
    from fastcs import load_results
    from fastcs.report.folder import write_folder
    from fastcs.report.tables.terminal import print_summary

    results = load_results(folder.expanduser())
    out = (out or folder).expanduser()
    try:
        print_summary(results)
    finally:  # even if the reader of a pipe has left
        write_folder(results.folds, results.description, out)
    print(f"Tables, figures and report.html are in {out}", file=sys.stderr)

"""``fastcs report``: the tables, figures and page of a stored study, finished or not."""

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
    from fastcs.cli.output import reporting
    from fastcs.report.tables.terminal import print_summary

    results = load_results(folder.expanduser())
    with reporting(results, (out or folder).expanduser()):
        print_summary(results)

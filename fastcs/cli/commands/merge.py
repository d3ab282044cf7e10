"""``fastcs merge``: the shards of a study, joined into one folder with its report."""

from pathlib import Path
from typing import Annotated

import typer

from fastcs.cli.flags import NoReport


def merge(
    folders: Annotated[
        list[Path], typer.Argument(metavar="DIR...", help="The --out of each `fastcs run --shard`.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the whole study.")],
    no_report: NoReport = False,
) -> None:
    """Join the shards of a study, and write its report."""
    from fastcs import merge_results
    from fastcs.cli.output import reporting
    from fastcs.report.tables.terminal import print_summary

    results = merge_results(folders, out=out)
    with reporting(results, out.expanduser(), figures=not no_report):
        print_summary(results)

"""``fastcs run``: from a study file to a table on the screen and a folder of figures."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from fastcs.cli.flags import Jobs
from fastcs.core.errors import InputError

_DEMO = Path(__file__).with_name("wdbc.toml")
_RUNS = Path("runs")


def run(
    study_file: Annotated[
        Path | None,
        typer.Argument(metavar="[STUDY.toml]", help="Without one, the noise study on WDBC."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Keep each fit here as it finishes, so that the same command resumes the study. "
            f"Without it, only the tables, figures and report are written, to {_RUNS}/STUDY.",
        ),
    ] = None,
    jobs: Jobs = -1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
) -> None:
    """Run a study of learners under label noise and costs."""
    from fastcs.cli.output import reporting
    from fastcs.report.tables.terminal import print_summary
    from fastcs.study.study import Study

    study_file = study_file or _DEMO
    study = Study.from_file(study_file)
    folder = (out or _RUNS / study_file.stem).expanduser()
    folder.mkdir(parents=True, exist_ok=True)  # fails now, not after hours of work
    try:
        results = study.run(n_jobs=jobs, out=out, scheduler=scheduler)
    except KeyboardInterrupt:
        advice = "The same command resumes it." if out else "With --out, a study can be resumed."
        print(f"Stopped. {advice}", file=sys.stderr)
        raise
    with reporting(results, folder):
        print_summary(results)
    if results.folds["error"].notna().all():
        raise InputError(f"Every fit failed. The first: {results.folds['error'].iloc[0]}")

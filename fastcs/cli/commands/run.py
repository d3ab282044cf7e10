"""``fastcs run``: from a study file to a table on the screen and a folder of figures."""

import re
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from fastcs.cli.flags import Jobs, NoReport, Repeated
from fastcs.core.errors import InputError

_DEMO = Path(__file__).with_name("wdbc.toml")
_RUNS = Path("runs")


def run(
    context: typer.Context,
    study_file: Annotated[
        Path | None,
        typer.Argument(metavar="[STUDY.toml]", help="Without one, the noise study on WDBC."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help=f"The folder for the fits, tables, figures and report; {_RUNS}/STUDY by default. "
            "The same command resumes the study there.",
        ),
    ] = None,
    jobs: Jobs = -1,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    shard: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Do only part I of N, from 1; `fastcs merge` joins them."),
    ] = None,
    redo: Annotated[
        Repeated,
        typer.Option(
            metavar="NAME",
            help="Discard the stored fits of this learner, noise model, cleaning arm, metric, "
            "cost matrix or data set.",
        ),
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="A fit that takes longer has failed.")
    ] = None,
    no_report: NoReport = False,
) -> None:
    """Run a study of learners under label noise and costs."""
    from fastcs.cli.output import checked_folder, reporting
    from fastcs.core.threads import count_threads
    from fastcs.report.drawing import RENDERING
    from fastcs.report.tables.terminal import print_summary
    from fastcs.study.study import Study
    from fastcs.study.workers import Workers

    part = None if shard is None else _read_shard(shard, out)
    workers = context.with_resource(closing(Workers(RENDERING)))
    if not no_report and count_threads(jobs) > 1:
        workers.start(has_run_nothing=True)  # so that they are ready to draw when the study ends
    study_file = study_file or _DEMO
    study = Study.from_file(study_file)
    folder = checked_folder(out or _RUNS / study_file.stem, [study_file])
    try:
        results = study.run(
            jobs, folder, scheduler=scheduler, shard=part, redo=redo or (), time_limit=time_limit
        )
    except KeyboardInterrupt:
        command = "The same command without --redo" if redo else "The same command"
        print(f"Stopped. {command} resumes it.", file=sys.stderr)
        raise
    with reporting(results, folder, figures=not no_report, jobs=jobs, workers=workers):
        print_summary(results)
    if len(results.folds) and results.folds["error"].notna().all():
        raise InputError(f"Every fit failed. The first: {results.folds['error'].iloc[0]}")


def _read_shard(text: str, out: Path | None) -> tuple[int, int] | None:
    from fastcs.study.grid import check_shard

    if not (numbers := re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text.strip())):
        raise InputError(f"--shard must be like 3/10, for the third of ten, not {text!r}.")
    if out is None:
        raise InputError("--shard needs --out, a folder of this shard's own for fastcs merge.")
    return check_shard((int(numbers[1]), int(numbers[2])))

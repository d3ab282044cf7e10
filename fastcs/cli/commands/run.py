"""``fastcs run``: from a study file to a table on the screen and a folder of figures."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from fastcs.cli.flags import Jobs, NoReport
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
    shard: Annotated[
        str | None,
        typer.Option(metavar="I/N", help="Do only part I of N, from 1; `fastcs merge` joins them."),
    ] = None,
    no_report: NoReport = False,
) -> None:
    """Run a study of learners under label noise and costs."""
    from fastcs.cli.output import checked_folder, reporting
    from fastcs.report.tables.terminal import print_summary
    from fastcs.study.study import Study

    part = None if shard is None else _read_shard(shard, out)
    study_file = study_file or _DEMO
    study = Study.from_file(study_file)
    folder = checked_folder(out or _RUNS / study_file.stem, [study_file])
    folder.mkdir(parents=True, exist_ok=True)  # fails now, not after hours of work
    try:
        results = study.run(n_jobs=jobs, out=out, scheduler=scheduler, shard=part)
    except KeyboardInterrupt:
        advice = "The same command resumes it." if out else "With --out, a study can be resumed."
        print(f"Stopped. {advice}", file=sys.stderr)
        raise
    with reporting(results, folder, figures=not no_report):
        print_summary(results)
    if len(results.folds) and results.folds["error"].notna().all():
        raise InputError(f"Every fit failed. The first: {results.folds['error'].iloc[0]}")


def _read_shard(text: str, out: Path | None) -> tuple[int, int] | None:
    from fastcs.study.design.shards import check_shard

    if not (numbers := re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", text.strip())):
        raise InputError(f"--shard must be like 3/10, for the third of ten, not {text!r}.")
    if out is None:
        raise InputError("--shard needs --out, a folder of this shard's own for fastcs merge.")
    return check_shard((int(numbers[1]), int(numbers[2])))

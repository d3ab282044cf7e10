"""``fastcs compare``: which learner loses least on a file, and whether any pays at all."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from fastcs.cli.flags import (
    File,
    FileFormat,
    Jobs,
    Problem,
    Repeated,
    Seed,
    as_arguments,
    with_shared_flags,
)
from fastcs.registry import LEARNERS


@with_shared_flags
def compare(
    file: File,
    problem: Problem,
    *,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write tables, figures and report.html here.")
    ] = None,
    learner: Annotated[
        Repeated, Option(metavar="KIND", help=f"Only these of {', '.join(LEARNERS)}.")
    ] = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="Folds of cross-validation.")] = 5,
    repeats: Annotated[
        int | None, Option(min=1, metavar="N", help="By default 1 to 5: more on a small file.")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    file_format: FileFormat,
) -> None:
    """Rank the learners on a file by cross-validated cost per row."""
    from fastcs.cli.contest import hold_contest
    from fastcs.cli.job import learner_kind, read_job
    from fastcs.cli.output import checked_folder
    from fastcs.cli.ranking import ranking_lines, standings

    kinds = [learner_kind(name) for name in learner or ()]
    out = out and checked_folder(out, [file, problem.cost_file])
    job = read_job(file, problem, file_format)
    contest = hold_contest(
        job, file.stem, kinds, folds=folds, repeats=repeats, seed=seed, n_jobs=jobs, out=out
    )
    try:
        ranked = standings(contest.results)
        print("", *ranking_lines(job, contest, ranked), sep="\n")
        flags = [*as_arguments(problem), *as_arguments(file_format)]
        flags += ["--seed", str(seed)] if seed else []
        print(f"\nTo fit the winner to all rows:\n{_fit_command(file, flags, ranked.index[0])}")
    finally:  # even if the reader of a pipe has left
        if out:
            from fastcs.report.folder import write_folder

            write_folder(contest.results.folds, contest.results.description, out)
            print(f"Tables, figures and report.html are in {out}", file=sys.stderr)


def _fit_command(file: Path, flags: list[str], kind: str) -> str:
    path = f"./{file}" if str(file).startswith("-") else str(file)
    model = f"{file.stem}.fastcs"
    return shlex.join(["fastcs", "fit", path, *flags, "--learner", kind, "--out", model])

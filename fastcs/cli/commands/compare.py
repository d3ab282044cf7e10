"""``fastcs compare``: which learner loses least on a file, and whether any pays at all."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from fastcs.cli.flags import (
    Capacities,
    File,
    FileFormat,
    Jobs,
    Monotone,
    ProblemFlags,
    Repeated,
    Seed,
    WordingFlags,
    as_arguments,
    with_shared_flags,
)
from fastcs.core.errors import InputError
from fastcs.registry import LEARNERS


@with_shared_flags
def compare(
    file: File,
    problem_flags: ProblemFlags,
    *,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write tables, figures and report.html here.")
    ] = None,
    learner: Annotated[
        Repeated, Option(metavar="KIND", help=f"Only these of {', '.join(LEARNERS)}.")
    ] = None,
    time: Annotated[
        str | None, Option(metavar="COLUMN", help="Train on the past, and test on what follows.")
    ] = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="Folds of cross-validation.")] = 5,
    repeats: Annotated[
        int | None, Option(min=1, metavar="N", help="By default 1 to 5: more on a small file.")
    ] = None,
    capacity: Capacities = None,
    wording_flags: WordingFlags,
    monotone: Monotone = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    file_format: FileFormat,
) -> None:
    """Rank the learners on a file by cross-validated cost per row."""
    from fastcs.analysis.comparison import compare_learners
    from fastcs.analysis.evaluation.measures import checked_wording
    from fastcs.analysis.ranking import judge_winner, rank_learners
    from fastcs.cli.assignments import by_name
    from fastcs.cli.monotone import monotone_kinds, read_directions
    from fastcs.cli.output import checked_folder, reporting, write_study_file
    from fastcs.cli.reading import learner_kind, print_notes, read_problem
    from fastcs.report.comparison import ranking_lines

    kinds = [learner_kind(name) for name in learner or ()]
    out = out and checked_folder(out, [file, problem_flags.cost_file])
    eligible = monotone_kinds(kinds or LEARNERS) if monotone else list(LEARNERS)
    problem = read_problem(file, problem_flags, file_format, time, capacity)
    decisions = problem.costs.columns.to_numpy()
    names = by_name("--name", wording_flags.name or (), decisions, "DECISION=NAME")
    wording = checked_wording(names, wording_flags.unit, decisions)
    comparison = compare_learners(
        problem,
        file.stem,
        kinds,
        monotone=read_directions(monotone, problem) if monotone else None,
        folds=folds,
        repeats=repeats,
        seed=seed,
        n_jobs=jobs,
        out=out,
        note=lambda text: print_notes([text]),
    )
    if out:
        write_study_file(comparison.results.description.to_toml(), out)
    try:
        ranking = rank_learners(comparison)
    except InputError:
        with reporting(comparison.results, out, jobs=jobs):  # the page says why each fit failed
            raise
    ranked = ranking.learners.index
    verdict = judge_winner(comparison, ranking, wording) if out else None
    with reporting(comparison.results, out, verdict, jobs=jobs):
        print("", *ranking_lines(comparison, ranking, wording), sep="\n")
        flags = [*as_arguments(problem_flags), *as_arguments(file_format)]
        flags += [] if time is None else ["--ignore", time]  # as it was no feature here
        flags += ["--seed", str(seed)] if seed else []
        for flag, values in (("--monotone", monotone), ("--capacity", capacity)):
            flags += [word for given in values or () for word in (flag, given)]
        if best := next((kind for kind in ranked if kind in eligible), None):
            which = "the winner" if best == ranked[0] else "the best learner that obeys --monotone"
            print(f"\nTo fit {which} to all rows:\n{_fit_command(file, flags, best)}")


def _fit_command(file: Path, flags: list[str], kind: str) -> str:
    path = f"./{file}" if str(file).startswith("-") else str(file)
    model = f"{file.stem}.fastcs"
    return shlex.join(["fastcs", "fit", path, *flags, "--learner", kind, "--out", model])

"""``fastcs audit``: the labels most likely to be wrong, with their lines in the file."""

import sys
from typing import Annotated

from typer import Option

from fastcs.cli.flags import (
    CsvOut,
    File,
    FileFormat,
    Jobs,
    Keep,
    ProblemFlags,
    Seed,
    with_shared_flags,
)

_COLUMNS = ("line", "label", "suggested", "p_wrong", "cost_at_stake")


@with_shared_flags
def audit(
    file: File,
    problem_flags: ProblemFlags,
    *,
    out: CsvOut = None,
    top: Annotated[
        int | None, Option(min=1, metavar="N", help="Only the N most suspect rows.")
    ] = None,
    keep: Keep = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    file_format: FileFormat,
) -> None:
    """List the rows whose labels are most likely wrong."""
    from fastcs.cleaning.audit import audit_and_estimate
    from fastcs.cli.kept_columns import copied_rows
    from fastcs.cli.output import checked_csv, write_frames
    from fastcs.cli.reading import print_notes, read_problem, reading_options
    from fastcs.learners.progress_bar import fit_progress
    from fastcs.report.noise import noise_lines

    out = checked_csv(out, [file, problem_flags.cost_file])
    problem = read_problem(file, problem_flags, file_format)
    if problem.table.sample_weight is not None:
        print_notes(["The rows' weights play no part in an audit."])
    copies, has_checked = None, problem.table.checked is not None
    if keep:  # first, so that a mistyped name is reported before the work
        options = reading_options(file_format).expecting([problem_flags.target])
        copies = copied_rows(
            file, options, keep, (*_COLUMNS, "checked") if has_checked else _COLUMNS
        )
    with fit_progress():
        suspects, noise, classes = audit_and_estimate(
            problem.features,
            problem.y,
            problem.row_costs.without_actions(),
            seed,
            noise_rates=problem.noise_rates,
            checked=problem.table.checked,
            groups=problem.table.groups,
            n_jobs=jobs,
        )
    n_likely = int((suspects["p_wrong"] > 0.5).sum())
    suspects = suspects.iloc[:top].reset_index(drop=True)
    suspects.insert(0, "line", problem.table.lines[suspects.pop("row")])
    write_frames([suspects if copies is None else suspects.join(copies, on="line")], out)
    order = "the most suspect first" + (", and the checked ones last" if has_checked else "")
    print(
        "",
        *noise_lines(noise, classes),
        f"\n{n_likely:,} of {len(problem.y):,} labels are more likely wrong than right. "
        f"{len(suspects):,} rows are listed{f' in {out}' if out else ''}, {order}.",
        sep="\n",
        file=sys.stderr,
    )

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
from fastcs.core.errors import InputError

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
    plan: Annotated[
        int | None,
        Option(min=2, metavar="N", help="Pick N rows whose checks will show costs on true labels."),
    ] = None,
    keep: Keep = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    file_format: FileFormat,
) -> None:
    """List the rows whose labels are most likely wrong, or plan which to check."""
    import numpy as np

    from fastcs.cleaning.audit import audit_table, judge_users_labels
    from fastcs.cleaning.checks import plan_table
    from fastcs.cli.kept_columns import copied_rows
    from fastcs.cli.output import checked_csv, write_frames
    from fastcs.cli.reading import print_notes, read_problem, reading_options
    from fastcs.core.decisions import cheapest_decision
    from fastcs.learners.progress_bar import fit_progress
    from fastcs.report.noise import noise_lines

    if plan and (top or problem_flags.checked):
        raise InputError("--plan draws a new sample, and goes with neither --top nor --checked.")
    out = checked_csv(out, [file, problem_flags.cost_file])
    problem = read_problem(file, problem_flags, file_format)
    if problem.table.sample_weight is not None:
        print_notes(["The rows' weights play no part in an audit."])
    copies, has_checked = None, problem.table.checked is not None
    if keep:  # first, so that a mistyped name is reported before the work
        options = reading_options(file_format).expecting([problem_flags.target])
        taken = (*_COLUMNS, "checked") if has_checked else _COLUMNS
        copies = copied_rows(file, options, keep, ("line", "label", "chance") if plan else taken)
    costs, checked = problem.row_costs, problem.table.checked
    with fit_progress():
        quality = judge_users_labels(
            problem.features,
            problem.y,
            costs,
            seed,
            jobs,
            noise_rates=problem.noise_rates,
            base_rate=problem.base_rate,
            checked=checked,
            groups=problem.table.groups,
        )
    place = f" in {out}" if out else ""
    if plan:
        decided, random = cheapest_decision(quality.clean, costs), np.random.default_rng(seed)
        rows = plan_table(quality.clean, quality.labels, costs, decided, plan, random)
        outcome = (
            f"{len(rows):,} rows are listed{place}, to be checked from the top. Add their true "
            "labels and their chance to the file, and name those columns with --checked and "
            "--chance."
        )
    else:
        rows = audit_table(quality, costs, checked)
        n_likely, rows = int((rows["p_wrong"] > 0.5).sum()), rows.iloc[:top].copy()
        order = "the most suspect first" + (", and the checked ones last" if has_checked else "")
        outcome = f"{len(rows):,} rows are listed{place}, {order}."
        if not quality.noise.includes_no_noise:
            likely = f"{n_likely:,} of {len(problem.y):,} labels are more likely wrong than right."
            outcome = f"{likely} {outcome}"
    rows.insert(0, "line", problem.table.lines[rows.pop("row")])
    write_frames([rows if copies is None else rows.join(copies, on="line")], out)
    account = noise_lines(quality.noise, costs.classes)
    print("", *account, "", outcome, sep="\n", file=sys.stderr)

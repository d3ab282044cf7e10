"""``fastcs evaluate``: what a saved model costs and saves on a file of labelled rows."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from fastcs.cli.flags import Capacities, File, FileFormat, Model, Seed, Target, with_shared_flags


@with_shared_flags
def evaluate(
    model: Model,
    file: File,
    *,
    target: Target = None,
    capacity: Capacities = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Resample together the rows of one value, such as an id."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write tables, figures and report.html here.")
    ] = None,
    seed: Seed = 0,
    file_format: FileFormat,
) -> None:
    """Say what a model costs and saves on labelled rows that it has not seen."""
    import fastcs
    from fastcs.cli.assignments import capacity_by_name
    from fastcs.cli.output import checked_evaluation_folder
    from fastcs.cli.reading import described_costs, read_labelled

    out = out and checked_evaluation_folder(out, [model, file])
    learner = fastcs.load(model.expanduser())
    given = capacity_by_name(capacity or (), learner.cost_table_.decisions)
    table = read_labelled(file, target, group, file_format, learner)
    assert table.y is not None
    understood = described_costs(learner.cost_table_, table)
    evaluation = fastcs.evaluate(
        learner,
        table.X,
        table.y,
        capacity=given,
        sample_weight=table.sample_weight,
        groups=table.groups,
        random_state=seed,
    )
    print(table, understood, sep="\n", file=sys.stderr)
    if out:  # first, since the reader of a pipe may leave
        from fastcs.report.folder import write_evaluation  # matplotlib is slow to import

        page = write_evaluation(evaluation._measures, out, f"{model.name} on {file.name}")
    print(f"\n{evaluation}")
    if out:
        print(f"\nThe page is {page}", file=sys.stderr)

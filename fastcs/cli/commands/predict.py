"""``fastcs predict``: a model's decision for each row of a file of any size."""

import sys
from typing import Annotated

from typer import Option

from fastcs.cli.flags import Capacities, CsvOut, File, FileFormat, Keep, Model, with_shared_flags
from fastcs.core.errors import InputError


@with_shared_flags
def predict(
    model: Model,
    file: File,
    out: CsvOut = None,
    keep: Keep = None,
    *,
    capacity: Capacities = None,
    reasons: Annotated[
        int | None,
        Option(
            min=1, max=100, metavar="N", help="Name the N columns that most favour each decision."
        ),
    ] = None,
    file_format: FileFormat,
) -> None:
    """Write each row's decision, probabilities and expected cost."""
    from fastcs import load
    from fastcs.cli.assignments import capacity_by_name
    from fastcs.cli.output import checked_csv, write_frames
    from fastcs.cli.predictions import Predictions
    from fastcs.cli.reading import (
        print_notes,
        reading_options,
        remembered_format,
        silence_empty_column_warning,
    )
    from fastcs.io.remembered import open_like
    from fastcs.report.text import counted

    out = checked_csv(out, [model, file])
    learner = load(model.expanduser())
    if reasons and not hasattr(learner, "reasons"):
        raise InputError(
            f"{model} holds {learner._describe()}, which gives no reasons. "
            "Fit one with --learner boost, tree or forest, or noise_aware --set estimator=boost."
        )
    given = capacity_by_name(capacity or (), learner.cost_table_.decisions)
    options = reading_options(file_format).expecting(learner.schema_.names)
    remembered = remembered_format(learner, file_format)
    source = open_like(remembered, file, options, learner.schema_, whole=False)
    silence_empty_column_warning()
    predictions = Predictions(learner, source, keep or [], reasons or 0, given)
    n_rows = write_frames(predictions.frames(), out)
    destination = f", in {out}" if out else ""
    done = f"{source.path.name} ({source.form}): {counted(n_rows, 'prediction')}{destination}"
    print(done, *(f"  {line}" for line in predictions.lines()), sep="\n", file=sys.stderr)
    print_notes(source.notes)

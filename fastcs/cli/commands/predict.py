"""``fastcs predict``: a model's decision for each row of a file of any size."""

import sys
from typing import Annotated

from typer import Option

from fastcs.cli.flags import CsvOut, FileFormat, Keep, ModelAndFile, ModelFlags, with_shared_flags
from fastcs.core.errors import InputError


@with_shared_flags
def predict(
    paths: ModelAndFile,
    out: CsvOut = None,
    keep: Keep = None,
    *,
    model_flags: ModelFlags,
    reasons: Annotated[
        int | None,
        Option(
            min=1, max=100, metavar="N", help="Name the N columns that most favour each decision."
        ),
    ] = None,
    values: Annotated[
        bool, Option("--values", help="With --reasons: add each row's cells in those columns.")
    ] = False,
    file_format: FileFormat,
) -> None:
    """Write each row's decision, probabilities and expected cost."""
    from fastcs.cleaning.clean_booster import as_booster
    from fastcs.cli.assignments import capacity_by_name
    from fastcs.cli.models import model_and_file, read_model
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

    if values and not reasons:
        raise InputError("--values goes with --reasons.")
    model, file = model_and_file(paths, model_flags)
    out = checked_csv(out, [model, file, model_flags.cost_file])
    learner = read_model(model, file, model_flags, file_format, None)
    if reasons and not hasattr(as_booster(getattr(learner, "_model", learner)), "reasons"):
        raise InputError(
            f"{model or file} holds {learner._describe()}, which gives no reasons. "
            "Fit one with --learner boost, tree or forest, or noise_aware --set estimator=boost."
        )
    given = capacity_by_name(model_flags.capacity or (), learner.cost_table_.decisions)
    options = reading_options(file_format).expecting(learner.schema_.names)
    remembered = remembered_format(learner, file_format)
    source = open_like(remembered, file, options, learner.schema_, whole=False)
    silence_empty_column_warning()
    predictions = Predictions(learner, source, keep or [], reasons or 0, values, given)
    n_rows = write_frames(predictions.frames(), out)
    destination = f", in {out}" if out else ""
    done = f"{source.path.name} ({source.form}): {counted(n_rows, 'prediction')}{destination}"
    print(done, *(f"  {line}" for line in predictions.lines()), sep="\n", file=sys.stderr)
    print_notes(source.notes)

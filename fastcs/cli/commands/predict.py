"""``fastcs predict``: a model's decision for each row of a file of any size."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fastcs.cli.flags import CsvOut, File, FileFormat, Keep, with_shared_flags
from fastcs.core.errors import InputError


@with_shared_flags
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that fastcs fit saved.")],
    file: File,
    out: CsvOut = None,
    keep: Keep = None,
    *,
    reasons: Annotated[
        int | None,
        Option(
            min=1, max=100, metavar="N", help="Name the N columns that push most to each decision."
        ),
    ] = None,
    file_format: FileFormat,
) -> None:
    """Write each row's decision, probabilities and expected cost."""
    from fastcs import load
    from fastcs.cli.output import checked_csv, write_frames
    from fastcs.cli.predictions import predictions
    from fastcs.cli.reading import print_notes, reading_options
    from fastcs.io.remembered import open_like
    from fastcs.report.text import counted

    out = checked_csv(out, [model, file])
    learner = load(model.expanduser())
    if reasons and not hasattr(learner, "reasons"):
        raise InputError(
            f"{model} holds {learner._describe()}, which gives no reasons. "
            "Fit one with --learner boost, tree or forest."
        )
    options = reading_options(file_format).expecting(learner.schema_.names)
    remembered = dict(getattr(learner, "file_format_", {}))
    if file_format.encoding:  # which may be the default, utf-8
        remembered.pop("encoding", None)
    source = open_like(remembered, file, options, learner.schema_, whole=False)
    n_rows = write_frames(predictions(learner, source, keep or [], reasons or 0), out)
    destination = f", in {out}" if out else ""
    done = f"{source.path.name} ({source.form}): {counted(n_rows, 'prediction')}{destination}"
    print(done, file=sys.stderr)
    print_notes(source.notes)

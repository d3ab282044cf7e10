"""``fastcs predict``: a model's decision for each row of a file of any size."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from fastcs.cli.flags import CsvOut, File, FileFormat, Keep, with_shared_flags


@with_shared_flags
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that fastcs fit saved.")],
    file: File,
    out: CsvOut = None,
    keep: Keep = None,
    *,
    file_format: FileFormat,
) -> None:
    """Write each row's decision, probabilities and expected cost."""
    from fastcs import load
    from fastcs.cli.output import checked_csv, write_frames
    from fastcs.cli.predictions import predictions
    from fastcs.cli.reading import print_notes, reading_options
    from fastcs.io.formats import open_source
    from fastcs.report.text import counted

    out = checked_csv(out, [model, file])
    learner = load(model.expanduser())
    options = reading_options(file_format).expecting(learner.schema_.names)
    source = open_source(file, options, whole=False)
    n_rows = write_frames(predictions(learner, source, keep or []), out)
    destination = f", in {out}" if out else ""
    done = f"{source.path.name} ({source.form}): {counted(n_rows, 'prediction')}{destination}"
    print(done, file=sys.stderr)
    print_notes(source.notes)

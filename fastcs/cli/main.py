"""The ``fastcs`` command: its subcommands, and how their errors and warnings reach the user.

Each subcommand has a file of its own, and imports the rest of fastcs inside its function, so that
``--help`` and a mistyped option answer at once.
"""

import atexit
import gc
import sys
import warnings
from io import TextIOWrapper
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from fastcs import __version__
from fastcs.cli.commands import (
    audit,
    compare,
    evaluate,
    example,
    fit,
    merge,
    predict,
    recalibrate,
    report,
    run,
    show,
    warm_up,
)
from fastcs.core.errors import InputError, lacks_memory
from fastcs.core.signals import cleaning_up_on_termination
from fastcs.core.wording import command_line_wording
from fastcs.io.inputs import protecting_inputs

USER_MISTAKE = 2
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's 700 slow imports and drawing by a fifth

_LESS_DATA = "Try --jobs 1, a sample of the rows, or --ignore for columns"
_LESS_MEMORY = {
    "audit": f"{_LESS_DATA}.",
    "compare": f"{_LESS_DATA}; --learner tree needs least.",
    "evaluate": "Try a sample of the rows.",
    "fit": f"{_LESS_DATA}; --learner tree needs least.",
    "predict": "Try a smaller model, or a CSV or Parquet file, which is read in blocks.",
    "run": "Try --jobs 1, or split the study. The finished fits are kept.",
}


class _Commands(TyperGroup):
    """Prints errors and warnings as short lines. Typer handles Ctrl-C and a closed pipe."""

    def invoke(self, ctx: Any) -> Any:
        with cleaning_up_on_termination(), warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                outcome = super().invoke(ctx)
                sys.stdout.flush()  # here, where a closed pipe or a full disk is still handled
            except BrokenPipeError:
                raise
            except Exception as error:
                if not (reason := _reason(error, ctx.invoked_subcommand)):
                    raise
                print(f"fastcs: {reason}", file=sys.stderr)
                raise typer.Exit(USER_MISTAKE) from None
        return outcome


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print("warning:", *str(message).split(), file=sys.stderr)


def _reason(error: Exception, command: str) -> str | None:
    """Return the message for a user's error, or None for a bug or an error of Typer's."""
    if lacks_memory(error):
        remedy = _LESS_MEMORY.get(command, "Close other programs, or use a larger machine.")
        return f"Out of memory. {remedy}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error) if isinstance(error, InputError | OSError) else None


def _show_version(asked: bool) -> None:
    if asked:
        print(f"fastcs {__version__}")
        raise typer.Exit


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Classification when mistakes have prices and training labels are partly wrong."""
    context.with_resource(protecting_inputs())
    if context.invoked_subcommand != "run":  # a study file's keys are the arguments of Python
        context.with_resource(command_line_wording())


app.command()(run.run)
app.command()(merge.merge)
app.command()(report.report)
app.command()(compare.compare)
app.command()(fit.fit)
app.command()(evaluate.evaluate)
app.command()(predict.predict)
app.command()(recalibrate.recalibrate)
app.command()(audit.audit)
app.command()(show.show)
app.command()(example.example)
app.command()(warm_up.warm_up)


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # a label may be outside the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # or Python's exit would walk every module once more
    app(prog_name="fastcs")

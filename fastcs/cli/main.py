"""The ``fastcs`` command: its subcommands, and how their errors and warnings reach the user.

Each subcommand has a file of its own, and imports the rest of fastcs inside its function, so that
``--help`` and a mistyped option answer at once.
"""

import sys
import warnings
from io import TextIOWrapper
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from fastcs import __version__
from fastcs.cli.commands import audit, compare, example, fit, predict, report, run, show
from fastcs.core.errors import InputError

USER_MISTAKE = 2


class _Commands(TyperGroup):
    """Typer itself ends quietly on Ctrl-C and on a closed pipe."""

    def invoke(self, ctx: Any) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            try:
                outcome = super().invoke(ctx)
                sys.stdout.flush()  # here, where a closed pipe or a full disk is still handled
            except BrokenPipeError:
                raise
            except (InputError, OSError) as error:
                print(f"fastcs: {_reason(error)}", file=sys.stderr)
                raise typer.Exit(USER_MISTAKE) from None
        return outcome


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    print("warning:", *str(message).split(), file=sys.stderr)


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)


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
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Classification when mistakes have prices and training labels are partly wrong."""


app.command()(run.run)
app.command()(report.report)
app.command()(compare.compare)
app.command()(fit.fit)
app.command()(predict.predict)
app.command()(audit.audit)
app.command()(show.show)
app.command()(example.example)


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # a label may be outside the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="fastcs")

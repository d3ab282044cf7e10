"""``fastcs show``: a saved model for people to read, or a tree for a database to run."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fastcs.core.errors import InputError, check_choice


def show(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that fastcs fit saved.")],
    form: Annotated[
        str,
        Option("--as", metavar="text|rules|sql", help="A tree's rules as CSV, or it as SQL."),
    ] = "text",
) -> None:
    """Describe a model, or print a tree as text, rules or SQL."""
    form = form.lower()
    check_choice("--as", form, ("text", "rules", "sql"))

    from fastcs import load
    from fastcs.cli.descriptions import description
    from fastcs.cli.output import write_frames

    learner = load(model.expanduser())
    is_tree = hasattr(learner, "to_rules")
    if form == "text":
        print(*description(learner), sep="\n")
        if is_tree:
            print(f"\n{learner.to_text().rstrip()}")
    elif not is_tree:
        raise InputError(
            f"{model} holds {learner._describe()}. Only a tree has rules and SQL: "
            "fit one with --learner tree."
        )
    elif form == "rules":
        write_frames([learner.to_rules()], None)
    else:
        sys.stdout.buffer.write(f"{learner.to_sql()}\n".encode())

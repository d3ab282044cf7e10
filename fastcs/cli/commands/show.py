"""``fastcs show``: a saved model for people to read, or for a database to run."""

import sys
from typing import Annotated, Any

from typer import Option

from fastcs.cli.flags import Model
from fastcs.core.errors import InputError, check_choice, listing


def show(
    model: Model,
    form: Annotated[
        str,
        Option("--as", metavar="text|rules|sql", help="A tree's rules as CSV, or a model as SQL."),
    ] = "text",
    probability: Annotated[
        str | None,
        Option(metavar="LABEL", help="With --as sql: this label's probability, not the decision."),
    ] = None,
    dialect: Annotated[
        str | None,
        Option(metavar="NAME", help="With --as sql: sqlite, duckdb, postgres or mysql."),
    ] = None,
) -> None:
    """Describe a model, or print it as rules or SQL."""
    form = form.lower()
    check_choice("--as", form, ("text", "rules", "sql"))
    if form != "sql" and (probability, dialect) != (None, None):
        raise InputError(f"--{'dialect' if dialect else 'probability'} goes with --as sql.")

    from fastcs import Policy, load
    from fastcs.cli.assignments import find_named
    from fastcs.cli.descriptions import description
    from fastcs.cli.output import write_frames

    learner = load(model.expanduser())
    learner = learner if hasattr(learner, "cost_table_") else Policy(learner)
    if form == "text":
        print(*description(learner), sep="\n")
        if hasattr(learner, "to_text"):
            if not learner.cost_table_.is_plain:
                print("\nA leaf shows its class at the mean costs. Each row uses its own costs.")
            print(f"\n{learner.to_text().rstrip()}")
    elif not hasattr(learner, f"to_{form}"):
        raise InputError(
            f"{model} holds {learner._describe()}. Only a tree has rules, and a tree or a booster "
            "SQL: fit one with --learner tree or boost, or noise_aware --set estimator=boost."
        )
    elif form == "rules":
        write_frames([learner.to_rules()], None)
    elif probability is None:
        _write_sql(learner.to_sql(dialect=dialect), learner)
    else:
        label = find_named("--probability", probability, learner.classes_)
        _write_sql(learner.to_sql(probabilities=True, label=label, dialect=dialect), learner)


def _write_sql(sql: str, learner: Any) -> None:
    from fastcs.export.sql_literals import comment

    if marks := getattr(learner, "file_format_", {}).get("missing"):
        note = f"The model's file had {listing(marks)} for missing values. Make those NULL first."
        print(f"Note: {note}", file=sys.stderr)
        sql = f"{comment(note)}\n{sql}"
    sys.stdout.buffer.write(f"{sql}\n".encode())

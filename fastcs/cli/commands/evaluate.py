"""``fastcs evaluate``: what a model costs and saves on a file of labelled rows."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from fastcs.cli.flags import (
    Chance,
    Checked,
    FileFormat,
    ModelAndFile,
    ModelFlags,
    Seed,
    Target,
    Weight,
    WordingFlags,
    with_shared_flags,
)
from fastcs.core.errors import InputError, about


@with_shared_flags
def evaluate(
    paths: ModelAndFile,
    *,
    target: Target = None,
    model_flags: ModelFlags,
    baseline: Annotated[
        str | None, Option(metavar="COLUMN", help="The decisions that are taken today.")
    ] = None,
    baseline_model: Annotated[
        Path | None, Option(metavar="MODEL", help="The saved model that takes them today.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="COLUMN", help="Give figures for each period or segment.")
    ] = None,
    before: Annotated[
        Path | None, Option(metavar="FILE", help="Earlier rows, from which to measure drift.")
    ] = None,
    checked: Checked = None,
    chance: Chance = None,
    weight: Weight = None,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Resample together the rows of one value, such as an id."),
    ] = None,
    wording: WordingFlags,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write tables, figures and report.html here.")
    ] = None,
    seed: Seed = 0,
    file_format: FileFormat,
) -> None:
    """Say what a model costs and saves on labelled rows that it has not seen."""
    import fastcs
    from fastcs.analysis.evaluation.baseline import baseline_decisions
    from fastcs.cli.assignments import by_name, capacity_by_name
    from fastcs.cli.labelled_rows import drift_since, parse_choices, parse_segments, read_by_model
    from fastcs.cli.models import model_and_file, read_model
    from fastcs.cli.output import checked_evaluation_folder
    from fastcs.cli.reading import described_costs, is_random, read_chance
    from fastcs.report.evaluation import evaluation_lines

    if baseline and baseline_model:
        raise InputError("Give --baseline or --baseline-model, not both.")
    path, file = model_and_file(paths, model_flags)
    inputs = [path, file, model_flags.cost_file, baseline_model, before]
    out = out and checked_evaluation_folder(out, inputs)
    model = read_model(path, file, model_flags, file_format, target)
    decisions = model.cost_table_.decisions
    capacity = capacity_by_name(model_flags.capacity or (), decisions) or None
    names = by_name("--name", wording.name or (), decisions, "DECISION=NAME")
    named = {"baseline": baseline, "by": by, "sample_weight": weight, "groups": group}
    named |= {"checked": checked, "chance": None if chance and is_random(chance) else chance}
    table = read_by_model(file, model, file_format, target, needs_target=True, **named)
    assert table.y is not None
    understood, todays = described_costs(model.cost_table_, table), None
    if baseline:
        meanings = {name: key for key, name in names.items()} | {d: d for d in decisions.tolist()}
        todays = parse_choices(table._extra["baseline"], meanings, "the decisions", blanks=False)
    elif baseline_model:
        other = fastcs.load(baseline_model.expanduser())
        with about("--baseline-model"):
            rows = read_by_model(file, other, file_format, target, needs_target=True).X
        todays = baseline_decisions(other, rows, model, capacity)
    truth = None
    if checked:
        labels = {label: label for label in model.classes_.tolist()}
        truth = parse_choices(table._extra["checked"], labels, "the labels", blanks=True)
    measures = fastcs.evaluate(
        model,
        table.X,
        table.y,
        capacity=capacity,
        baseline=todays,
        by=parse_segments(table._extra["by"]).set_axis(table.X.index) if by else None,
        checked=truth,
        chance=read_chance(chance, table),
        names=names,
        unit=wording.unit,
        sample_weight=table.sample_weight,
        groups=table.groups,
        random_state=seed,
    )._measures
    if before:
        measures = measures._replace(drift=drift_since(before, file, table, model, file_format))
    print(table, understood, sep="\n", file=sys.stderr)
    if out:  # first, since the reader of a pipe may leave
        from fastcs.report.folder import write_evaluation  # matplotlib is slow to import

        subject = f"{path.name} on {file.name}" if path else f"the scores in {file.name}"
        page = write_evaluation(measures, out, subject)
    print("", *evaluation_lines(measures), sep="\n")
    if out:
        print(f"\nThe page is {page}", file=sys.stderr)

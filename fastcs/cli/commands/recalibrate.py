"""``fastcs recalibrate``: a model brought up to date on recent rows, with no new fit."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from fastcs.cli.flags import (
    BaseRates,
    FileFormat,
    ModelAndFile,
    ModelFlags,
    Target,
    Weight,
    with_shared_flags,
)
from fastcs.core.errors import InputError


@with_shared_flags
def recalibrate(
    paths: ModelAndFile,
    out: Annotated[Path, Option(metavar="MODEL", help="The new model file.")],
    *,
    target: Target = None,
    base_rate: BaseRates = None,
    model_flags: ModelFlags,
    weight: Weight = None,
    file_format: FileFormat,
) -> None:
    """Save a model whose probabilities, costs or capacity suit recent rows."""
    import numpy as np

    from fastcs import save
    from fastcs.cli.assignments import capacity_by_name, shares_by_label
    from fastcs.cli.descriptions import policy_lines
    from fastcs.cli.labelled_rows import read_by_model
    from fastcs.cli.models import as_policy, model_and_file, read_model, with_spare_cutoffs
    from fastcs.cli.output import checked_model
    from fastcs.cli.reading import described_costs
    from fastcs.report.tables.plain import aligned
    from fastcs.report.text import percent, shorten

    flags = model_flags
    if not (target or base_rate or flags.capacity or flags.cost or flags.cost_file):
        raise InputError("Give --target or --base-rate to recalibrate, or new costs or a capacity.")
    path, file = model_and_file(paths, flags)
    out = checked_model(out, [path, file, flags.cost_file])
    policy = as_policy(read_model(path, file, flags, file_format, target))
    if capacity := capacity_by_name(flags.capacity or (), policy.cost_table_.decisions):
        policy.set_params(capacity=capacity)
    policy._cutoffs = None
    table = read_by_model(file, policy, file_format, target, sample_weight=weight)
    print(table, described_costs(policy.cost_table_, table), sep="\n", file=sys.stderr)
    stages = [policy]
    if target or base_rate:
        shares = shares_by_label(base_rate or (), policy.classes_) or None
        stages.append(
            policy.recalibrate(
                table.X, table.y, base_rate=shares, sample_weight=table.sample_weight
            )
        )
        means = [np.average(p.predict_proba(table.X), 0, table.sample_weight) for p in stages]
        rows = [
            [f"  {shorten(label, 30)}", percent(old), percent(new)]
            for label, old, new in zip(policy.classes_, *means, strict=True)
        ]
        print("", *aligned([["Mean probability", "before", "now"], *rows]), sep="\n")
    policy = with_spare_cutoffs(stages[-1], table.X)
    save(policy, out)
    print(*policy_lines(policy), f"Saved {out}: {policy._describe()}.", sep="\n")

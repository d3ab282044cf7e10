"""``fastcs fit``: from a file to a saved model."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from fastcs.cli.flags import (
    Capacities,
    File,
    FileFormat,
    Jobs,
    Monotone,
    ProblemFlags,
    Repeated,
    Seed,
    with_shared_flags,
)
from fastcs.core.errors import InputError
from fastcs.registry import LEARNERS


@with_shared_flags
def fit(
    file: File,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file, such as loans.fastcs.")],
    problem_flags: ProblemFlags,
    *,
    learner: Annotated[str, Option(metavar="KIND", help=f"One of {', '.join(LEARNERS)}.")] = "tree",
    settings: Annotated[
        Repeated,
        Option("--set", metavar="NAME=VALUE", help="A learner's parameter, such as min_cases=20."),
    ] = None,
    capacity: Capacities = None,
    monotone: Monotone = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    file_format: FileFormat,
) -> None:
    """Learn a model from all rows of a file, and save it."""
    from fastcs import save
    from fastcs.cli.models import with_spare_cutoffs
    from fastcs.cli.monotone import monotone_kinds, read_directions
    from fastcs.cli.output import checked_model
    from fastcs.cli.reading import learner_kind, print_notes, read_problem
    from fastcs.learners.progress_bar import fit_progress
    from fastcs.report.text import counted, number
    from fastcs.study.definitions import make_learner_with

    out = checked_model(out, [file, problem_flags.cost_file])
    parameters = dict(map(_setting, settings or ()))
    kind = learner_kind(learner)
    inner = parameters.get("estimator")
    if isinstance(inner, str):
        parameters["estimator"] = make_learner_with(learner_kind(inner, "--set estimator"))
    model = make_learner_with(kind, parameters, random_state=seed, n_jobs=jobs)
    model._check_parameters()
    if monotone:
        monotone_kinds([learner_kind(inner) if isinstance(inner, str) else kind])
        if "monotone" in parameters:
            raise InputError("Give --monotone or --set monotone, not both.")
    if problem_flags.noise and "noise_rates" in parameters:
        raise InputError("Give --noise or --set noise_rates, not both.")
    problem = read_problem(file, problem_flags, file_format, capacity=capacity)
    if problem.noise_rates is not None and hasattr(model, "noise_rates"):
        model.set_params(noise_rates=problem.noise_parameter)
    elif isinstance(problem.noise_parameter, list):
        print_notes([f"{learner} does not use --noise. --learner noise_aware does."])
    if problem.base_rate and hasattr(model, "base_rate"):
        model.set_params(base_rate=problem.base_rate)
    elif problem.base_rate:
        able = "--learner noise_aware does, and fastcs recalibrate moves any model to it"
        print_notes([f"{learner} does not use --base-rate. {able}."])
    if monotone:
        parameters.get("estimator", model).set_params(monotone=read_directions(monotone, problem))
    with fit_progress():
        model = problem.fit(model)
    if capacity:
        model = with_spare_cutoffs(model, problem.table.X)
    model.file_format_ = problem.table._file_format
    save(model, out)
    print(f"Saved {out}: {model._describe()}, from {counted(len(problem.y), 'row')}.")
    if problem.table.test is not None:
        print(
            f"Cost per row on the {len(problem.table.test.X):,} test rows: "
            f"{number(problem.test_cost(model))}. Always answering "
            f"{problem.best_constant()[0]!r} costs {number(problem.test_cost())}."
        )


def _setting(assignment: str) -> tuple[str, Any]:
    """Parse one ``--set``. The value is TOML, as in a study file, but a word needs no quotes."""
    name, equals, text = (part.strip() for part in assignment.partition("="))
    if not equals or name in ("costs", "actions", "categorical_features", "random_state"):
        raise InputError(
            f"--set {assignment!r} must be NAME=VALUE, such as min_cases=20. Costs, actions, "
            "categories and the seed have flags of their own: --cost, --cost-file, --action, "
            "--categorical and --seed."
        )
    text = {"True": "true", "False": "false", "None": "false"}.get(text, text)
    try:
        return name, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return name, text

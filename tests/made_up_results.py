"""Results of any shape, with seeded scores in place of fits: the first learner is the cheapest."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fastcs.analysis.folds import CELL_KEYS, FIGURES
from fastcs.analysis.results import Results
from fastcs.study.description import CostsDescription, DatasetDescription, Description

HOSTILE = [
    "<script>alert(1)</script>",
    r"$\frac{a$ 100% _x_ #1 &",
    "=SUM(A1)[/bold]",
    "_../../é Ж ß α\n\x1b[31m",
    "W" * 150 + "a" + "W" * 150,
    "W" * 150 + "b" + "W" * 150,
    "[*]{~^|\"'`-- \\input{x}",
]


def made_up(
    datasets=("wdbc",),
    learners=("tree", "forest"),
    noise=("trc",),
    levels=(0, 0.1, 0.2),
    costs=(2, 10),
    cleaning=("none",),
    shares=(0.7, 0.3),
    folds=3,
    repeats=4,
):
    """``costs`` holds ratios, or names, which stand for the ratios 2, 3, 4 and so on."""
    ratios = {
        cost if isinstance(cost, str) else f"r={cost}": i + 2 if isinstance(cost, str) else cost
        for i, cost in enumerate(costs)
    }
    is_named = isinstance(costs[0], str)
    axes = {
        "dataset": datasets,
        "learner": learners,
        "noise": noise,
        "noise_level": [float(level) for level in levels],
        "costs": list(ratios),
        "cleaning": cleaning,
        "repeat": range(repeats),
        "fold": range(folds),
    }
    table = pd.MultiIndex.from_product([*map(list, axes.values())], names=[*axes]).to_frame(
        index=False
    )
    ratio = table["costs"].map(ratios).astype(float)
    place = table["learner"].map({name: i / len(learners) for i, name in enumerate(learners)})
    left = table["cleaning"].map({"none": 1, "oracle": 0.1}).fillna(0.4) * table["noise_level"]
    luck = np.random.default_rng(0).lognormal(0, 0.1, (2, len(table)))
    is_saturated = left * ratio > 1.5
    false_alarms = ((0.04 + 0.05 * place + 0.5 * left) * luck[0]).mask(is_saturated, 1)
    misses = ((0.05 + 0.08 * place + 0.2 * left) * luck[1]).mask(is_saturated, 0)
    rare = shares[-1]
    is_filter = ~table["cleaning"].isin(["none", "oracle"]) & (table["noise_level"] > 0)
    table = table.assign(
        cost_ratio=np.nan if is_named else ratio,
        cost=(1 - rare) * false_alarms + rare * ratio * misses,
        accuracy=1 - (1 - rare) * false_alarms - rare * misses,
        false_alarm_rate=false_alarms,
        miss_rate=misses,
        actual_noise=table["noise_level"] * np.where(table["noise"] == "prc", 0.6, 1),
        filter_precision=(0.5 + table["cleaning"].str.len() / 30 - left).where(is_filter),
        filter_recall=(0.9 - left * table["cleaning"].str.len() / 5).where(is_filter),
        saturated=is_saturated,
        fit_seconds=0.001,
        error=pd.Series(np.nan, table.index, dtype="str"),
    )
    data = DatasetDescription(
        n_rows=600,
        n_columns=30,
        n_train=400,
        n_test=200,
        classes=[f"<{i}>$" for i in range(len(shares))],
        shares=list(shares),
        fingerprint="0123456789abcdef",
        costs={name: _costs(shares, ratio, is_named) for name, ratio in ratios.items()},
    )
    description = Description(
        definition={
            "datasets": list(datasets),
            "learners": {n: {"kind": "tree"} for n in learners},
        },
        protocol="cv",
        folds=folds,
        repeats=repeats,
        n_fits=len(table),
        datasets=dict.fromkeys(datasets, data),
        versions={"fastcs": "0.1.0"},
    )
    return Results(
        table[[*CELL_KEYS, "repeat", "fold", *FIGURES, "saturated", "fit_seconds", "error"]],
        description,
    )


def with_failures(results, has_failed, message="ValueError: <b>no</b> $x_ [/red]"):
    folds = results.folds.copy()
    folds.loc[has_failed, ["cost", "accuracy", "false_alarm_rate", "miss_rate"]] = np.nan
    folds.loc[has_failed, "saturated"] = False
    folds.loc[has_failed, "error"] = message
    return Results(folds, results.description)


def with_metric(results, name, values, sign=-1):
    described = replace(results.description, metrics=results.description.metrics | {name: sign})
    return Results(results.folds.assign(**{name: values}), described)


def with_sizes(results, sizes):
    """The cost falls with the root of the number of training rows."""
    parts = [
        results.folds.assign(train_size=float(size), cost=results.folds["cost"] / share**0.5)
        for size in sizes
        for share in [size if size <= 1 else size / 400]
    ]
    definition = results.description.definition | {"train_sizes": list(sizes)}
    n_fits = results.description.n_fits * len(sizes)
    described = replace(results.description, definition=definition, n_fits=n_fits)
    return Results(pd.concat(parts, ignore_index=True), described)


def only_rows(results, is_kept):
    return Results(results.folds[is_kept].reset_index(drop=True), results.description)


def _costs(shares, ratio, is_named):
    matrix = 1 - np.eye(len(shares))
    matrix[-1] *= ratio
    return CostsDescription(
        matrix=matrix.tolist(),
        ratio=None if is_named else float(ratio),
        positive=len(shares) - 1,
        saturation_cost=float((np.array(shares) @ matrix).min()),
        break_even_rate=1 / (1 + ratio),
        bayes_cost=None,
    )

"""A study's plan: all that a worker needs to fit it, and all that a store needs to know it."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, about
from fastcs.core.limits import MAX_FITS, MAX_PREDICTION_BYTES, check_limit
from fastcs.data.folds import draw_folds
from fastcs.kernels.common.arrays import Floats, Longs
from fastcs.study.cleaning import Arm
from fastcs.study.costs import CostSetting, named_settings, proportional_setting
from fastcs.study.datasets import StudyDataset
from fastcs.study.definitions import is_own_learner, splitter_definition
from fastcs.study.description import DatasetDescription, Description, prediction_type
from fastcs.study.fitting import StudyLearner
from fastcs.study.grid import ALL_ROWS, AXES, Mask
from fastcs.study.identity import GIVEN_FOLDS, TEST_NOISE, digest, library_versions, part_name
from fastcs.study.metrics import Metric
from fastcs.study.named import definitions
from fastcs.study.noise import NoiseModel
from fastcs.study.splits import (
    FoldSizes,
    Sampling,
    measure_folds,
    period_names,
    split_by,
    splitter_seeds,
)


class CellTraits(NamedTuple):
    """What the dispatcher needs to know of each cell. Cells with one number belong together."""

    order: Longs  # the cells in the order of work, in which the next two numbers never fall
    shared_work: Longs  # cells that no batch may part
    model: Longs  # cells that one fitted model serves
    pair: Longs  # cells with one data set and learner
    prediction_bytes: Longs
    repeats_alike: Mask  # whether every repeat would give the same figures


class Plan:
    """``places`` has each cell's position on each of the ``AXES``.

    ``options`` are the study's other arguments as a study file has them, but for those not in use.
    """

    def __init__(
        self,
        datasets: list[StudyDataset],
        learners: list[StudyLearner],
        noise: dict[str, NoiseModel],
        arms: dict[str, Arm],
        metrics: dict[str, Metric],
        costs: Any,
        sampling: Sampling,
        options: dict[str, Any],
        cv: Any = None,
    ) -> None:
        self._cv = None if cv is None else splitter_definition(cv)
        datasets, sampling = _with_given_folds(cv, datasets, sampling, options["repeats"])
        self.datasets, self.learners, self.metrics = datasets, learners, metrics
        self.noise, self.arms = list(noise.values()), list(arms.values())
        self.sampling, self._costs, self._options = sampling, costs, options
        self.levels, self.sizes = options["noise_levels"], options.get("train_sizes", [ALL_ROWS])
        self.has_test_noise = "test_noise" in options
        self.keeps_predictions = "keep_predictions" in options
        by_name = {learner.name: learner for learner in learners}
        self._named: dict[str, dict[str, Any]] = {
            "learner": by_name,
            "noise": noise,
            "cleaning": arms,
            "metric": metrics,
        }
        for dataset in datasets:
            _check_fits_protocol(dataset, sampling)
        for model in self.noise:
            model.bind(datasets)
        self.cost_settings = [self._cost_settings(dataset) for dataset in datasets]
        shapes = [
            [*map(len, (learners, noise, self.levels, settings, arms, self.sizes))]
            for settings in self.cost_settings
        ]
        is_run = np.array(
            [[[a.name, b] in options.get("methods", [[a.name, b]]) for b in arms] for a in learners]
        )
        n_cells = sum(map(prod, shapes)) * int(is_run.sum()) // is_run.size
        self.n_fits = n_cells * options["repeats"] * sampling.folds
        check_limit("fits", self.n_fits, MAX_FITS, "Split the study, by data set for instance.")
        blocks = [np.indices([1, *shape], np.int32).reshape(len(AXES), -1) for shape in shapes]
        for number, block in enumerate(blocks):
            block[0] = number
        places = np.hstack(blocks)
        self.places = places[:, is_run[places[1], places[5]]]
        self._fold_sizes: dict[str, FoldSizes] = {}
        for dataset in datasets:
            with about(f"Data set {dataset.name!r}"):
                self._fold_sizes[dataset.name] = self._measure(dataset)

    def describe(self) -> Description:
        functions = [e.given for e in (*self.noise, *self.arms, *self.metrics.values())]
        estimators = [learner.estimator for learner in self.learners]
        return Description(
            definition=deepcopy(self._definition()),
            protocol=self.sampling.protocol,
            folds=self.sampling.folds,
            repeats=self._options["repeats"],
            n_fits=self.n_fits,
            datasets={
                dataset.name: self._describe_dataset(dataset, settings)
                for dataset, settings in zip(self.datasets, self.cost_settings, strict=True)
            },
            versions=library_versions([*estimators, *filter(callable, functions)]),
            metrics={name: metric.sign for name, metric in self.metrics.items()},
        )

    def cell_traits(self) -> CellTraits:
        dataset, learner, noise, level, costs, arm, size = self.places
        is_clean = np.take(self.levels, level) == 0
        noise = np.where(is_clean, 0, noise)  # at level 0, all noise models are one
        keys = np.array([dataset, level, noise, learner, size, arm, costs])
        order = np.lexsort(keys[::-1])

        def numbered(keys: Any) -> Longs:
            numbers = np.zeros(len(order), np.int64)
            numbers[order[1:]] = np.diff(keys[:, order]).any(axis=0).cumsum()
            return numbers

        arm_is_cheap = np.take([each.is_cheap for each in self.arms], arm)
        uses_costs = np.take([each.uses_costs for each in self.learners], learner)
        keys[6] *= uses_costs | np.take([each.uses_costs for each in self.arms], arm)
        model = numbered(keys)
        keys[5:] *= ~is_clean  # without noise, cheap arms leave the same rows
        is_cheap = np.take([each.is_cheap for each in self.noise], noise) | is_clean
        keys[3:] *= is_cheap & all(each.is_cheap for each in self.arms)

        is_alike = np.take([split_by(d) in ("time", "fixed") for d in self.datasets], dataset)
        is_alike &= is_clean & arm_is_cheap & (np.take(self.sizes, size) == ALL_ROWS)
        if is_alike.any():
            is_alike &= [
                not self.cost_settings[d][c].random for d, c in zip(dataset, costs, strict=True)
            ]
            is_alike &= ~np.take([each.uses_seed() for each in self.learners], learner)
        n_bytes = [self._prediction_bytes(d, self._fold_sizes[d.name]) for d in self.datasets]
        pair = dataset.astype(np.int64) * len(self.learners) + learner
        return CellTraits(order, numbered(keys), model, pair, np.take(n_bytes, dataset), is_alike)

    def identities(self) -> dict[str, dict[str, str]]:
        """By the name of each part: what can be read of it, and must not change."""
        sampling = {key: repr(value) for key, value in self.sampling._asdict().items()}
        parts = {part_name(): sampling | ({TEST_NOISE: "True"} if self.has_test_noise else {})}
        for dataset, settings in zip(self.datasets, self.cost_settings, strict=True):
            identity = dict(self._digests[dataset.name])
            if dataset.folds is not None:  # of the first repeat, so that more may be added
                identity[GIVEN_FOLDS] = digest(dataset.folds.is_fixed, dataset.folds.bits[0])
            parts[part_name(dataset=dataset.name)] = identity
            for costs in settings:
                identity = {
                    "the matrix (from base_cost or costs)": str(costs.random or costs.cells())
                }
                parts[part_name(dataset=dataset.name, costs=costs.name)] = identity
        return parts | {name: self.part(*k).identity() for name, k in self.probed_parts().items()}

    def probed_parts(self) -> dict[str, tuple[str, str]]:
        """By the name of each part that is code: its axis, and its name on that axis."""
        keys = [(axis, name) for axis, entries in self._named.items() for name in entries]
        return {part_name(**{axis: name}): (axis, name) for axis, name in keys}

    def part(self, axis: str, name: str) -> Any:
        return self._named[axis][name]

    def is_built_in(self, axis: str, name: str) -> bool:
        """Whether a part runs no code but fastcs's own."""
        part = self.part(axis, name)
        return is_own_learner(part.estimator) if axis == "learner" else not callable(part.given)

    def names_to_redo(self) -> dict[str, set[str]]:
        """For each name that ``redo`` takes, the parts whose fits it discards."""
        parts = defaultdict(set)
        for part, (_, name) in self.probed_parts().items():
            parts[name].add(part)
        for dataset, settings in zip(self.datasets, self.cost_settings, strict=True):
            parts[dataset.name].add(part_name(dataset=dataset.name))
            for costs in settings:
                parts[costs.name].add(part_name(dataset=dataset.name, costs=costs.name))
        return dict(parts)

    def axis_values(self, dataset: int) -> dict[str, list[Any]]:
        """The values of each key of the fits on one data set."""
        parts: list[Any] = [self.datasets, self.learners, self.noise]
        parts += [self.cost_settings[dataset], self.arms]
        datasets, learners, noise, costs, arms = ([part.name for part in axis] for axis in parts)
        axes = [datasets, learners, noise, self.levels, costs, arms, self.sizes]
        counts = {"repeat": self._options["repeats"], "fold": self.sampling.folds}
        return dict(zip(AXES, axes, strict=True)) | {k: list(range(n)) for k, n in counts.items()}

    def replay_call(self, cell: int, repeat: int, fold: int) -> str:
        """The call that makes a fit again, as a user would type it."""
        places = [*self.places[:, cell], repeat, fold]
        keys = zip(self.axis_values(places[0]).items(), places, strict=True)
        shown = [f"{key}={values[place]!r}" for (key, values), place in keys if values[1:]]
        return f"study.replay({', '.join(shown)})"

    def _prediction_bytes(self, dataset: StudyDataset, sizes: FoldSizes) -> int:
        row_bytes = prediction_type(len(dataset.classes)).itemsize
        return sizes.most_test * row_bytes if self.keeps_predictions else 0

    @cached_property
    def _digests(self) -> dict[str, dict[str, str]]:
        is_fresh = self.sampling.protocol == "fresh"
        return {
            dataset.name: {"minority": repr(dataset.minority)} if is_fresh else dataset.digests()
            for dataset in self.datasets
        }

    def _shares(self, dataset: StudyDataset) -> Floats:
        if self.sampling.protocol == "fresh" and dataset.minority is not None:
            return np.array([1 - dataset.minority, dataset.minority])
        return dataset.shares

    def _cost_settings(self, dataset: StudyDataset) -> list[CostSetting]:
        shares, values = self._shares(dataset), self._options
        costs = self._costs if dataset.data.costs is None else dataset.data.costs
        if costs is None:
            return [
                proportional_setting(dataset.classes, shares, r, values["base_cost"])
                for r in values["cost_ratios"]
            ]
        settings = named_settings(
            dataset, shares, costs, values.get("actions"), self.sampling.seed, values["repeats"]
        )
        if self.sampling.protocol == "fresh" and not all(
            setting.table.is_plain for setting in settings
        ):
            raise InputError('Formulas and actions need protocol="cv".')
        return settings

    def _measure(self, dataset: StudyDataset) -> FoldSizes:
        sampling, values, n_rows = self.sampling, self._options, len(dataset.labels)
        if split_by(dataset) != "rows" or dataset.rows.weights is not None:
            sizes = measure_folds(dataset, sampling, values["repeats"])
        else:
            most_test = sampling.test_size or -(-n_rows // sampling.folds)
            least_train = sampling.train_size or n_rows - most_test
            sizes = FoldSizes(0, 0, dataset.shares, least_train, most_test)
        if split_by(dataset) == "rows":
            n_test = sampling.test_size or round(n_rows / sampling.folds)
            n_train = sampling.train_size or n_rows - n_test
            sizes = sizes._replace(
                n_train=n_train, n_test=n_test, test_shares=self._shares(dataset)
            )
        if (size := max(self.sizes)) > sizes.least_train:
            raise InputError(
                f"train_sizes has {size:,}, but a fold trains on {sizes.least_train:,} rows."
            )
        n_bytes = self._prediction_bytes(dataset, sizes)
        check_limit(
            "bytes of a fit's predictions", n_bytes, MAX_PREDICTION_BYTES, "Use more folds."
        )
        return sizes

    def _definition(self) -> dict[str, Any]:
        sampling = {key: v for key, v in self.sampling._asdict().items() if v is not None}
        if self.sampling.protocol == "fresh" or self._cv:
            del sampling["folds"]
        entries, shared = [], []
        for dataset, settings in zip(self.datasets, self.cost_settings, strict=True):
            entry, labels = dataset.definition, dataset.plain_classes
            tables: dict[str, Any] = {costs.name: costs.definition(labels) for costs in settings}
            if dataset.data.costs is None:
                shared.append((labels, tables))
            else:
                entry = {**({"name": entry} if isinstance(entry, str) else entry), "costs": tables}
            entries.append(entry)
        definition = {
            "datasets": entries,
            "noise": definitions(self._named["noise"]),
            "cleaning": definitions(self._named["cleaning"]),
            **self._options,
            **({"metrics": definitions(self.metrics)} if self.metrics else {}),
            **sampling,
            **({"cv": self._cv} if self._cv else {}),
            "learners": {learner.name: learner.definition() for learner in self.learners},
        }
        if self._costs is not None and shared:
            labels, tables = shared[0]
            if any(others != labels for others, _ in shared):
                varied = {"python": "another matrix on each data set"}
                tables = {name: varied if "matrix" in t else t for name, t in tables.items()}
            definition["costs"] = tables
        return definition

    def _describe_dataset(
        self, dataset: StudyDataset, settings: list[CostSetting]
    ) -> DatasetDescription:
        n_train, n_test, tested, *_, row_shares, period_rows = self._fold_sizes[dataset.name]
        way, class_type = split_by(dataset), pd.Index(dataset.classes).dtype
        return DatasetDescription(
            n_rows=n_train + n_test if way == "rows" else len(dataset.labels),
            n_columns=len(dataset.rows.table.schema.columns),
            n_train=n_train,
            n_test=n_test,
            classes=dataset.plain_classes,
            shares=self._shares(dataset).tolist(),
            fingerprint=digest(self._digests[dataset.name]),
            costs={costs.name: costs.describe(tested, row_shares, dataset) for costs in settings},
            split_by=way,
            test_shares=None if way == "rows" else tested.tolist(),
            period_rows=period_rows,
            periods=period_names(dataset, self.sampling) if way == "time" else None,
            class_type=str(class_type) if class_type.kind in "mM" else None,
        )


def _with_given_folds(
    cv: Any, datasets: list[StudyDataset], sampling: Sampling, repeats: int
) -> tuple[list[StudyDataset], Sampling]:
    """A data set's own folds come before those of ``cv``."""
    split, counts = [], {}
    for dataset in datasets:
        if dataset.folds is None and cv is not None:
            with about(f"Data set {dataset.name!r}"):
                seeds = splitter_seeds(dataset, sampling.seed)
                folds = draw_folds(cv, dataset.data, dataset.time, dataset.copies, seeds, repeats)
            dataset = replace(dataset, folds=folds)
        split.append(dataset)
        counts[sampling.folds if dataset.folds is None else dataset.folds.n_folds] = dataset.name
    if len(counts) > 1:
        found = ", ".join(f"{count:,} on {name!r}" for count, name in counts.items())
        subject = "cv must give all data sets" if cv is not None else "All data sets need"
        raise InputError(f"{subject} equally many folds; there are {found}.")
    return split, sampling._replace(folds=next(iter(counts)))


def _check_fits_protocol(dataset: StudyDataset, sampling: Sampling) -> None:
    if sampling.protocol == "fresh" and dataset.minority is None:
        raise InputError(
            f'protocol="fresh" draws new samples, which only the simulation can give; '
            f'use "cv" for {dataset.name!r}.'
        )
    if dataset.folds is None and len(dataset.labels) < sampling.folds:
        raise InputError(
            f"Data set {dataset.name!r} has {len(dataset.labels):,} rows, too few for "
            f"{sampling.folds:,} folds."
        )

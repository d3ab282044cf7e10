"""A study's plan: all that a worker needs to fit it, and all that a store needs to know it."""

from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from fastcs.core.errors import InputError, about
from fastcs.core.limits import MAX_FITS, MAX_PREDICTION_BYTES, check_limit
from fastcs.kernels.common.arrays import Floats
from fastcs.study.design.cost_settings import CostSetting, named_settings, proportional_setting
from fastcs.study.design.datasets import EncodedDataset, digest, plain_classes
from fastcs.study.design.description import DatasetDescription, Description, prediction_type
from fastcs.study.design.given_folds import draw_folds, splitter_definition
from fastcs.study.design.grid import ALL_ROWS
from fastcs.study.design.identity import GIVEN_FOLDS, TEST_NOISE, Part, library_versions
from fastcs.study.design.learners import LearnerAdapter
from fastcs.study.design.settings import Settings
from fastcs.study.design.splits import FoldSizes, Sampling, measure_folds, split_by, splitter_seeds


class Plan:
    """Tasks point by position into ``datasets``, ``adapters`` and ``cost_settings[dataset]``."""

    def __init__(
        self,
        datasets: list[EncodedDataset],
        adapters: list[LearnerAdapter],
        sampling: Sampling,
        settings: Settings,
        cv: Any = None,
    ) -> None:
        values = settings.values
        self._cv = None if cv is None else splitter_definition(cv)
        if cv is not None:
            datasets, sampling = _under_cv(cv, datasets, sampling, values["repeats"])
        self.datasets = datasets
        self.adapters = adapters
        self.sampling = sampling
        self.settings = settings
        for dataset in datasets:
            _check_fits_protocol(dataset, sampling)
        for model in settings.noise.values():
            model.bind(datasets)
        self.cost_settings = [self._cost_settings(dataset) for dataset in datasets]
        axes: list[Any] = [adapters, settings.noise, values["noise_levels"], settings.arms]
        n_cells = sum(map(len, self.cost_settings)) * prod(map(len, axes))
        n_cells *= len(values.get("train_sizes", [ALL_ROWS]))
        self.n_fits = n_cells * values["repeats"] * sampling.folds
        check_limit("fits", self.n_fits, MAX_FITS, "Split the study, by data set for instance.")
        self._fold_sizes: dict[str, FoldSizes] = {}
        for dataset in datasets:
            with about(f"Data set {dataset.name!r}"):
                self._fold_sizes[dataset.name] = self._measure(dataset)

    @property
    def is_cheap(self) -> bool:
        """Whether its noise and cleaning take no time that is worth sharing among learners."""
        steps: list[Any] = [*self.settings.noise.values(), *self.settings.arms.values()]
        return all(step.is_cheap for step in steps)

    def describe(self) -> Description:
        functions = [entry.given for _, entry in self.settings.named() if callable(entry.given)]
        return Description(
            definition=deepcopy(self._definition()),
            protocol=self.sampling.protocol,
            folds=self.sampling.folds,
            repeats=self.settings.values["repeats"],
            n_fits=self.n_fits,
            datasets={
                dataset.name: self._describe_dataset(dataset, settings)
                for dataset, settings in zip(self.datasets, self.cost_settings, strict=True)
            },
            versions=library_versions([*(a.estimator for a in self.adapters), *functions]),
            metrics={name: metric.sign for name, metric in self.settings.metrics.items()},
        )

    def parts(self) -> list[Part]:
        """What must be unchanged for stored fits to stand."""
        sampling = {key: repr(value) for key, value in self.sampling._asdict().items()}
        if "test_noise" in self.settings.values:
            sampling[TEST_NOISE] = "True"
        parts = [Part({}, sampling)]
        parts += [Part({"learner": adapter.name}, adapter.identity()) for adapter in self.adapters]
        for dataset, settings in zip(self.datasets, self.cost_settings, strict=True):
            cells, identity = {"dataset": dataset.name}, self._digests[dataset.name]
            if dataset.folds is not None:  # of the first repeat, so that more may be added
                identity = identity | {
                    GIVEN_FOLDS: digest(dataset.folds.is_fixed, dataset.folds.bits[0])
                }
            parts.append(Part(cells, identity))
            for costs in settings:
                identity = {"the matrix (from base_cost or costs)": str(costs.cells())}
                parts.append(Part(cells | {"costs": costs.name}, identity))
        return parts + [Part({key: e.name}, e.identity()) for key, e in self.settings.named()]

    @cached_property
    def _digests(self) -> dict[str, dict[str, str]]:
        is_fresh = self.sampling.protocol == "fresh"
        return {
            dataset.name: {"minority": repr(dataset.minority)} if is_fresh else dataset.digests()
            for dataset in self.datasets
        }

    def _shares(self, dataset: EncodedDataset) -> Floats:
        if self.sampling.protocol == "fresh" and dataset.minority is not None:
            return np.array([1 - dataset.minority, dataset.minority])
        return dataset.shares

    def _cost_settings(self, dataset: EncodedDataset) -> list[CostSetting]:
        shares, values = self._shares(dataset), self.settings.values
        costs = self.settings.costs if dataset.data.costs is None else dataset.data.costs
        if costs is None:
            return [
                proportional_setting(shares, r, values["base_cost"]) for r in values["cost_ratios"]
            ]
        settings = named_settings(dataset, shares, costs, values.get("actions"))
        if self.sampling.protocol == "fresh" and any(setting.own for setting in settings):
            raise InputError('Formulas and actions need protocol="cv".')
        return settings

    def _measure(self, dataset: EncodedDataset) -> FoldSizes:
        sampling, values, n_rows = self.sampling, self.settings.values, len(dataset.labels)
        if split_by(dataset) != "rows" or dataset.weights is not None:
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
        if (size := max(values.get("train_sizes", [ALL_ROWS]))) > sizes.least_train:
            raise InputError(
                f"train_sizes has {size:,}, but a fold trains on {sizes.least_train:,} rows."
            )
        if "keep_predictions" in values:
            n_bytes = sizes.most_test * prediction_type(len(dataset.classes)).itemsize
            check_limit(
                "bytes of one fit's predictions", n_bytes, MAX_PREDICTION_BYTES, "Use more folds."
            )
        return sizes

    def _definition(self) -> dict[str, Any]:
        sampling = {key: v for key, v in self.sampling._asdict().items() if v is not None}
        if self.sampling.protocol == "fresh" or self._cv:
            del sampling["folds"]
        entries, shared = [], []
        for dataset, settings in zip(self.datasets, self.cost_settings, strict=True):
            entry, labels = dataset.definition, plain_classes(dataset)
            tables: dict[str, Any] = {
                costs.name: {"labels": labels, "matrix": costs.cells()} for costs in settings
            }
            if dataset.data.costs is None:
                shared.append((labels, tables))
            else:
                entry = {**({"name": entry} if isinstance(entry, str) else entry), "costs": tables}
            entries.append(entry)
        definition = {
            "datasets": entries,
            **self.settings.definition(),
            **sampling,
            **({"cv": self._cv} if self._cv else {}),
            "learners": {adapter.name: adapter.definition() for adapter in self.adapters},
        }
        if self.settings.costs is not None and shared:
            labels, tables = shared[0]
            if any(own != labels for own, _ in shared):
                tables = {name: {"python": "another matrix on each data set"} for name in tables}
            definition["costs"] = tables
        return definition

    def _describe_dataset(
        self, dataset: EncodedDataset, settings: list[CostSetting]
    ) -> DatasetDescription:
        n_train, n_test, tested, *_, row_shares = self._fold_sizes[dataset.name]
        way, class_type = split_by(dataset), pd.Index(dataset.classes).dtype
        return DatasetDescription(
            n_rows=n_train + n_test if way == "rows" else len(dataset.labels),
            n_columns=len(dataset.table.schema.columns),
            n_train=n_train,
            n_test=n_test,
            classes=plain_classes(dataset),
            shares=self._shares(dataset).tolist(),
            fingerprint=digest(self._digests[dataset.name]),
            costs={costs.name: costs.describe(tested, row_shares, dataset) for costs in settings},
            split_by=way,
            test_shares=None if way == "rows" else tested.tolist(),
            class_type=str(class_type) if class_type.kind in "mM" else None,
        )


def _under_cv(
    cv: Any, datasets: list[EncodedDataset], sampling: Sampling, repeats: int
) -> tuple[list[EncodedDataset], Sampling]:
    split, counts = [], {}
    for dataset in datasets:
        with about(f"Data set {dataset.name!r}"):
            seeds = splitter_seeds(dataset, sampling.seed)
            folds = draw_folds(cv, dataset.data, dataset.time, seeds, repeats)
        split.append(replace(dataset, folds=folds))
        counts[folds.bits.shape[1]] = dataset.name
    if len(counts) > 1:
        found = ", ".join(f"{count:,} on {name!r}" for count, name in counts.items())
        raise InputError(f"cv must give all data sets equally many folds; it gives {found}.")
    return split, sampling._replace(folds=next(iter(counts)))


def _check_fits_protocol(dataset: EncodedDataset, sampling: Sampling) -> None:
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

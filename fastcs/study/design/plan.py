"""A study's plan: all that a worker needs to fit it, and all that a store needs to know it."""

from copy import deepcopy
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from fastcs.core.errors import InputError, about
from fastcs.core.limits import MAX_FITS, check_limit
from fastcs.kernels.common.arrays import Floats
from fastcs.study.design.cost_settings import CostSetting, named_settings, proportional_setting
from fastcs.study.design.datasets import EncodedDataset, digest
from fastcs.study.design.description import DatasetDescription, Description
from fastcs.study.design.identity import Part, learner_identity, library_versions
from fastcs.study.design.learner_definitions import learner_definition
from fastcs.study.design.learners import LearnerAdapter
from fastcs.study.design.splits import FoldSizes, Sampling, measure_folds


class Plan:
    """Tasks point by position into ``datasets``, ``adapters`` and ``cost_settings[dataset]``."""

    def __init__(
        self,
        datasets: list[EncodedDataset],
        adapters: list[LearnerAdapter],
        sampling: Sampling,
        settings: dict[str, Any],
        costs: Any,
    ) -> None:
        self.datasets = datasets
        self.adapters = adapters
        self.sampling = sampling
        self._settings = settings
        for dataset in datasets:
            _check_fits_protocol(dataset, sampling)
        self.cost_settings = [self._cost_settings(dataset, costs) for dataset in datasets]
        axes: list[Any] = [datasets, adapters, self.cost_settings[0]]
        axes += [settings[key] for key in ("noise", "noise_levels", "cleaning")]
        self.n_fits = prod(map(len, axes)) * settings["repeats"] * sampling.folds
        check_limit("fits", self.n_fits, MAX_FITS, "Split the study, by data set for instance.")
        self._fold_sizes: dict[str, FoldSizes] = {}
        for dataset in datasets:
            if _split_by(dataset) != "rows" or dataset.weights is not None:
                with about(f"Data set {dataset.name!r}"):
                    sizes = measure_folds(dataset, sampling, settings["repeats"])
                self._fold_sizes[dataset.name] = sizes

    def describe(self) -> Description:
        return Description(
            definition=deepcopy(self._definition()),
            protocol=self.sampling.protocol,
            folds=self.sampling.folds,
            repeats=self._settings["repeats"],
            n_fits=self.n_fits,
            datasets={
                dataset.name: self._describe_dataset(dataset, settings)
                for dataset, settings in zip(self.datasets, self.cost_settings, strict=True)
            },
            versions=library_versions(),
        )

    def parts(self) -> list[Part]:
        """What must be unchanged for stored fits to stand."""
        sampling = {key: repr(value) for key, value in self.sampling._asdict().items()}
        parts = [Part({}, sampling)]
        parts += [Part({"learner": a.name}, learner_identity(a.estimator)) for a in self.adapters]
        for dataset, settings in zip(self.datasets, self.cost_settings, strict=True):
            cells = {"dataset": dataset.name}
            parts.append(Part(cells, self._digests[dataset.name]))
            for costs in settings:
                identity = {"the matrix (from base_cost or costs)": str(costs.cells())}
                parts.append(Part(cells | {"costs": costs.name}, identity))
        return parts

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

    def _cost_settings(self, dataset: EncodedDataset, costs: Any) -> list[CostSetting]:
        shares = self._shares(dataset)
        if costs is not None:
            settings = named_settings(dataset, shares, costs, self._settings.get("actions"))
            if self.sampling.protocol == "fresh" and any(setting.own for setting in settings):
                raise InputError('Formulas and actions need protocol="cv".')
            return settings
        ratios, base_cost = self._settings["cost_ratios"], self._settings["base_cost"]
        return [proportional_setting(shares, ratio, base_cost) for ratio in ratios]

    def _definition(self) -> dict[str, Any]:
        sampling = {key: v for key, v in self.sampling._asdict().items() if v is not None}
        if self.sampling.protocol == "fresh":
            del sampling["folds"]
        definition = {
            "datasets": [dataset.definition for dataset in self.datasets],
            **self._settings,
            **sampling,
            "learners": {a.name: learner_definition(a.estimator) for a in self.adapters},
        }
        if "cost_ratios" not in definition:
            labels = _plain_classes(self.datasets[0])
            is_shared = all(_plain_classes(dataset) == labels for dataset in self.datasets)
            definition["costs"] = {
                costs.name: {"labels": labels, "matrix": costs.cells()}
                if is_shared
                else {"python": "another matrix on each data set"}
                for costs in self.cost_settings[0]
            }
        return definition

    def _describe_dataset(
        self, dataset: EncodedDataset, settings: list[CostSetting]
    ) -> DatasetDescription:
        n_test = self.sampling.test_size or round(len(dataset.labels) / self.sampling.folds)
        n_train = self.sampling.train_size or len(dataset.labels) - n_test
        n_rows, split_by = n_train + n_test, _split_by(dataset)
        shares = tested = self._shares(dataset)
        if split_by != "rows":
            n_train, n_test, tested = self._fold_sizes[dataset.name]
        return DatasetDescription(
            n_rows=n_rows,
            n_columns=len(dataset.table.schema.columns),
            n_train=n_train,
            n_test=n_test,
            classes=_plain_classes(dataset),
            shares=shares.tolist(),
            fingerprint=digest(self._digests[dataset.name]),
            costs={costs.name: costs.describe(tested, dataset) for costs in settings},
            split_by=split_by,
            test_shares=None if split_by == "rows" else tested.tolist(),
        )


def _split_by(dataset: EncodedDataset) -> str:
    if dataset.time is not None:
        return "time"
    return "rows" if dataset.table.source_groups is None else "groups"


def _check_fits_protocol(dataset: EncodedDataset, sampling: Sampling) -> None:
    if sampling.protocol == "fresh" and dataset.minority is None:
        raise InputError(
            f'protocol="fresh" draws new samples, which only the simulation can give; '
            f'use "cv" for {dataset.name!r}.'
        )
    if len(dataset.labels) < sampling.folds:
        raise InputError(
            f"Data set {dataset.name!r} has {len(dataset.labels):,} rows, too few for "
            f"{sampling.folds:,} folds."
        )


def _plain_classes(dataset: EncodedDataset) -> list[Any]:
    return [c if isinstance(c, str | int | float) else str(c) for c in dataset.classes.tolist()]

"""``Study``: a user's grid of data sets, learners, noise and costs, checked and ready to run."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from inspect import signature
from math import prod
from os import PathLike
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np

from fastcs.core.errors import InputError, about, check_choice, check_number, listing, plain
from fastcs.core.limits import MAX_FITS, MAX_ROWS, check_limit
from fastcs.core.noise import NOISE_MODELS
from fastcs.kernels.common.arrays import Floats
from fastcs.study.design.arms import ARMS
from fastcs.study.design.cost_settings import Prices, named_prices, proportional_prices
from fastcs.study.design.datasets import Dataset, digest, load_datasets
from fastcs.study.design.description import DatasetDescription, Description
from fastcs.study.design.identity import Part, learner_identity, library_versions
from fastcs.study.design.learner_definitions import learner_definition, make_learner
from fastcs.study.design.learners import adapt_learners
from fastcs.study.design.splits import PROTOCOLS, Sampling
from fastcs.study.design.study_file import read_study_file
from fastcs.study.execution.fitting import Plan
from fastcs.study.execution.runner import run_plan
from fastcs.study.results.results import Results

_FOLDS = 3
_SAMPLE_SIZE = 1_000


class Study:
    """Repeated, paired trials of learners under label noise and costs.

    Every combination of data set, learner, noise model, level, costs and cleaning is a cell.
    Noise touches training rows only, and all cells see the same folds. The data is loaded and
    everything is checked here; ``run`` does the fits.

    Parameters
    ----------
    datasets : list or dict
        Names for ``load_dataset``; ``{"mine": (X, y)}``; ``{"path": ..., "target": ...}`` for a
        file; ``{"minority": 0.05}`` for the simulation with that share of class 1.
    learners : dict of name and classifier, default one ``CostTreeClassifier``
        A learner with a ``costs`` parameter, at any depth, gets each cell's costs. Any other gets
        one-hot, imputed and scaled input, and the cheapest decision from its ``predict_proba``.
        A ``random_state`` that is no integer is set from ``seed`` and the fold.
    noise : list of {"trc", "prc"}
        Noise models, as in ``add_label_noise``.
    noise_levels : list of numbers from 0 to 1
    cost_ratios : list of numbers, default [1]
        Mistaking a rarer class for a commoner one costs ``base_cost`` × the ratio, and the
        reverse ``base_cost``.
    base_cost : number, default 1
    costs : dict of name and costs, in place of ``cost_ratios``
        Each in any form that a learner's ``costs`` takes.
    cleaning : list of names
        What is removed from the noisy training rows: "none", the flipped rows ("oracle"), or
        what a filter finds: "consensus", "majority" or "cost_guided".
    protocol : {"cv", "fresh"}
        Stratified cross-validation, or new samples of the simulation for each repeat.
    folds : int, default 3
        Under "cv".
    train_size, test_size : int, default 1000
        Under "fresh".
    repeats : int
    seed : int
        Settles every random draw.
    """

    def __init__(
        self,
        datasets: Any,
        learners: Mapping[str, Any] | None = None,
        *,
        noise: Sequence[str] | str = ("trc",),
        noise_levels: Sequence[float] | float = (0,),
        cost_ratios: Sequence[float] | float | None = None,
        base_cost: float | None = None,
        costs: Any = None,
        cleaning: Sequence[str] | str = ("none",),
        protocol: str = "cv",
        folds: int | None = None,
        train_size: int | None = None,
        test_size: int | None = None,
        repeats: int = 10,
        seed: int = 0,
    ) -> None:
        check_number("repeats", repeats, 1, whole=True)
        sampling = _sampling(protocol, folds, seed, train_size, test_size)
        self._settings: dict[str, Any] = {
            "noise": _axis("noise", noise, _choice_of(NOISE_MODELS)),
            "noise_levels": _axis("noise_levels", noise_levels, _level),
            **_ratio_settings(cost_ratios, base_cost, costs),
            "cleaning": _axis("cleaning", cleaning, _choice_of(ARMS)),
            "repeats": int(repeats),
        }
        adapters = adapt_learners({"tree": make_learner("tree")} if learners is None else learners)
        loaded = load_datasets(datasets)
        for dataset in loaded:
            _check_fits_protocol(dataset, sampling)
        prices = [self._prices(dataset, sampling, costs) for dataset in loaded]
        self._plan = Plan(loaded, prices, adapters, sampling)
        axes = [self._settings[key] for key in ("noise", "noise_levels", "cleaning")]
        n_cells = len(loaded) * len(adapters) * len(prices[0]) * prod(map(len, axes))
        self._n_fits = n_cells * int(repeats) * sampling.folds
        check_limit("fits", self._n_fits, MAX_FITS, "Split the study, by data set for instance.")

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        """The study in a TOML file, whose top-level keys are the arguments of ``Study``."""
        with about(str(path)):
            return cls(**read_study_file(Path(path).expanduser(), signature(cls).parameters))

    def run(
        self,
        n_jobs: int | None = -1,
        out: str | PathLike[str] | None = None,
        *,
        scheduler: Any = None,
        progress: bool = True,
    ) -> Results:
        """Do the fits. Where and in what order they run changes no figure.

        Parameters
        ----------
        n_jobs : int
            Threads; -1 is one per core, -2 one fewer.
        out : folder, optional
            Keeps each fit as it finishes. Running into the same folder again resumes the study,
            computes only what was added to it, and tries failed fits again.
        scheduler : address or ``distributed.Client``, optional
            Sends the work to a Dask cluster instead of threads.
        progress : bool
            Whether a terminal or notebook shows a progress bar.
        """
        n_threads = _n_threads(n_jobs)
        if self._plan.sampling.protocol == "cv":
            for dataset in self._plan.datasets:
                _warn_about_small_classes(dataset, self._plan.sampling.folds)
        digests = {dataset.name: self._digests(dataset) for dataset in self._plan.datasets}
        return run_plan(
            self._plan,
            self._describe(digests),
            [] if out is None else self._parts(digests),
            n_threads=n_threads,
            out=out,
            scheduler=scheduler,
            progress=progress,
        )

    def __repr__(self) -> str:
        learners = listing(adapter.name for adapter in self._plan.adapters)
        datasets = listing(dataset.name for dataset in self._plan.datasets)
        return f"<Study of {learners} on {datasets}: {self._n_fits:,} fits>"

    def _prices(self, dataset: Dataset, sampling: Sampling, costs: Any) -> list[Prices]:
        shares = _shares(dataset, sampling)
        if costs is not None:
            return named_prices(dataset, shares, costs)
        ratios, base_cost = self._settings["cost_ratios"], self._settings["base_cost"]
        return [proportional_prices(shares, ratio, base_cost) for ratio in ratios]

    def _digests(self, dataset: Dataset) -> dict[str, str]:
        is_fresh = self._plan.sampling.protocol == "fresh"
        return {"minority": repr(dataset.minority)} if is_fresh else dataset.digests()

    def _describe(self, digests: dict[str, dict[str, str]]) -> Description:
        plan = self._plan
        return Description(
            definition=self._definition(),
            protocol=plan.sampling.protocol,
            folds=plan.sampling.folds,
            repeats=self._settings["repeats"],
            n_fits=self._n_fits,
            datasets={
                dataset.name: _describe(dataset, prices, plan.sampling, digests[dataset.name])
                for dataset, prices in zip(plan.datasets, plan.prices, strict=True)
            },
            versions=library_versions(),
        )

    def _definition(self) -> dict[str, Any]:
        plan = self._plan
        sampling = {key: v for key, v in plan.sampling._asdict().items() if v is not None}
        if plan.sampling.protocol == "fresh":
            del sampling["folds"]
        definition = {
            "datasets": [dataset.definition for dataset in plan.datasets],
            **self._settings,
            **sampling,
            "learners": {c.name: learner_definition(c.estimator) for c in plan.adapters},
        }
        if "cost_ratios" not in definition:
            labels = _plain_classes(plan.datasets[0])
            is_shared = all(_plain_classes(dataset) == labels for dataset in plan.datasets)
            definition["costs"] = {
                prices.name: {"labels": labels, "matrix": prices.matrix.tolist()}
                if is_shared
                else {"python": "another matrix on each data set"}
                for prices in plan.prices[0]
            }
        return definition

    def _parts(self, digests: dict[str, dict[str, str]]) -> list[Part]:
        plan = self._plan
        sampling = {key: repr(value) for key, value in plan.sampling._asdict().items()}
        parts = [Part("the study", sampling, {})]
        for learner in plan.adapters:
            identity = learner_identity(learner.estimator)
            parts.append(Part(f"the learner {learner.name!r}", identity, {"learner": learner.name}))
        for dataset, all_prices in zip(plan.datasets, plan.prices, strict=True):
            cells = {"dataset": dataset.name}
            parts.append(Part(f"the data set {dataset.name!r}", digests[dataset.name], cells))
            for prices in all_prices:
                name = f"the costs {prices.name!r} on {dataset.name!r}"
                identity = {"the matrix (from base_cost or costs)": str(prices.matrix.tolist())}
                parts.append(Part(name, identity, cells | {"costs": prices.name}))
        return parts


def _axis(name: str, given: Any, check: Callable[[str, Any], Any]) -> list[Any]:
    """The checked values of one axis of the grid, which may be given as a single value."""
    is_many = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    values = [check(name, plain(value)) for value in (given if is_many else [given])]
    if not values:
        raise InputError(f"{name} is empty.")
    if len(set(values)) < len(values):
        twice = dict.fromkeys(value for value in values if values.count(value) > 1)
        raise InputError(f"{name} has {listing(twice)} more than once.")
    return values


def _choice_of(choices: Mapping[str, Any]) -> Callable[[str, Any], str]:
    def check(name: str, value: Any) -> str:
        value = value.lower() if isinstance(value, str) else value
        check_choice(name, value, choices)
        return value

    return check


def _level(name: str, value: Any) -> float:
    check_number(f"Each noise level in {name}", value, 0, 1)
    return _tidy(value)


def _positive(name: str, value: Any) -> float:
    check_number(name, value, 0)
    if value == 0:
        raise InputError(f"{name} must be above 0.")
    return _tidy(value)


def _tidy(value: float) -> float:
    """0.1 × 3 and 0.3 are one cell, in a table and in a store."""
    return float(f"{value:.15g}") + 0.0


def _ratio_settings(cost_ratios: Any, base_cost: Any, costs: Any) -> dict[str, Any]:
    if costs is None:
        ratios = _axis("cost_ratios", 1 if cost_ratios is None else cost_ratios, _positive)
        base_cost = _positive("base_cost", 1 if base_cost is None else base_cost)
        return {"cost_ratios": ratios, "base_cost": base_cost}
    if cost_ratios is not None or base_cost not in (None, 1):
        raise InputError("Give either costs, or cost_ratios and base_cost, not both.")
    return {}


def _sampling(protocol: str, folds: Any, seed: int, train_size: Any, test_size: Any) -> Sampling:
    check_choice("protocol", protocol, PROTOCOLS)
    check_number("seed", seed, 0, 2**63 - 1, whole=True)
    if protocol == "cv":
        if train_size is not None or test_size is not None:
            raise InputError('train_size and test_size belong to protocol="fresh"; use folds.')
        folds = _FOLDS if folds is None else folds
        check_number("folds", folds, 2, whole=True)
        return Sampling(protocol, int(folds), int(seed), None, None)
    if folds not in (None, 1):
        raise InputError('protocol="fresh" has no folds; use train_size, test_size and repeats.')
    sizes = []
    for name, size in (("train_size", train_size), ("test_size", test_size)):
        size = _SAMPLE_SIZE if size is None else size
        check_number(name, size, 1, MAX_ROWS // 2, whole=True)
        sizes.append(int(size))
    return Sampling(protocol, 1, int(seed), *sizes)


def _check_fits_protocol(dataset: Dataset, sampling: Sampling) -> None:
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


def _warn_about_small_classes(dataset: Dataset, folds: int) -> None:
    if len(small := dataset.classes[np.bincount(dataset.labels) < folds]):
        warnings.warn(
            f"In data set {dataset.name!r}, the class {listing(small)} has fewer rows than the "
            f"{folds} folds, so some folds lack it. Its rows are still tested and charged.",
            stacklevel=3,
        )


def _n_threads(n_jobs: int | None) -> int:
    if n_jobs is None:
        return 1
    check_number("n_jobs", n_jobs, -1_024, 1_024, whole=True)
    if n_jobs == 0:
        raise InputError("n_jobs must be a number of threads, or -1 for one per core, not 0.")
    return int(n_jobs) if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)


def _shares(dataset: Dataset, sampling: Sampling) -> Floats:
    if sampling.protocol == "fresh" and dataset.minority is not None:
        return np.array([1 - dataset.minority, dataset.minority])
    return dataset.shares


def _plain_classes(dataset: Dataset) -> list[Any]:
    return [c if isinstance(c, str | int | float) else str(c) for c in dataset.classes.tolist()]


def _describe(
    dataset: Dataset, prices: list[Prices], sampling: Sampling, digests: dict[str, str]
) -> DatasetDescription:
    n_test = sampling.test_size or round(len(dataset.labels) / sampling.folds)
    n_train = sampling.train_size or len(dataset.labels) - n_test
    shares = _shares(dataset, sampling)
    return DatasetDescription(
        n_rows=n_train + n_test,
        n_columns=len(dataset.table.schema.columns),
        n_train=n_train,
        n_test=n_test,
        classes=_plain_classes(dataset),
        shares=shares.tolist(),
        fingerprint=digest(digests),
        costs={entry.name: entry.describe(shares, dataset.minority) for entry in prices},
    )

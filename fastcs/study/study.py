"""``Study``: a user's grid of data sets, learners, noise and costs, checked and ready to run."""

import warnings
from collections.abc import Mapping, Sequence
from inspect import signature
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from fastcs.analysis.folds import TAKEN_NAMES
from fastcs.analysis.results import Results
from fastcs.core.errors import InputError, about, listing, warn
from fastcs.core.threads import count_threads
from fastcs.learners.parameters import cost_keys
from fastcs.study.design.arms import cleaning_arms
from fastcs.study.design.datasets import EncodedDataset, load_datasets
from fastcs.study.design.given_folds import check_splitter
from fastcs.study.design.learner_definitions import make_learner
from fastcs.study.design.learners import adapt_learners
from fastcs.study.design.metrics import study_metrics
from fastcs.study.design.noise_models import default_levels, noise_models
from fastcs.study.design.plan import Plan
from fastcs.study.design.settings import (
    Settings,
    action_settings,
    grid_values,
    make_sampling,
    ratio_settings,
)
from fastcs.study.design.shards import check_shard
from fastcs.study.design.study_file import read_study_file
from fastcs.study.execution.runner import run_plan


class Study:
    """Repeated, paired trials of learners under label noise and costs.

    Every combination of data set, learner, noise model, level, costs and cleaning is a cell.
    Noise enters the training rows, and all cells see the same folds. The data is loaded,
    everything is checked and copied here, and ``run`` does the fits.

    Parameters
    ----------
    datasets : list or dict
        Names for ``load_dataset``; ``{"mine": (X, y)}``, or a `Dataset` in place of that pair;
        ``{"path": ..., "target": ...}`` for a file; ``{"minority": 0.05}`` for the simulation with
        that share of class 1.
    learners : dict of name and classifier or `Learner`, default one ``CostTreeClassifier``
        A learner with a ``costs`` parameter, at any depth, gets each cell's costs. Any other gets
        one-hot, imputed and scaled input, and the cheapest decision from its ``predict_proba``.
        A ``random_state`` that is no integer is set from ``seed`` and the fold. See also `grid`.
    noise : list of names, or dict by name
        The models of ``add_label_noise``, or "attribute" for noise in the features. In a dict
        also a matrix of true × observed rates, whose rates of moving the level multiplies, or a
        function ``corrupt(X, y, level, rng)`` that returns new labels or ``(X, y)``.
    noise_levels : list of numbers from 0 to 1, default [0], or [1] if all noise is matrices
    test_noise : bool
        Whether test rows get the noise too.
    cost_ratios : list of numbers, default [1]
        Mistaking a rarer class for a commoner one costs ``base_cost`` × the ratio, and the
        reverse ``base_cost``.
    base_cost : number, default 1
    costs : dict of name and costs, in place of ``cost_ratios``
        Each in any form that a learner's ``costs`` takes. Formulas score each test row by its own.
    actions : list of names, optional
        Decisions that are no class, which ``costs`` prices and every learner may take. By default
        those that the learners declare.
    cleaning : list of names, or dict by name
        What is removed from the noisy training rows: "none", the flipped rows ("oracle"), or
        what a filter finds: "consensus", "majority" or "cost_guided". Or a function
        ``clean(X, y, costs, rng)`` that returns a mask of the rows to keep, or a `Dataset`.
    metrics : list of names, or dict by name, optional
        More columns of the results: "roc_auc", "average_precision", "log_loss", "brier",
        "balanced_accuracy", "f1", "savings", or a function ``score(y_true, y_pred, proba)``.
        Higher counts as better, unless the function has ``greater_is_better = False``.
    keep_predictions : bool
        Keeps each test row's answers on disk, for ``Results.predictions``.
    train_sizes : list of numbers, optional
        Shares of each fold's training rows, or above 1 numbers of them, for learning curves.
    protocol : {"cv", "fresh"}
        Stratified cross-validation, which heeds a `Dataset`'s groups and time, or new samples of
        the simulation for each repeat.
    cv : scikit-learn splitter, optional
        In place of those folds. If it shuffles without a seed, each repeat gives it another.
    folds : int, default 3
        Under "cv".
    train_size, test_size : int, default 1000
        Under "fresh".
    repeats : int
    seed : int
        Settles every random draw.

    References
    ----------
    .. [1] X. Zhu, X. Wu, T. M. Khoshgoftaar and Y. Shi, "An empirical study of the noise impact on
           cost-sensitive learning", IJCAI 2007. The noise models, cost ratios and the oracle.
    .. [2] P. Thomas, "Perceptron learning for classification problems: impact of cost-sensitivity
           and outliers robustness", IJCCI 2015. The simulation and the fresh protocol.

    Examples
    --------
    >>> import fastcs
    >>> study = fastcs.Study(["wdbc"], noise_levels=[0, 0.4], cost_ratios=[10], repeats=2)
    >>> study
    <Study of 'tree' on 'wdbc': 12 fits>
    >>> study.run().summary()[["noise_level", "saturated"]]
       noise_level  saturated
    0          0.0      False
    1          0.4       True
    """

    def __init__(
        self,
        datasets: Any,
        learners: Mapping[str, Any] | None = None,
        *,
        noise: Any = ("trc",),
        noise_levels: Sequence[float] | float | None = None,
        test_noise: bool = False,
        cost_ratios: Sequence[float] | float | None = None,
        base_cost: float | None = None,
        costs: Any = None,
        actions: Sequence[Any] | None = None,
        cleaning: Any = ("none",),
        metrics: Any = None,
        keep_predictions: bool = False,
        train_sizes: Sequence[float] | None = None,
        protocol: str = "cv",
        cv: Any = None,
        folds: int | None = None,
        train_size: int | None = None,
        test_size: int | None = None,
        repeats: int = 10,
        seed: int = 0,
    ) -> None:
        if cv is not None and (folds is not None or protocol == "fresh"):
            raise InputError('cv settles the folds, and goes with neither folds nor "fresh".')
        if isinstance(cv, Integral):
            folds, cv = int(cv), None
        cv = None if cv is None else check_splitter(cv)
        sampling = make_sampling(protocol, folds, seed, train_size, test_size)
        models = noise_models(noise)
        levels = default_levels(models) if noise_levels is None else noise_levels
        flags = {"test_noise": test_noise, "keep_predictions": keep_predictions}
        values = grid_values(levels, train_sizes, repeats, **flags)
        values |= ratio_settings(cost_ratios, base_cost, costs)
        arms, scores = cleaning_arms(cleaning), study_metrics(metrics, TAKEN_NAMES)
        adapters = adapt_learners({"tree": make_learner("tree")} if learners is None else learners)
        loaded = load_datasets(datasets)
        has_own = [dataset.data.costs is not None for dataset in loaded]
        estimators = [adapter.estimator for adapter in adapters]
        values |= action_settings(actions, costs is not None or any(has_own), estimators)
        if all(has_own) and (costs is not None or values["cost_ratios"] != [1]):
            warn("Every data set has costs of its own, so the study's are not used.")
        settings = Settings(models, arms, scores, costs, values)
        self._plan = Plan(loaded, adapters, sampling, settings, cv)
        _warn_about_replaced_costs(self._plan)

    @classmethod
    def from_file(cls, path: str | PathLike[str]) -> Self:
        """The study in a TOML file, whose top-level keys are the arguments of ``Study``.

        Examples
        --------
        >>> import fastcs, pathlib, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "study.toml")
        ...     _ = path.write_text('datasets = ["wdbc"]\\ncost_ratios = [2, 5]')
        ...     fastcs.Study.from_file(path)
        <Study of 'tree' on 'wdbc': 60 fits>
        """
        with about(str(path)):
            return cls(**read_study_file(Path(path).expanduser(), signature(cls).parameters))

    def run(
        self,
        n_jobs: int | None = -1,
        out: str | PathLike[str] | None = None,
        *,
        scheduler: Any = None,
        progress: bool = True,
        shard: tuple[int, int] | None = None,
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
        shard : (number, count), optional
            Does one part of the fits: (3, 10) is the third of ten. `merge_results` joins them.

        Returns
        -------
        Results

        Examples
        --------
        >>> import fastcs
        >>> fastcs.Study(["wdbc"], repeats=1).run(n_jobs=2)
        <Results: 3 of 3 fits; see .summary() and .folds>
        """
        n_threads, shard = count_threads(n_jobs), check_shard(shard)
        if self._plan.sampling.protocol == "cv":
            for dataset in self._plan.datasets:
                if dataset.folds is None:
                    _warn_about_small_classes(dataset, self._plan.sampling.folds)
        return run_plan(
            self._plan,
            n_threads=n_threads,
            out=out,
            scheduler=scheduler,
            progress=progress,
            shard=shard,
        )

    def __repr__(self) -> str:
        learners = listing(adapter.name for adapter in self._plan.adapters)
        datasets = listing(dataset.name for dataset in self._plan.datasets)
        return f"<Study of {learners} on {datasets}: {self._plan.n_fits:,} fits>"


def _warn_about_replaced_costs(plan: Plan) -> None:
    for adapter in plan.adapters:
        parameters = adapter.estimator.get_params()
        given = [parameters[key] for key in cost_keys(adapter.estimator)]
        if "costs" not in adapter.options and not all(
            costs is None or setting.equals(costs, dataset.classes)
            for costs in given
            for dataset, settings in zip(plan.datasets, plan.cost_settings, strict=True)
            for setting in settings
        ):
            warn(
                f"The learner {adapter.name!r} has costs of its own, which the study replaces with "
                'each cell\'s. To keep them, give Learner(estimator, costs="own").'
            )


def _warn_about_small_classes(dataset: EncodedDataset, folds: int) -> None:
    if len(small := dataset.classes[np.bincount(dataset.labels) < folds]):
        warnings.warn(
            f"In data set {dataset.name!r}, the class {listing(small)} has fewer rows than the "
            f"{folds} folds, so some folds lack it. Its rows are still tested and charged.",
            stacklevel=3,
        )

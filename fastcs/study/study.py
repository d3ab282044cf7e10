"""``Study``: a user's grid of data sets, learners, noise and costs, checked and ready to run."""

import warnings
from collections.abc import Mapping, Sequence
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from fastcs.core.errors import about, listing
from fastcs.core.threads import count_threads
from fastcs.study.design.datasets import EncodedDataset, load_datasets
from fastcs.study.design.learner_definitions import make_learner
from fastcs.study.design.learners import adapt_learners
from fastcs.study.design.plan import Plan
from fastcs.study.design.settings import action_settings, grid_settings, make_sampling
from fastcs.study.design.study_file import read_study_file
from fastcs.study.execution.runner import run_plan
from fastcs.study.results.results import Results


class Study:
    """Repeated, paired trials of learners under label noise and costs.

    Every combination of data set, learner, noise model, level, costs and cleaning is a cell.
    Noise touches training rows only, and all cells see the same folds. The data is loaded,
    everything is checked and copied here, and ``run`` does the fits.

    Parameters
    ----------
    datasets : list or dict
        Names for ``load_dataset``; ``{"mine": (X, y)}``, or a `Dataset` in place of that pair;
        ``{"path": ..., "target": ...}`` for a file; ``{"minority": 0.05}`` for the simulation with
        that share of class 1.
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
        Each in any form that a learner's ``costs`` takes. Formulas score each test row by its own.
    actions : list of names, optional
        Decisions that are no class, which ``costs`` prices and every learner may take. By default
        those that the learners declare.
    cleaning : list of names
        What is removed from the noisy training rows: "none", the flipped rows ("oracle"), or
        what a filter finds: "consensus", "majority" or "cost_guided".
    protocol : {"cv", "fresh"}
        Stratified cross-validation, which heeds a `Dataset`'s groups and time, or new samples of
        the simulation for each repeat.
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
        noise: Sequence[str] | str = ("trc",),
        noise_levels: Sequence[float] | float = (0,),
        cost_ratios: Sequence[float] | float | None = None,
        base_cost: float | None = None,
        costs: Any = None,
        actions: Sequence[Any] | None = None,
        cleaning: Sequence[str] | str = ("none",),
        protocol: str = "cv",
        folds: int | None = None,
        train_size: int | None = None,
        test_size: int | None = None,
        repeats: int = 10,
        seed: int = 0,
    ) -> None:
        sampling = make_sampling(protocol, folds, seed, train_size, test_size)
        settings = grid_settings(
            noise, noise_levels, cost_ratios, base_cost, costs, cleaning, repeats
        )
        adapters = adapt_learners({"tree": make_learner("tree")} if learners is None else learners)
        settings |= action_settings(actions, costs, [adapter.estimator for adapter in adapters])
        self._plan = Plan(load_datasets(datasets), adapters, sampling, settings, costs)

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

        Returns
        -------
        Results

        Examples
        --------
        >>> import fastcs
        >>> fastcs.Study(["wdbc"], repeats=1).run(n_jobs=2)
        <Results: 3 of 3 fits; see .summary() and .folds>
        """
        n_threads = count_threads(n_jobs)
        if self._plan.sampling.protocol == "cv":
            for dataset in self._plan.datasets:
                _warn_about_small_classes(dataset, self._plan.sampling.folds)
        return run_plan(
            self._plan, n_threads=n_threads, out=out, scheduler=scheduler, progress=progress
        )

    def __repr__(self) -> str:
        learners = listing(adapter.name for adapter in self._plan.adapters)
        datasets = listing(dataset.name for dataset in self._plan.datasets)
        return f"<Study of {learners} on {datasets}: {self._plan.n_fits:,} fits>"


def _warn_about_small_classes(dataset: EncodedDataset, folds: int) -> None:
    if len(small := dataset.classes[np.bincount(dataset.labels) < folds]):
        warnings.warn(
            f"In data set {dataset.name!r}, the class {listing(small)} has fewer rows than the "
            f"{folds} folds, so some folds lack it. Its rows are still tested and charged.",
            stacklevel=3,
        )

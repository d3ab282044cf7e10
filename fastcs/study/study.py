"""``Study``: a user's grid of data sets, learners, noise and costs, checked and ready to run."""

from collections.abc import Iterable, Mapping, Sequence
from inspect import signature
from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastcs.core.errors import InputError, about, check_choice, check_number, listing, warn
from fastcs.data.folds import check_splitter
from fastcs.learners.parameters import cost_keys
from fastcs.study.cleaning import cleaning_arms
from fastcs.study.datasets import StudyDataset, load_datasets
from fastcs.study.definitions import make_learner
from fastcs.study.fitting import study_learners
from fastcs.study.grid import check_shard
from fastcs.study.metrics import study_metrics
from fastcs.study.noise import default_levels, noise_models
from fastcs.study.plan import Plan
from fastcs.study.replay import Replay, find_fit
from fastcs.study.run import run_plan
from fastcs.study.settings import (
    action_settings,
    grid_values,
    make_sampling,
    method_pairs,
    ratio_settings,
    used_by_methods,
)
from fastcs.study.study_file import read_study_file

if TYPE_CHECKING:
    from fastcs.analysis.results import Results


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
        that share of class 1. A path may be a pattern such as ``"uci/*.arff"``, and stand alone
        where the files declare their target. A KEEL folder brings its folds.
    learners : dict of name and classifier or `Learner`, default one ``CostTreeClassifier``
        A learner with a ``costs`` parameter, at any depth, gets each cell's costs. Any other gets
        one-hot, imputed and scaled input, and the cheapest decision from its ``predict_proba``.
        A ``random_state`` that is no integer is set from ``seed`` and the fold. See also `grid`.
        A search with no ``scoring`` is tuned on each cell's costs.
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
        `random_costs` are drawn anew for each repeat.
    actions : list of names, optional
        Decisions that are no class, which ``costs`` prices and every learner may take. By default
        those that the learners declare.
    cleaning : list of names, or dict by name
        What is removed from the noisy training rows: "none", the flipped rows ("oracle"), or
        what a filter of `filter_labels` finds. Or a function ``clean(X, y, costs, rng)`` that
        returns a mask of the rows to keep, or a `Dataset`. If it has a parameter ``noise_rates``,
        that gets the cell's true flip rates.
    methods : list of pairs, optional
        The names of a learner and of a cleaning. Only these pairs are run, in place of all.
    metrics : list of names, or dict by name, optional
        More columns of the results: "roc_auc", "average_precision", "log_loss", "brier",
        "balanced_accuracy", "f1", "g_mean", "mcc", "savings", "n_leaves", or a function
        ``score(y_true, y_pred, proba)``. Higher counts as better, unless the function has
        ``greater_is_better = False``.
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
        Under "cv". Where a data set has folds of its own, the default is their number.
    train_size, test_size : int, default 1000
        Under "fresh".
    group_copies : bool
        Keeps the copies of a row on one side of every split, so that none is tested on a model
        that has learned it. Rows that are equal by chance are no copies.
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
        cleaning: Any = None,
        methods: Sequence[tuple[str, str]] | None = None,
        metrics: Any = None,
        keep_predictions: bool = False,
        train_sizes: Sequence[float] | None = None,
        protocol: str = "cv",
        cv: Any = None,
        folds: int | None = None,
        train_size: int | None = None,
        test_size: int | None = None,
        group_copies: bool = True,
        repeats: int = 10,
        seed: int = 0,
    ) -> None:
        if cv is not None and (folds is not None or protocol == "fresh"):
            raise InputError('cv settles the folds, and goes with neither folds nor "fresh".')
        if isinstance(cv, Integral):
            folds, cv = int(cv), None
        cv = None if cv is None else check_splitter(cv)
        sampling = make_sampling(protocol, folds, seed, train_size, test_size)
        pairs = [] if methods is None else method_pairs(methods)
        if cleaning is None:
            cleaning = list(dict.fromkeys(arm for _, arm in pairs)) or ["none"]
        models = noise_models(noise)
        levels = default_levels(models) if noise_levels is None else noise_levels
        flags = {"test_noise": test_noise, "keep_predictions": keep_predictions}
        options = grid_values(levels, train_sizes, repeats, **flags, group_copies=group_copies)
        options |= ratio_settings(cost_ratios, base_cost, costs)
        arms, scores = cleaning_arms(cleaning), study_metrics(metrics)
        checked = study_learners({"tree": make_learner("tree")} if learners is None else learners)
        if pairs:
            named = {learner.name: learner for learner in checked}
            checked = [*used_by_methods("learner", named, [name for name, _ in pairs]).values()]
            arms = used_by_methods("cleaning", arms, [arm for _, arm in pairs])
            options["methods"] = pairs
        loaded = load_datasets(datasets, group_copies)
        own_counts = [dataset.folds.n_folds for dataset in loaded if dataset.folds is not None]
        if own_counts and folds is None and protocol == "cv":
            sampling = sampling._replace(folds=own_counts[0])
        has_costs = [dataset.data.costs is not None for dataset in loaded]
        estimators = [learner.estimator for learner in checked]
        options |= action_settings(actions, costs is not None or any(has_costs), estimators)
        if all(has_costs) and (costs is not None or options["cost_ratios"] != [1]):
            warn("Every data set has costs of its own, so the study's are not used.")
        self._plan = Plan(loaded, checked, models, arms, scores, costs, sampling, options, cv)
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
        redo: Iterable[str] | str = (),
        errors: str = "record",
        time_limit: float | None = None,
    ) -> "Results":
        """Do the fits. Where and in what order they run changes no figure.

        Parameters
        ----------
        n_jobs : int
            How many fits run at once; -1 is one per core, -2 one fewer. They start on threads, and
            move to worker processes if the study is long enough to repay them.
        out : folder, optional
            Keeps the fits as they finish. Running into the same folder again resumes the study,
            computes only what was added to it, and tries failed fits again.
        scheduler : address or ``distributed.Client``, optional
            Sends the work to a Dask cluster.
        progress : bool
            Whether a terminal or notebook shows a progress bar.
        shard : (number, count), optional
            Does one part of the fits: (3, 10) is the third of ten. `merge_results` joins them.
        redo : list of names, optional
            Discards the fits that ``out`` holds of these learners, noise models, cleaning arms,
            metrics, costs or data sets.
        errors : {"record", "raise"}
            A fit that raises is recorded as failed, or stops the study with its own traceback.
        time_limit : number, optional
            The seconds that one fit may take; past them, it has failed. All fits then run in
            worker processes.

        Returns
        -------
        Results

        Examples
        --------
        >>> import fastcs
        >>> fastcs.Study(["wdbc"], repeats=1).run(n_jobs=2)
        <Results: 3 of 3 fits; see .summary() and .folds>
        """
        from fastcs.analysis.results import Results

        plan = self._plan
        check_choice("errors", errors, ("record", "raise"))
        if time_limit is not None:
            check_number("time_limit", time_limit, 0.001, 10**9)
        for dataset in plan.datasets:
            if plan.sampling.protocol == "cv" and dataset.folds is None:
                _warn_about_small_classes(dataset, plan.sampling.folds)
        table, kept = run_plan(
            plan,
            n_jobs=n_jobs,
            out=out,
            scheduler=scheduler,
            progress=progress,
            shard=check_shard(shard),
            redo=_parts_to_redo(plan, redo),
            raises=errors == "raise",
            time_limit=time_limit,
        )
        results = Results(table.to_frame(), table.description, kept)
        if len(failures := results.folds["error"].dropna()):
            call = plan.replay_call(*np.argwhere(table.has_failed)[0])
            warn(
                f"{len(failures):,} of {len(results.folds):,} fits failed and are left out of the "
                f"means. The first: {failures.iloc[0]}. To look into it: {call}"
            )
        return results

    def replay(self, **keys: Any) -> Replay:
        """One fit of the study, made again in this process, where a debugger can follow it.

        Parameters
        ----------
        **keys
            The fit's ``dataset``, ``learner``, ``noise``, ``noise_level``, ``costs`` or
            ``cost_ratio``, ``cleaning``, ``train_size``, ``repeat`` and ``fold``, as in
            ``Results.folds``. A key that has one value in the study may be left out.

        Returns
        -------
        Replay
            ``train`` is the `Dataset` that the learner got, after noise and cleaning, and ``test``
            the one that it was scored on. ``model`` is fitted when it is first asked for.

        Examples
        --------
        >>> import fastcs
        >>> study = fastcs.Study(["wdbc"], noise_levels=[0, 0.2])
        >>> fit = study.replay(noise_level=0.2, repeat=0, fold=1)
        >>> len(fit.train.y), len(fit.model.predict(fit.test.X))
        (379, 190)
        """
        return Replay(self._plan, find_fit(self._plan, keys))

    def __repr__(self) -> str:
        learners = listing(learner.name for learner in self._plan.learners)
        datasets = listing(dataset.name for dataset in self._plan.datasets)
        return f"<Study of {learners} on {datasets}: {self._plan.n_fits:,} fits>"


def _parts_to_redo(plan: Plan, redo: Any) -> set[str]:
    known = plan.names_to_redo()
    is_many = isinstance(redo, Iterable) and not isinstance(redo, str)
    names = list(redo) if is_many else [] if redo is None else [redo]
    for name in names:
        check_choice("Each name in redo", name, known)
    return {part for name in names for part in known[name]}


def _warn_about_replaced_costs(plan: Plan) -> None:
    for learner in plan.learners:
        parameters = learner.estimator.get_params()
        given = [parameters[key] for key in cost_keys(learner.estimator)]
        if "costs" not in learner.options and not all(
            costs is None or setting.equals(costs)
            for costs in given
            for settings in plan.cost_settings
            for setting in settings
        ):
            warn(
                f"The learner {learner.name!r} has costs of its own, which the study replaces with "
                'each cell\'s. To keep them, give Learner(estimator, costs="own").'
            )


def _warn_about_small_classes(dataset: StudyDataset, folds: int) -> None:
    if len(small := dataset.classes[np.bincount(dataset.labels) < folds]):
        warn(
            f"In data set {dataset.name!r}, the class {listing(small)} has fewer rows than the "
            f"{folds} folds, so some folds lack it. Its rows are still tested and charged."
        )

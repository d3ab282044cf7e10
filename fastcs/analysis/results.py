"""The results of a study: one row per fit, and their summary with one row per cell."""

import os
from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from fastcs.analysis.folds import summarise
from fastcs.analysis.methods import find_metric
from fastcs.analysis.ranks import RankTests
from fastcs.analysis.selection import select
from fastcs.analysis.statistics import compare
from fastcs.core.errors import InputError, warn
from fastcs.study.description import Description
from fastcs.study.merge import merge
from fastcs.study.predictions import KeptPredictions
from fastcs.study.store import Folder, find_store, reading

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from fastcs.report.figures.panels import Onto


class Ranks(RankTests):
    __doc__ = RankTests.__doc__

    def plot(self, *, ax: "Onto" = None, test: str = "wilcoxon") -> "Figure":
        """The critical-difference diagram. A bar joins those that ``test`` cannot tell apart.

        Parameters
        ----------
        ax : matplotlib Axes, optional
        test : "wilcoxon" or "nemenyi"
        """
        from fastcs.report.figures.ranks import draw_ranks

        return draw_ranks(self, ax, test)


class Results:
    """What ``Study.run`` and ``load_results`` return.

    Attributes
    ----------
    folds : DataFrame
        One row per fit, in the order of the grid. ``cost_ratio`` is NaN for a named cost matrix.
        ``saturated`` says that the fit gave every test row the same class. ``best_params`` has what
        a search chose. A fit that raised has its message in ``error``, which is missing otherwise,
        and NaN for its scores. An unfinished study has fewer rows than ``description.n_fits``.
    description : Description
        The study's definition, each data set's classes and cost matrices, and library versions.

    Examples
    --------
    >>> import fastcs
    >>> results = fastcs.Study(["wdbc"], cost_ratios=[5], repeats=1).run()
    >>> results.folds[["learner", "costs", "repeat", "fold"]]
      learner costs  repeat  fold
    0    tree   r=5       0     0
    1    tree   r=5       0     1
    2    tree   r=5       0     2
    >>> results.description.datasets["wdbc"].classes
    ['B', 'M']
    """

    def __init__(
        self, folds: pd.DataFrame, description: Description, kept: KeptPredictions | None = None
    ) -> None:
        self.folds = folds
        self.description = description
        self._kept = kept

    @property
    def predictions(self) -> pd.DataFrame:
        """One row for each test row of each fit, of a study with ``keep_predictions=True``.

        Besides the fit's keys it has ``row``, a position in the data set, ``y_true``, ``y_pred``,
        and ``proba_<class>`` for each class. It is read from disk on each use: ``select`` first,
        to read a part.

        Examples
        --------
        >>> import fastcs
        >>> results = fastcs.Study(["wdbc"], repeats=2, keep_predictions=True).run()
        >>> results.predictions[["row", "y_true", "y_pred", "proba_M"]].shape
        (1138, 4)
        """
        if self._kept is None or "keep_predictions" not in self.description.definition:
            raise InputError("The study kept no predictions. Run it with keep_predictions=True.")
        return self._kept.read(self.folds, self.description)

    def summary(self) -> pd.DataFrame:
        """One row per cell of the grid, with the means over its fits.

        ``cost_se``, ``accuracy_se``, ``false_alarm_rate_se`` and ``miss_rate_se`` are the standard
        deviation of the repeats' means ÷ √repeats. ``saturated`` marks cells where at least half
        of the fits gave one constant answer. ``saturation_cost`` is the cost of the best such
        answer, and ``bayes_cost`` the least possible cost, where that is known. The means are over
        ``n_fits`` fits; ``n_failed`` more raised, the first of them with the message in ``error``.

        Examples
        --------
        >>> import fastcs
        >>> results = fastcs.Study(["wdbc"], cost_ratios=[1, 5], repeats=2).run()
        >>> results.summary()[["costs", "saturation_cost", "n_fits"]].round(2)
          costs  saturation_cost  n_fits
        0   r=1             0.37       6
        1   r=5             0.63       6
        """
        return summarise(self.folds, self.description)

    def select(self, **only: Any) -> Self:
        """The results of some cells, as if the study had had no others.

        Parameters
        ----------
        **only
            Key columns, or ``method``, each with the value or list of values to keep.

        Examples
        --------
        >>> import fastcs
        >>> results = fastcs.Study(["wdbc"], noise_levels=[0, 0.1, 0.2], repeats=1).run()
        >>> results.select(dataset="wdbc", noise_level=[0, 0.2])
        <Results: 6 of 6 fits; see .summary() and .folds>
        """
        part = copy(self)
        part.folds, part.description = select(self.folds, self.description, only)
        return part

    def compare(
        self,
        *,
        between: str = "learner",
        metric: str = "cost",
        baseline: str | None = None,
        confidence: float = 0.95,
        family: str = "study",
        higher_is_better: bool | None = None,
    ) -> pd.DataFrame:
        """Which learner is better in each cell, and how surely. `rank` compares across data sets.

        Each pair is tested by the Nadeau-Bengio corrected t-test, or by the plain paired test under
        ``protocol="fresh"``.

        Parameters
        ----------
        between : "learner", "cleaning" or "method"
            What is compared, all else being equal. A method is a learner with a cleaning arm,
            named like "tree + consensus". The result has a column of this name.
        metric : str
            "cost", "accuracy", "false_alarm_rate", "miss_rate", one of the study's metrics, or a
            time: "fit_seconds" and, with filters, "cleaning_seconds" and "total_seconds".
        baseline : str, optional
            Compare each with this one only, in place of all pairs.
        confidence : float
            Of the intervals and of ``winner``.
        family : "study" or "cell"
            Holm's correction covers the whole table, or each cell's pairs by themselves. Cells that
            are one experiment, such as level 0 of two noise models, count once.
        higher_is_better : bool, optional
            Overrules the metric's own direction.

        Returns
        -------
        DataFrame
            The cell's keys, ``versus``, the mean ``difference`` (the first minus
            ``versus``), its interval from ``low`` to ``high``, ``p_value``, ``p_holm``, the
            ``winner`` where ``p_holm`` is significant, the ``n_pairs`` of fits used, and the
            ``n_missing`` ones of which a fit failed or has not run.

        References
        ----------
        .. [1] C. Nadeau and Y. Bengio, "Inference for the generalization error", Machine Learning
               52, 2003.
        .. [2] S. Holm, "A simple sequentially rejective multiple test procedure", Scandinavian
               Journal of Statistics 6, 1979.

        Examples
        --------
        >>> import fastcs
        >>> from sklearn.dummy import DummyClassifier
        >>> learners = {"tree": fastcs.CostTreeClassifier(), "constant": DummyClassifier()}
        >>> results = fastcs.Study(["wdbc"], learners, repeats=2).run()
        >>> results.compare()[["learner", "versus", "winner", "n_pairs"]]
          learner    versus winner  n_pairs
        0    tree  constant   tree        6
        """
        return compare(
            self.folds,
            self.description,
            between=between,
            metric=find_metric(self.description, metric, higher_is_better),
            baseline=baseline,
            confidence=confidence,
            family=family,
        )

    def rank(
        self,
        metric: str = "cost",
        *,
        between: str = "method",
        baseline: str | None = None,
        confidence: float = 0.95,
        higher_is_better: bool | None = None,
    ) -> Ranks:
        """Mean ranks across data sets, with Friedman's test and Wilcoxon-Holm pairs.

        The options are those of `compare`. Each data set has one vote, however many settings it
        has, and the oracle competes only ``between="cleaning"``.

        Returns
        -------
        Ranks
            With ``mean_ranks``, Friedman's ``statistic`` and ``p_value``, the ``pairs``, and
            ``plot()`` for the critical-difference diagram.

        References
        ----------
        .. [1] J. Demšar, "Statistical comparisons of classifiers over multiple data sets", Journal
               of Machine Learning Research 7, 2006.
        .. [2] A. Benavoli, G. Corani and F. Mangili, "Should we really use post-hoc tests based on
               mean-ranks?", Journal of Machine Learning Research 17, 2016.

        Examples
        --------
        >>> import fastcs
        >>> from sklearn.dummy import DummyClassifier
        >>> learners = {"constant": DummyClassifier(), "tree": fastcs.CostTreeClassifier()}
        >>> results = fastcs.Study(["wdbc", "simulation"], learners, repeats=1).run()
        >>> results.rank().mean_ranks.to_dict()
        {'tree': 1.0, 'constant': 2.0}
        """
        found = find_metric(self.description, metric, higher_is_better)
        options: dict[str, Any] = {"between": between, "baseline": baseline}
        return Ranks(self.folds, self.description, found, confidence=confidence, **options)

    def plot(
        self,
        figure: str = "cost",
        *,
        metric: str | None = None,
        higher_is_better: bool | None = None,
        ax: "Onto" = None,
        **only: Any,
    ) -> "Figure":
        """Draw one figure of the report. Save it with its ``savefig``; a notebook shows it.

        Parameters
        ----------
        figure : str
            "cost", "accuracy" or any other metric, against noise; "mean_cost", or "mean_" before
            any metric, for the mean over all data sets; "metrics", "rates", "winners",
            "cost_ratio", "wrong_costs", "learning_curve", "filters" or "ranks"; for the simulation
            also "sample", "boundaries" and "minority".
        metric, higher_is_better : optional
            As in `compare`, for "cost", "winners", "cost_ratio", "learning_curve" and "ranks".
        ax : matplotlib Axes, or one for each panel, optional
            Draws there, and returns their figure.
        **only
            Key columns, each with the value or list of values to draw: ``dataset="sick"``.

        Examples
        --------
        >>> import fastcs
        >>> results = fastcs.Study(["wdbc"], noise_levels=[0, 0.2], repeats=1).run()
        >>> results.plot("accuracy").axes[0].get_ylabel()
        'Accuracy'
        """
        from fastcs.report.figures.catalogue import draw

        return draw(self.folds, self.description, figure, only, metric, higher_is_better, ax)

    def report(self, path: str | os.PathLike[str] = "report.html", n_jobs: int | None = -1) -> Path:
        """Write the report as one HTML page that works offline, and return its path.

        A ``path`` that does not end in ``.html`` is a folder. Besides the page, it gets the tables
        as CSV and LaTeX, and the figures as PNG and PDF. Many figures are drawn by ``n_jobs``
        processes.

        Examples
        --------
        >>> import fastcs, tempfile
        >>> results = fastcs.Study(["wdbc"], repeats=1).run()
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     results.report(f"{folder}/wdbc.html").name
        'wdbc.html'
        """
        from fastcs.report.folder import write_report

        return write_report(self.folds, self.description, path, n_jobs)

    def to_latex(
        self,
        table: str | None = None,
        *,
        metric: str | None = None,
        higher_is_better: bool | None = None,
        baseline: str | None = None,
        caption: str | None = None,
        label: str | None = None,
        digits: int | None = None,
        standalone: bool = False,
        **only: Any,
    ) -> str:
        """The report's tables as LaTeX, for a document with booktabs, graphicx and longtable.

        Parameters
        ----------
        table : str, optional
            Only "benchmark", which is data sets × methods with significance marks and mean ranks;
            or "datasets", "cost", "scores", "metrics", "filters", "standings", "differences",
            "ranks" or "failures".
        metric, higher_is_better, baseline : optional
            As in `compare`, for "benchmark" and "ranks". Without ``table``, they give the first.
        caption, label : str, optional
            The caption is plain text. Of several tables, each has its own title after the caption,
            and its number after the label.
        digits : int, optional
            The decimals of every score. By default, each row has three significant digits.
        standalone : bool
            Give a whole document, not a part to ``\\input``.
        **only
            Key columns, each with the value or list of values to show: ``dataset="sick"``.

        Examples
        --------
        >>> import fastcs
        >>> results = fastcs.Study(["wdbc"], repeats=1).run()
        >>> "wdbc & 569 & 30 & 2 & 0.63 : 0.37" in results.to_latex("datasets")
        True
        """
        from fastcs.report.tables.latex import chosen_tables, typeset
        from fastcs.report.text import fixed_decimals

        is_own = metric is not None or higher_is_better is not None
        found = (
            find_metric(self.description, metric or "cost", higher_is_better) if is_own else None
        )
        with fixed_decimals(digits):
            tables = chosen_tables(self.folds, self.description, table, only, found, baseline)
        return typeset(tables, standalone=standalone, caption=caption, label=label)

    def __repr__(self) -> str:
        failed = self.folds["error"].count()
        shard = " of shard {} of {}".format(*s) if (s := self.description.shard) else ""
        return (
            f"<Results{shard}: {len(self.folds):,} of {self.description.n_fits:,} fits"
            f"{f', {failed:,} failed' if failed else ''}; see .summary() and .folds>"
        )


def load_results(folder: Folder) -> Results:
    """The results in a folder that ``Study.run(out=...)`` or ``fastcs run --out`` wrote.

    The study may be finished, interrupted or still running. Where several studies have run in the
    folder, these are the cells of the last one. Of a damaged store you get the fits that are whole,
    and a warning.

    Parameters
    ----------
    folder : str or path
        The folder, or the ``study.sqlite`` in it.

    Returns
    -------
    Results

    Examples
    --------
    >>> import fastcs, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = fastcs.Study(["wdbc"], repeats=2).run(out=folder)
    ...     fastcs.load_results(folder)
    <Results: 6 of 6 fits; see .summary() and .folds>
    """
    with reading(find_store(folder)) as stored:
        table = stored.table(stored.description(), stored.parts)
    kept = KeptPredictions(stored.path, stored.parts)
    results = Results(table.to_frame(), table.description, kept)
    if stored.damage:
        warn(
            f"{stored.fault}. These are the {len(results.folds):,} fits that are whole, of "
            f"{table.description.n_fits:,}. Run the study again to mend it."
        )
    return results


def merge_results(folders: Iterable[Folder], out: Folder | None = None) -> Results:
    """Join the shards of a study into the results that running it whole would give.

    Shards that are missing, unfinished, given twice or of another study are named and refused.

    Parameters
    ----------
    folders : list of folders
        The ``out`` of each ``Study.run(out=..., shard=...)``, in any order. They stay as they are.
    out : folder, optional
        Gets the whole study, which ``load_results`` opens and ``Study.run`` resumes or extends.

    Returns
    -------
    Results

    Examples
    --------
    >>> import fastcs, tempfile
    >>> study = fastcs.Study(["wdbc"], repeats=2)
    >>> with tempfile.TemporaryDirectory() as runs:
    ...     for i in (1, 2):
    ...         study.run(out=f"{runs}/{i}", shard=(i, 2))
    ...     fastcs.merge_results([f"{runs}/1", f"{runs}/2"], out=f"{runs}/all")
    <Results of shard 1 of 2: 3 of 6 fits; see .summary() and .folds>
    <Results of shard 2 of 2: 3 of 6 fits; see .summary() and .folds>
    <Results: 6 of 6 fits; see .summary() and .folds>
    """
    table, kept = merge(folders, out)
    return Results(table.to_frame(), table.description, kept)

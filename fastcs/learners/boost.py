"""Gradient-boosted trees, and the cheapest decision on their probabilities."""

from collections.abc import Hashable
from typing import Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from scipy.special import expit, softmax
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from fastcs.core.costs import Actions, Costs
from fastcs.core.errors import InputError, check_choice, check_number
from fastcs.data.copies import find_copies, join_groups
from fastcs.data.encoded import EncodedTable
from fastcs.data.folds import held_out_folds
from fastcs.data.schema import CategoricalFeatures, Features
from fastcs.kernels.boost.binning import MAX_BINS, BinnedTable
from fastcs.kernels.boost.ensemble import count_scores
from fastcs.kernels.boost.model import MAX_LEAVES
from fastcs.kernels.boost.prediction import predict_rows
from fastcs.kernels.boost.workspace import MAX_FOLDS, BoostRows, BoostSettings
from fastcs.kernels.common.arrays import Bytes, Floats, Ints
from fastcs.kernels.common.model import Tree
from fastcs.kernels.common.shapley import prepare_game
from fastcs.kernels.common.threads import Threads
from fastcs.learners.boost_training import Trainer, binned_table
from fastcs.learners.category_effects import with_category_effects
from fastcs.learners.contributions import sum_contributions
from fastcs.learners.ensemble_parameters import check_max_features, check_n_jobs, columns_per_node
from fastcs.learners.explainable import ExplainableClassifier
from fastcs.learners.monotone import (
    Monotone,
    check_monotone,
    monotone_directions,
    warn_of_contradictions,
)
from fastcs.learners.presorted import source_matrix
from fastcs.learners.stored.ensembles import ensemble_record, read_ensemble, read_scores
from fastcs.learners.stored.fields import Fields, Record

MAX_ROUNDS = 100_000
_LARGE_PROBLEM = 100_000  # rows × scores, from which three folds are enough
_FEW_ROWS = 64  # are copied and predicted in one call
_LEAST_WEIGHT = 1e-20  # in float32, the gradients of a lighter row would be lost


class CostBoostClassifier(ExplainableClassifier):
    """Gradient-boosted trees, and the cheapest decision on their probabilities.

    Parameters
    ----------
    costs : dict, DataFrame or array, optional
        The price of each error, read as (true, predicted). Costs act in the decision alone.
        A price may be a formula over the columns of ``X``, such as ``"0.75 * amount"``.
    actions : list of names, optional
        Decisions that are no class, for ``decide``. ``costs`` prices each for every true class.
    n_estimators : "auto" or int
        The number of rounds. A round adds a tree or, with more than two classes, one for each.
        "auto" chooses it on held-out folds, then trains on all rows. On a small table it also
        tries trees with random cuts, and for a column of many categories an effect of each. It
        adds those as far as the folds prefer.
    learning_rate : float, optional
        The share of its Newton step that a leaf takes. By default 0.1 for a given number of
        rounds; under "auto", from 0.04 to 0.2 as the rows grow.
    max_leaves : int, optional
        Of a tree. By default from 16 to 127 as the rows grow.
    min_cases : float
        The least weight of a leaf, with a node's weight shared between its two sides in proportion
        to their Hessians.
    l2 : float, optional
        The penalty on a leaf's squared value, which is added to its Hessians. By default 1 for a
        given number of rounds; under "auto" it starts at 5, and falls with the loss.
    max_bins : int
        The most ranges into which a numeric column is cut, up to 255. Categories have no limit.
    max_features : "sqrt", "log2", int, float or None
        How many varying columns a node chooses among: a count, a share, or with None all.
    monotone : dict, optional
        For a column's name or position, ``(+1, label)`` if the probability of ``label`` may only
        rise with it, or ``(-1, label)`` if it may only fall. A bare +1 or -1 concerns
        ``classes_[1]``. For two classes, and columns that have an order.
    categorical_features : list of names, positions or booleans, optional
        Columns to read as categories although they hold numbers, or are part of an array.
    n_jobs : int, optional
        Threads; -1 for all cores. It changes no result.
    random_state : int, RandomState or None

    Attributes
    ----------
    classes_ : array
    n_estimators_ : int
        The number of rounds in the model.
    oof_proba_ : array of rows × classes
        Only under "auto": each training row's probabilities from the fold that held it out. Rows
        of weight 0 are left out.
    feature_importances_ : array
        Each column's part of what the trees' splits gain.

    References
    ----------
    Friedman (2001). Greedy function approximation: a gradient boosting machine. Annals of
    Statistics 29(5).

    Ke et al. (2017). LightGBM: a highly efficient gradient boosting decision tree. NeurIPS.

    Examples
    --------
    >>> from fastcs import CostBoostClassifier
    >>> X, y = [[0]] * 100 + [[1]] * 100, ["good"] * 170 + ["bad"] * 30
    >>> model = CostBoostClassifier(costs={"bad": 5}, random_state=0).fit(X, y)
    >>> model.predict_proba([[1]]).round(1).tolist()
    [[0.3, 0.7]]
    >>> model.predict([[0], [1]]).tolist()
    ['good', 'bad']
    """

    def __init__(
        self,
        costs: Costs = None,
        *,
        actions: Actions = None,
        n_estimators: int | str = "auto",
        learning_rate: float | None = None,
        max_leaves: int | None = None,
        min_cases: float = 5,
        l2: float | None = None,
        max_bins: int = MAX_BINS,
        max_features: str | float | None = 0.5,
        monotone: Monotone | None = None,
        categorical_features: CategoricalFeatures = None,
        n_jobs: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.costs = costs
        self.actions = actions
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.max_leaves = max_leaves
        self.min_cases = min_cases
        self.l2 = l2
        self.max_bins = max_bins
        self.max_features = max_features
        self.monotone = monotone
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(
        self,
        X: Features,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn from the table ``X`` and its labels ``y``.

        ``sample_weight`` is relative: its unit changes nothing, and a row of weight 0 is dropped.
        Rows with one value of ``groups`` are held out together when the rounds are chosen.
        """
        return self._fit_user_rows(X, y, sample_weight, groups)

    @property
    def n_estimators_(self) -> int:
        check_is_fitted(self)
        return self.ensemble_.n_rounds

    @property
    def trees_(self) -> list[Tree]:
        """Tree i adds to score ``i % len(ensemble_.base)``."""
        check_is_fitted(self)
        return self.ensemble_.trees

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        return self.gains_ / (self.gains_.sum() or 1)

    @property
    def oof_proba_(self) -> Floats:
        check_is_fitted(self)
        if self.oof_scores_ is None:
            raise AttributeError('oof_proba_ exists only after a fit with n_estimators="auto".')
        scores = self.oof_scores_.T.astype(np.float64, order="C")
        return expit(scores * [-1, 1]) if len(self.classes_) == 2 else softmax(scores, axis=1)

    def to_sql(
        self,
        *,
        probabilities: bool = False,
        label: Hashable | None = None,
        dialect: str | None = None,
    ) -> str:
        """One SQL expression over the training table's columns that gives ``decide``'s answer.

        With ``probabilities``, it gives the probability of ``label``, by default ``classes_[1]``.
        ``dialect`` is "sqlite", "duckdb", "postgres" or "mysql"; the default runs on the first two.
        NULLs and unknown categories are treated as ``predict`` treats them.
        """
        from fastcs.export.sql_dialects import writing_for
        from fastcs.export.sql_scores import boost_sql

        check_is_fitted(self)
        with writing_for(dialect):
            return boost_sql(self.ensemble_, self.schema_, self.cost_table_, probabilities, label)

    def _check_parameters(self) -> None:
        if isinstance(self.n_estimators, str):
            check_choice("n_estimators, as a word,", self.n_estimators, ["auto"])
        else:
            check_number("n_estimators", self.n_estimators, 1, MAX_ROUNDS, whole=True)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, 1e-6, 1)
        if self.max_leaves is not None:
            check_number("max_leaves", self.max_leaves, 2, MAX_LEAVES, whole=True)
        check_number("min_cases", self.min_cases, 1)
        if self.l2 is not None:
            check_number("l2", self.l2, 0, 10**12)
        check_number("max_bins", self.max_bins, 2, MAX_BINS, whole=True)
        check_max_features(self.max_features)
        check_n_jobs(self.n_jobs)
        check_monotone(self.monotone)

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        directions = monotone_directions(self.monotone or {}, table.schema, self.classes_)
        warn_of_contradictions(directions, table, labels, self.classes_)
        n_categories = [
            len(column.categories) if column.kind == "category" and not direction else 0
            for column, direction in zip(table.schema.columns, directions, strict=True)
        ]
        # float32 rounds away what the weights' unit left in them.
        singles = np.ones(len(labels), np.float32)
        if weights is not None:
            singles[:] = np.maximum(weights, _LEAST_WEIGHT)
        folds = self._folds(table, labels, seed)
        with Threads(effective_n_jobs(self.n_jobs or 1)) as threads:

            def binned(most: int) -> BinnedTable:
                return binned_table(table, n_categories, min(most, self.max_bins), threads)

            codes = np.require(labels, np.int32, ["C", "W"])
            sample = BoostRows(binned(MAX_BINS), codes, singles, folds, directions)
            settings = self._settings(len(labels), len(sample.table.about))
            trainer = Trainer(sample, settings, len(self.classes_), seed, threads, self.l2 is None)
            if isinstance(self.n_estimators, str):
                trained = trainer.train_by_folds(binned)
                trained = with_category_effects(trained, sample, table, n_categories)
            else:
                trained = trainer.train([(self.n_estimators, settings.l2)])
        self.ensemble_, self.gains_, self.oof_scores_ = trained

    def _folds(self, table: EncodedTable, labels: Ints, seed: int) -> Bytes:
        if self.n_estimators != "auto":
            return np.zeros(len(labels), np.uint8)
        is_large = len(labels) * count_scores(len(self.classes_)) >= _LARGE_PROBLEM
        random = np.random.default_rng(seed)
        groups = join_groups(table.groups, find_copies(table))
        folds = held_out_folds(labels, groups, 3 if is_large else MAX_FOLDS, random)
        if len(labels) > 1 and not folds.any():
            raise InputError(
                "All rows are in one group, or copies tie their groups into one, so none can be "
                "held out to choose the rounds. Give n_estimators a number, or leave out the "
                "groups."
            )
        return folds.astype(np.uint8)

    def _settings(self, n_rows: int, n_columns: int) -> BoostSettings:
        """More rows bear larger trees, and longer steps keep their rounds affordable."""
        rate, l2 = 0.1, 1.0
        if self.n_estimators == "auto":
            rate, l2 = min(max(0.05 * (n_rows / 1_000) ** 0.16, 0.04), 0.2), 5.0
        return BoostSettings(
            learning_rate=self.learning_rate or rate,
            max_leaves=self.max_leaves or int(np.clip(np.sqrt(n_rows) / 12, 16, 127)),
            min_cases=self.min_cases,
            l2=l2 if self.l2 is None else self.l2,
            n_drawn=columns_per_node(self.max_features, max(n_columns, 1)),
        )

    def _probabilities(self, table: EncodedTable) -> Floats:
        return self._predict(table, len(self.classes_), as_probabilities=True)

    def _scores(self, table: EncodedTable) -> Floats:
        """Rows × scores: for two classes the log-odds of ``classes_[1]``, else a logit each."""
        return self._predict(table, len(self.ensemble_.base), as_probabilities=False)

    def _predict(self, table: EncodedTable, n_outputs: int, *, as_probabilities: bool) -> Floats:
        if len(table.source) > _FEW_ROWS:
            matrix, n_threads = source_matrix(table), effective_n_jobs(self.n_jobs or 1)
            return self.ensemble_.predict(
                matrix, table.rows, n_outputs, as_probabilities, n_threads
            )
        values = np.asarray(table.source.T).T.take(table.rows, axis=0)
        out = np.empty((len(values), n_outputs))
        predict_rows(self.ensemble_.masks, values, as_probabilities, out)
        return out

    def _contributions(self, table: EncodedTable, code: int) -> Floats:
        base = self.ensemble_.base
        score, sign = (0, 2 * code - 1) if len(self.classes_) == 2 else (code, 1)
        trees = self.trees_[score :: len(base)]
        games = (prepare_game(tree, sign * tree.value[:, 0], tree.size) for tree in trees)
        return sum_contributions(games, table, sign * base[score], self.n_jobs)

    @property
    def _score_name(self) -> str:
        return "log-odds" if len(self.classes_) == 2 else "logit"

    def _describe(self) -> str:
        n_trees = len(self.ensemble_.packed.n_nodes)
        return f"a booster of {n_trees:,} tree{'s' * (n_trees != 1)}"

    def _to_record(self) -> Record:
        record = Record(ensemble=ensemble_record(self.ensemble_), gains=self.gains_)
        if self.oof_scores_ is not None:
            record["oof_scores"] = self.oof_scores_
        return record

    def _from_record(self, fields: Fields) -> None:
        n_scores = count_scores(len(self.classes_))
        self.ensemble_ = read_ensemble(fields.record("ensemble"), self.schema_, n_scores)
        self.gains_ = fields.floats("gains", (self.n_features_in_,), low=0)
        self.oof_scores_ = None
        if "oof_scores" in fields.names():
            self.oof_scores_ = read_scores(fields, "oof_scores", (n_scores, None))

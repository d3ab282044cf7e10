"""MetaCost and Costing: the field's two usual ways to make any classifier heed costs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, Costs, regrets
from fastcs.core.decisions import cheapest_decision
from fastcs.core.errors import about, check_number, warn
from fastcs.core.seeds import Seed, generator
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import CategoricalFeatures
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.adapter import AdaptedClassifier, RawTable, fit_adapted
from fastcs.learners.meta_estimator import MetaEstimator, has_costs
from fastcs.learners.parameters import check_classifier, parameters_named, seeded_copy
from fastcs.learners.stored.fields import Fields, Record, require
from fastcs.learners.tree import CostTreeClassifier

Table = EncodedTable | RawTable
Member = AdaptedClassifier | int  # a class code, where a sample had no other class

_MOST_MEMBERS = 100_000
LEAST_DISTORTION = 1e-9  # of a class whose errors are free, and which no sample holds


class Baseline(MetaEstimator):
    """``voters_`` predict. ``members_`` give the probabilities, times ``distortion_``."""

    members_: list[Member]
    voters_: list[Member]
    distortion_: Floats
    n_estimators: int = 1
    random_state: Seed

    def _check_parameters(self) -> None:
        check_number("n_estimators", self.n_estimators, 1, _MOST_MEMBERS, whole=True)
        if self.estimator is not None:
            with about("estimator"):
                check_classifier(self.estimator, "predict")

    @property
    def _fit_uses_costs(self) -> bool:
        return True

    def _fit_member(
        self, table: Table, labels: Ints, random: np.random.Generator, weights: Floats | None = None
    ) -> Member:
        seed = int(random.integers(2**31))
        if not np.ptp(labels):  # many classifiers refuse a single class
            return int(labels[0])
        model = seeded_copy(
            CostTreeClassifier() if self.estimator is None else self.estimator, seed
        )
        for name in ("costs", "actions"):
            model.set_params(**dict.fromkeys(parameters_named(name, model)))
        return fit_adapted(model, table, labels, self.classes_, weights)

    def _fit_weighted(
        self, table: Table, labels: Ints, random: np.random.Generator, weights: Floats
    ) -> Member:
        """Rows of weight 0 are left out, and the rest have weights of mean 1."""
        rows = np.flatnonzero(weights) if weights.any() else np.arange(len(labels))
        weights = weights[rows] / weights[rows].mean() if weights.any() else np.ones(len(rows))
        return self._fit_member(table.take(rows), labels[rows], random, weights)

    def _member_predictions(self, member: Member, table: Table) -> Ints:
        if isinstance(member, int):
            return np.full(len(table), member, np.int32)
        return member.predictions(table)

    def _member_answers(self, members: list[Member], table: Table) -> Iterator[Floats]:
        """Each member's probabilities, or 1 for its class if it has none."""
        certain = np.eye(len(self.classes_))
        for member in members:
            if not isinstance(member, int) and hasattr(member.model, "predict_proba"):
                yield member.probabilities(table)
            else:
                yield certain[self._member_predictions(member, table)]

    def _probabilities(self, table: Table) -> Floats:
        total = sum(self._member_answers(self.members_, table)) / self.distortion_
        return total / total.sum(axis=1, keepdims=True)

    def _decisions(self, table: Table, costs: CostTable) -> Ints | None:
        if costs.formula_cells and not self.cost_table_.varies:
            return None  # else the voters have learned these costs
        votes = np.zeros((len(table), len(self.classes_)))
        for answer in self._member_answers(self.voters_, table):
            votes[np.arange(len(table)), answer.argmax(axis=1)] += 1
            votes += answer / (len(self.voters_) + 1)  # under one vote in all: it settles ties
        return votes.argmax(axis=1).astype(np.int32)

    def _warn_about_fit(self, table: EncodedTable, labels: Ints) -> None:
        if self.costs is None and self.estimator is not None and has_costs(self.estimator):
            name = type(self).__name__
            warn(f"The costs of the wrapped estimator are not used. Give them to {name} itself.")

    def _to_record(self) -> Record:
        record = Record(members=_records(self.members_), distortion=self.distortion_)
        if self.voters_ is not self.members_:
            record["voters"] = _records(self.voters_)
        return record

    def _from_record(self, fields: Fields) -> None:
        self.distortion_ = fields.floats("distortion", self.classes_.shape, LEAST_DISTORTION, 1)
        self.members_ = self.voters_ = self._read_members(fields, "members")
        if "voters" in fields:
            self.voters_ = self._read_members(fields, "voters")

    def _read_members(self, fields: Fields, name: str) -> list[Member]:
        members: list[Member] = []
        for stored in fields.records(name, _MOST_MEMBERS):
            code = stored.optional("constant", int)
            require(code is None or 0 <= code < len(self.classes_), "a member has no such class")
            members.append(self._read_wrapped(stored, self.classes_) if code is None else code)
        return members


class MetaCostClassifier(Baseline):
    """MetaCost: relabel each training row with its cheapest class, and learn those labels.

    The cheapest class comes from the mean probabilities of models of bootstrap samples.

    Parameters
    ----------
    estimator : classifier, default a `CostTreeClassifier` without costs
        It needs no ``predict_proba``. Its own costs are not used.
    costs, actions, categorical_features
        As for `CostTreeClassifier`. Under formulas, each row is relabelled by its own costs.
    n_estimators : int
        The bootstrap samples.
    random_state : int, generator or None

    Notes
    -----
    ``predict`` is the final model's. That model has learned the costs, so the bootstrap models give
    ``predict_proba``, ``expected_costs``, and ``decide`` with actions or a capacity. Where all
    errors cost the same, the final model gives these too.

    References
    ----------
    Domingos (1999). MetaCost: a general method for making classifiers cost-sensitive. KDD.

    Examples
    --------
    >>> from fastcs import MetaCostClassifier
    >>> X, y = [[0]] * 100, ["good"] * 70 + ["bad"] * 30
    >>> MetaCostClassifier(costs={"bad": 5}, random_state=0).fit(X, y).predict([[0]]).tolist()
    ['bad']
    """

    def __init__(
        self,
        estimator: Any = None,
        costs: Costs = None,
        *,
        actions: Actions = None,
        n_estimators: int = 50,
        random_state: Seed = None,
        categorical_features: CategoricalFeatures = None,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.actions = actions
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.categorical_features = categorical_features

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        self._learn_by_row_costs(
            table, labels, weights, CostTable(self.classes_, self.cost_matrix_)
        )

    def _learn_by_row_costs(
        self, table: EncodedTable, labels: Ints, weights: Floats | None, costs: CostTable
    ) -> None:
        random, n_classes = generator(self.random_state), len(self.classes_)
        odds = None if weights is None else weights / weights.sum()
        self.members_, self.distortion_ = [], np.ones(n_classes)
        for _ in range(self.n_estimators):
            rows = np.sort(random.choice(len(labels), len(labels), p=odds))
            self.members_.append(self._fit_member(_resampled(table, rows), labels[rows], random))
        cheapest = cheapest_decision(self._probabilities(table), costs.without_actions())
        self.voters_ = [self._fit_member(table, cheapest, random, weights)]
        is_even = np.allclose(regrets(self.cost_matrix_), 1 - np.eye(n_classes))
        if is_even and self.cost_table_.is_plain:
            self.members_ = self.voters_

    def _describe(self) -> str:
        return f"a MetaCost model from {self.n_estimators:,} bootstrap samples"


class ByStakes(Baseline):
    """A method that learns from each row in proportion to what an error on it costs."""

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        stakes = regrets(self.cost_matrix_).sum(axis=1)
        stakes = stakes / stakes.max() if stakes.any() else np.ones_like(stakes)
        self.distortion_ = np.maximum(stakes, LEAST_DISTORTION)
        self.members_ = self.voters_ = self._fit_members(table, labels, weights, stakes[labels])

    def _learn_by_row_costs(
        self, table: EncodedTable, labels: Ints, weights: Floats | None, costs: CostTable
    ) -> None:
        self._learn(table, labels, weights)
        self.voters_ = self._fit_members(table, *taught_by_costs(labels, weights, costs))

    def _fit_members(
        self, table: EncodedTable, labels: Ints, weights: Floats | None, stakes: Floats
    ) -> list[Member]:
        raise NotImplementedError


def taught_by_costs(
    labels: Ints, weights: Floats | None, costs: CostTable
) -> tuple[Ints, Floats | None, Floats]:
    """Each row's cheapest class, which is not always its label, its weight, and its stake."""
    by_decision, rows = costs.without_actions().by_decision(labels), np.arange(len(labels))
    extra = by_decision - by_decision.min(axis=1, keepdims=True)
    taught = np.where(extra[rows, labels] > 0, extra.argmin(axis=1), labels).astype(np.int32)
    return taught, weights, extra.sum(axis=1)


class CostingClassifier(ByStakes):
    """Costing: a vote of models, each on a sample that keeps a row in proportion to its cost.

    A row's cost is what an error on it costs beyond the right answer; with many classes, the sum
    over its errors.

    Parameters
    ----------
    estimator : classifier, default a `CostTreeClassifier` without costs
        It needs neither ``predict_proba`` nor ``sample_weight``. Its own costs are not used.
    costs, actions, categorical_features
        As for `CostTreeClassifier`. Under formulas, each row is sampled by its own cost.
    n_estimators : int
        The samples. Where every row costs the same, all are the whole table, and one is fitted.
    random_state : int, generator or None

    Notes
    -----
    ``predict`` is the vote. ``predict_proba`` is the models' mean with the sampling undone, and
    gives ``expected_costs``, and ``decide`` with actions or a capacity. Under formulas it comes
    from as many further models, sampled by each class's mean cost.

    References
    ----------
    Zadrozny, Langford and Abe (2003). Cost-sensitive learning by cost-proportionate example
    weighting. ICDM.

    Examples
    --------
    >>> from fastcs import CostingClassifier
    >>> X, y = [[0]] * 100, ["good"] * 70 + ["bad"] * 30
    >>> CostingClassifier(costs={"bad": 5}, random_state=0).fit(X, y).predict([[0]]).tolist()
    ['bad']
    """

    def __init__(
        self,
        estimator: Any = None,
        costs: Costs = None,
        *,
        actions: Actions = None,
        n_estimators: int = 10,
        random_state: Seed = None,
        categorical_features: CategoricalFeatures = None,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.actions = actions
        self.n_estimators = n_estimators
        self.random_state = random_state
        self.categorical_features = categorical_features

    def _fit_members(
        self, table: EncodedTable, labels: Ints, weights: Floats | None, stakes: Floats
    ) -> list[Member]:
        random = generator(self.random_state)
        chance = (stakes if stakes.any() else stakes + 1) * (1 if weights is None else weights)
        chance = chance / chance.max()  # so no sample is empty
        members = []
        for _ in range(self.n_estimators if chance.min() < 1 else 1):
            rows = np.flatnonzero(random.random(len(labels)) < chance)
            members.append(self._fit_member(table.take(rows), labels[rows], random))
        return members

    def _describe(self) -> str:
        return f"a Costing vote of {len(self.voters_):,} models"


def _resampled(table: Table, rows: np.ndarray) -> Table:
    if isinstance(table, RawTable):
        return table.take(rows)
    groups = table.groups  # an encoded table's ``take`` is for distinct rows
    return EncodedTable(table.schema, table.values[rows], None if groups is None else groups[rows])


def _records(members: list[Member]) -> list[Record]:
    return [Record(constant=m) if isinstance(m, int) else Record(wrapped=m.model) for m in members]

"""The Levenberg-Marquardt perceptron: a default for noisy labels, and Thomas's four learners."""

from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Actions, Costs
from fastcs.core.errors import InputError, check_choice, check_number, listing, warn
from fastcs.core.limits import MAX_LM_CATEGORIES, MAX_LM_WEIGHTS, SLOW_LM_WEIGHTS, check_limit
from fastcs.core.noise import NoiseRates, labelled_rates, noise_matrix
from fastcs.core.seeds import Seed, generator
from fastcs.data.encoded import EncodedTable
from fastcs.data.one_hot import input_widths, learn_scaling, one_hot
from fastcs.data.schema import CategoricalFeatures, Schema
from fastcs.data.selection import LEAST_ROWS, learn_selection, select, thinned_columns
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.kernels.lm.network import (
    Network,
    class_outputs,
    count_outputs,
    count_weights,
    nguyen_widrow,
)
from fastcs.kernels.lm.training import Objective, Training
from fastcs.learners.base import CostClassifier
from fastcs.learners.flip_rates import (
    beats_class_shares,
    check_noise_rates,
    estimate_flips,
    warn_past_break_even,
)
from fastcs.learners.stored.fields import Fields, Record, require
from fastcs.learners.stored.inputs import inputs_record, read_inputs

_PRESETS: dict[str, dict[str, Any]] = {
    "LM": {},
    "LMR": {"robust": True},
    "LMC": {"cost_weighting": "outcome"},
    "LMRC": {"robust": True, "cost_weighting": "outcome"},
}
_PREDICTION_ROWS = 16_384  # at a time, so that their one-hot form stays small
_FARTHEST_INPUT = 1e100  # in standard deviations; an overflow to infinity would give NaN


class LMClassifier(CostClassifier):
    """A perceptron with one tanh hidden layer, trained by Levenberg-Marquardt steps.

    By default it minimises the log loss, sets its weight decay from the data, estimates how often
    labels are flipped, and takes the cheapest decision. It scales numbers and encodes categories
    and missing values itself. `paper` gives the four learners of Thomas (2015).

    Parameters
    ----------
    costs : dict, DataFrame, square array or None
        What each mistake costs, as (true class, predicted class).
        A price may be a formula over the columns of ``X``, such as ``"0.75 * amount"``.
    actions : list of names, optional
        Decisions that are no class, for ``decide``. ``costs`` prices each for every true class.
    hidden : int
        Hidden units. Raise it for many classes or an intricate boundary.
    loss : {"log", "squared"}
        Under "log", costs act in the decision alone. Under "squared" they act through
        ``cost_weighting`` alone, and ``predict`` gives the class of the largest output.
    robust : bool
        For "squared": a row whose error is beyond three robust standard deviations counts a ninth.
    cost_weighting : {None, "outcome", "class"}
        For "squared": weigh a row by the cost of its current prediction (1 if that is right), or
        by the mean cost of mistaking its class.
    noise_rates : "auto", None, DataFrame or square array
        For "log": the probability that each true class (row) is labelled as each class (column).
        "auto" estimates them roughly, and can take overlap for noise. Pass None for trusted labels.
    alpha : "auto" or float
        For "log": the decay in ``alpha / 2 * |weights|²``, which is added to the summed loss.
        "auto" maximises MacKay's evidence.
    max_iter : int
        The most steps of one fit. Estimating ``noise_rates`` takes two fits.
    categorical_features : list of names, positions or booleans, or None
        Columns to read as categories although they hold numbers.
    random_state : int, Generator, RandomState or None
        Decides the starting weights, and so the model.

    Attributes
    ----------
    classes_ : array
    noise_rates_ : DataFrame
        True × observed class: as estimated or given, else the identity.
    alpha_ : float
        The weight decay in the end.
    n_iter_ : int
        The steps taken, in both fits together.
    converged_ : bool
        False if ``max_iter`` ended the last fit.

    References
    ----------
    Thomas (2015). Perceptron learning for classification problems: impact of cost-sensitivity and
    outliers robustness. IJCCI.

    MacKay (1992). A practical Bayesian framework for backpropagation networks. Neural
    Computation 4(3).

    Examples
    --------
    >>> from fastcs import LMClassifier
    >>> X, y = [[debt] for debt in range(40)], ["good"] * 30 + ["bad"] * 10
    >>> LMClassifier(hidden=2, random_state=0).fit(X, y).predict([[5], [38]]).tolist()
    ['good', 'bad']
    >>> LMClassifier.paper("LMRC", costs={"bad": 5}).cost_weighting
    'outcome'
    """

    def __init__(
        self,
        costs: Costs = None,
        *,
        actions: Actions = None,
        hidden: int = 10,
        loss: Literal["log", "squared"] = "log",
        robust: bool = False,
        cost_weighting: Literal["outcome", "class"] | None = None,
        noise_rates: "NoiseRates | Literal['auto'] | None" = "auto",
        alpha: float | Literal["auto"] = "auto",
        max_iter: int = 100,
        categorical_features: CategoricalFeatures = None,
        random_state: Seed = None,
    ) -> None:
        self.costs = costs
        self.actions = actions
        self.hidden = hidden
        self.loss = loss
        self.robust = robust
        self.cost_weighting = cost_weighting
        self.noise_rates = noise_rates
        self.alpha = alpha
        self.max_iter = max_iter
        self.categorical_features = categorical_features
        self.random_state = random_state

    @classmethod
    def paper(cls, name: str, costs: Costs = None, **parameters: Any) -> Self:
        """A learner of Thomas (2015): "LM", "LMR" (robust), "LMC" (cost weight) or "LMRC" (both).

        LM and LMR ignore ``costs``. For the other two the unit of the costs matters, and
        ``predict_proba`` gives cost-weighted outputs. ``parameters`` override the preset's.
        """
        check_choice("The preset", name, _PRESETS)
        preset = {"loss": "squared", "noise_rates": None, "alpha": 0.0, **_PRESETS[name]}
        return cls(costs=costs, **(preset | parameters))

    @property
    def noise_rates_(self) -> pd.DataFrame:
        check_is_fitted(self)
        return labelled_rates(self.flips_, self.classes_)

    def _check_parameters(self) -> None:
        check_number("hidden", self.hidden, 1, whole=True)
        check_number("max_iter", self.max_iter, 1, whole=True)
        check_choice("loss", self.loss, ["log", "squared"])
        check_choice("robust", self.robust, [False, True])
        check_choice("cost_weighting", self.cost_weighting, [None, "outcome", "class"])
        check_noise_rates(self.noise_rates)
        if not (isinstance(self.alpha, str) and self.alpha == "auto"):
            check_number("alpha, unless it is 'auto',", self.alpha, 0)
        if self.loss == "log" and (self.robust or self.cost_weighting):
            raise InputError(
                "robust and cost_weighting need loss='squared'. Under loss='log', noise_rates "
                "deals with wrong labels and costs act in the decision."
            )
        if self.loss == "squared" and (self._is_given_rates or self.alpha not in ("auto", 0)):
            raise InputError("A matrix of noise_rates, or an alpha above 0, needs loss='log'.")

    @property
    def _is_given_rates(self) -> bool:
        return not isinstance(self.noise_rates, str | None)

    @property
    def _fit_uses_costs(self) -> bool:
        return self.cost_weighting is not None

    @property
    def _ignores_costs(self) -> bool:
        return self.loss == "squared" and self.cost_weighting is None

    def _learn_by_row_costs(
        self, table: EncodedTable, labels: Ints, weights: Floats | None, costs: CostTable
    ) -> None:
        if self.cost_weighting == "class":
            weights = costs.stake_weights(self.cost_matrix_, labels, weights)
        self._learn(table, labels, weights)

    def _learn(self, table: EncodedTable, labels: Ints, weights: Floats | None) -> None:
        n_classes = len(self.classes_)
        if self._is_given_rates:  # then a true class may have lost all its labels
            self.flips_ = noise_matrix(self.noise_rates, self.classes_, invertible=True)
            self.learned_classes_ = np.arange(n_classes, dtype=np.int32)
        else:
            self.flips_ = np.eye(n_classes)
            self.learned_classes_ = np.unique(labels).astype(np.int32)
        self.selection_ = learn_selection(table)
        table = select(table, self.selection_)
        shape = sum(input_widths(table.schema)), int(self.hidden), len(self.learned_classes_)
        _check_size(count_weights(*shape), table.schema)
        self.scaling_ = learn_scaling(table, weights)
        self.network_ = nguyen_widrow(*shape, generator(self.random_state))
        self.alpha_ = float(self.loss == "log" if self.alpha == "auto" else self.alpha)
        self.n_iter_, self.converged_ = 0, True
        if len(self.learned_classes_) > 1:
            labels = np.searchsorted(self.learned_classes_, labels).astype(np.int32)
            weights = np.ones(len(labels)) if weights is None else weights
            self._train(self._inputs(table), labels, weights)

    def _train(self, inputs: Floats, labels: Ints, weights: Floats) -> None:
        first = self._fit_once(inputs, labels, weights)
        if self.loss != "log" or not isinstance(self.noise_rates, str):
            return
        if beats_class_shares(first.progress.loss, first.freedom(), labels, weights):
            del first  # its workspace is as large as the next fit's
            observed = class_outputs(self.network_, inputs, softmax=True)
            self.flips_[self._learned_cells] = estimate_flips(observed, weights)
            self._fit_once(inputs, labels, weights)

    def _fit_once(self, inputs: Floats, labels: Ints, weights: Floats) -> Training:
        """One fit, from the current network, flips and decay."""
        objective = Objective(
            is_log=self.loss == "log",
            flips=self.flips_[self._learned_cells],
            decay=self.alpha_,
            tunes_decay=self.loss == "log" and self.alpha == "auto",
            by_outcome=self._cost_weights() if self.cost_weighting else None,
            robust=self.robust,
        )
        training = Training(self.network_, inputs, labels, weights, objective)
        progress = training.run(self.max_iter)
        self.network_ = training.network
        self.alpha_, self.converged_ = progress.decay, progress.converged
        self.n_iter_ += progress.steps
        return training

    @property
    def _learned_cells(self) -> tuple[Any, ...]:
        return np.ix_(self.learned_classes_, self.learned_classes_)

    def _cost_weights(self) -> Floats:
        """A row's weight, by its label and its current prediction."""
        costs = self.cost_matrix_[self._learned_cells]
        np.fill_diagonal(costs, 0.0)
        if (costs < 0).any() or not costs.any():
            raise InputError(
                "cost_weighting uses the costs of errors as row weights, so none may be negative "
                "and one must be positive."
            )
        if self.cost_weighting == "outcome":
            return costs + np.eye(len(costs))
        return np.tile(costs.sum(axis=1, keepdims=True) / (len(costs) - 1), len(costs))

    def _inputs(self, selected: EncodedTable) -> Floats:
        with np.errstate(over="ignore"):
            inputs = one_hot(selected, self.scaling_)
        return inputs.clip(-_FARTHEST_INPUT, _FARTHEST_INPUT, out=inputs)

    def _probabilities(self, table: EncodedTable) -> Floats:
        probabilities = np.zeros((len(table), len(self.classes_)))
        if len(self.learned_classes_) == 1:
            probabilities[:, self.learned_classes_] = 1.0
            return probabilities
        for start in range(0, len(table), _PREDICTION_ROWS):
            rows = np.arange(start, min(start + _PREDICTION_ROWS, len(table)))
            inputs = self._inputs(select(table.take(rows), self.selection_))
            outputs = class_outputs(self.network_, inputs, softmax=self.loss == "log")
            outputs = outputs / outputs.sum(axis=1, keepdims=True)
            probabilities[start : start + len(rows), self.learned_classes_] = outputs
        return probabilities

    def _decisions(self, table: EncodedTable, costs: CostTable) -> Ints | None:
        if self.loss == "log" or (costs.formula_cells and not self._ignores_costs):
            return None
        return self._probabilities(table).argmax(axis=1).astype(np.int32)

    def _cost_free(self, probabilities: Floats, costs: CostTable) -> Floats:
        if not self.cost_weighting:
            return probabilities
        matrix = self.cost_matrix_
        stakes = matrix.sum(axis=1) - matrix.diagonal()
        outputs = probabilities / np.where(stakes > 0, stakes, 1.0)
        if self.cost_weighting == "class" and self.cost_table_.varies:
            outputs /= costs.relative_stakes(matrix)
        return outputs / outputs.sum(axis=1, keepdims=True)

    def _describe(self) -> str:
        return f"a network of {self.hidden:,} hidden units"

    def _to_record(self) -> Record:
        inputs = inputs_record(self.selection_, self.scaling_)
        return Record(
            learned_classes=self.learned_classes_,
            network=Record(inputs, hidden=self.network_.hidden, output=self.network_.output),
            noise_rates=self.flips_,
            alpha=float(self.alpha_),
            n_iter=int(self.n_iter_),
            converged=bool(self.converged_),
        )

    def _from_record(self, fields: Fields) -> None:
        n_classes, network = len(self.classes_), fields.record("network")
        self.learned_classes_ = learned = fields.learned_classes(n_classes)
        self.selection_, self.scaling_, n_inputs = read_inputs(network, self.schema_)
        hidden = network.weights("hidden", None, n_inputs + 1)
        output = network.weights("output", count_outputs(len(learned)), len(hidden) + 1)
        n_weights = count_weights(n_inputs, len(hidden), len(learned))
        require(len(hidden) > 0 and n_weights <= MAX_LM_WEIGHTS, "the network has a wrong size")
        self.network_ = Network(hidden, output)
        self.flips_ = fields.floats("noise_rates", (n_classes, n_classes), low=0)
        self.alpha_ = fields.value("alpha", float)
        self.n_iter_ = fields.value("n_iter", int)
        self.converged_ = fields.value("converged", bool)

    def _warn_about_fit(self, table: EncodedTable, labels: Ints) -> None:
        if names := thinned_columns(table, self.selection_):
            warn(
                f"Most values in the column {listing(names)} are too rare to learn from, and are "
                f"read as missing: LMClassifier keeps the {MAX_LM_CATEGORIES} commonest categories "
                f"that have at least {LEAST_ROWS} rows. Group the values, or drop the column."
            )
        if isinstance(self.noise_rates, str):
            warn_past_break_even(type(self).__name__, self.flips_, self.cost_matrix_, self.classes_)
        if self.loss == "log" and not self.converged_:
            warn(
                f"LMClassifier stopped at max_iter={self.max_iter} steps without converging. "
                "Raise max_iter.",
                ConvergenceWarning,
            )


def _check_size(n_weights: int, schema: Schema) -> None:
    if n_weights <= SLOW_LM_WEIGHTS:
        return
    widths = input_widths(schema)
    remedy = f"Use fewer hidden units, fewer inputs (now {sum(widths):,}"
    if max(widths, default=1) > 1:
        remedy += f", {max(widths)} of them for the column {schema.names[np.argmax(widths)]!r}"
    remedy += "; PCA may help), or the forest or a first-order learner such as MLPClassifier."
    check_limit("weights in the network", n_weights, MAX_LM_WEIGHTS, remedy)
    warn(f"A network of {n_weights:,} weights trains slowly. {remedy}")

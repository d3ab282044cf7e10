"""Planned checks: which rows to check, and how a few checks give figures on the true labels.

A rough model guesses each row's true class. Each checked row then corrects its guess, weighted by
one over its chance of being checked. That is the difference estimator of survey sampling, which is
right on average whatever the model. A plan checks most often where the guess leaves most at stake.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcs.cleaning.audit import judge_users_labels
from fastcs.cleaning.evidence import LabelEvidence
from fastcs.cleaning.mistakes import Mistakes
from fastcs.core.cost_table import CostTable
from fastcs.core.costs import Costs, with_priced_actions
from fastcs.core.errors import InputError, check_number, warn
from fastcs.core.frames import as_column, check_rows
from fastcs.core.labels import encode_labels
from fastcs.core.metrics import final_step
from fastcs.core.number_columns import row_name
from fastcs.core.seeds import Seed, generator
from fastcs.core.wording import for_caller, option
from fastcs.data.labelled import class_codes
from fastcs.data.schema import CategoricalFeatures, Features
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.learners.adapter import AdaptedClassifier, RawTable
from fastcs.learners.answers import Answers
from fastcs.learners.decider import Decider

_EVEN_SHARE = 0.3  # of the checks, which keeps every row within reach
_MOST_ERRORS = 5  # standard errors by which the rows that checks stand for may miss all the rows


def plan_checks(
    X: Features,
    y: ArrayLike,
    n: int = 200,
    costs: Costs = None,
    model: Any = None,
    random_state: Seed = 0,
    *,
    groups: ArrayLike | None = None,
    categorical_features: CategoricalFeatures = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Which rows to check, so that `evaluate` can give costs on the true labels.

    The same checks bound the flip rates in `NoiseAwareClassifier`.

    Parameters
    ----------
    X, y
        A table and its labels, as a learner takes them.
    n : int
        How many rows to check, and at most all.
    costs : dict, DataFrame or array, optional
        As a learner takes them. By default the model's own.
    model : fitted classifier or Policy, optional
        The one to be evaluated, which has not seen these rows. By default, cost-blind models are
        cross-validated on them.
    random_state : int, Generator, RandomState or None
    groups, categorical_features, n_jobs
        For those default models, as in `audit_labels`.

    Returns
    -------
    DataFrame
        ``row`` is the position in ``X``, ``label`` the row's label, and ``chance`` the probability
        with which it was picked. The order is random, so you may stop before the end.

    References
    ----------
    Särndal, Swensson and Wretman (1992). Model Assisted Survey Sampling. Springer.

    Examples
    --------
    >>> import fastcs
    >>> X, y = [[debt] for debt in range(60)], ["good"] * 30 + ["bad"] * 30
    >>> plan = fastcs.plan_checks(X, y, n=10, costs={"bad": 5})
    >>> plan.shape, plan.columns.tolist()
    ((10, 3), ['row', 'label', 'chance'])
    """
    check_number("n", n, 1, whole=True)
    check_rows(X=X, y=y)
    decider, inputs = final_step(model, X)
    if isinstance(decider, Decider) and costs is None:
        table, answers = decider.cost_table_.on(inputs), decider._answers(inputs)
        decided = answers.decided(table, decider._rationing(None, len(answers)))
    else:
        table, answers = _priced_answers(
            X, y, costs, model, random_state, n_jobs, categorical_features, groups
        )
        decided = answers.decided(table)
    labels = class_codes(y, table.classes)
    return plan_table(answers.probabilities, labels, table, decided, n, generator(random_state))


def _priced_answers(
    X: Features,
    y: ArrayLike,
    costs: Costs,
    model: Any,
    random_state: Seed,
    n_jobs: int | None,
    categorical_features: CategoricalFeatures,
    groups: ArrayLike | None,
) -> tuple[CostTable, Answers]:
    if model is not None and not (hasattr(model, "predict_proba") and hasattr(model, "classes_")):
        raise InputError(
            f"model must be a fitted classifier with predict_proba, not {model!r:.80}."
        )
    classes = encode_labels(y if model is None else model.classes_)[0]
    table = with_priced_actions(costs, classes).on(X)
    if model is not None:
        return table, Answers(AdaptedClassifier(model, classes).probabilities(RawTable(X)))
    quality = judge_users_labels(
        X, y, None, random_state, n_jobs, categorical_features, groups=groups
    )
    return table, Answers(quality.clean)


def plan_table(
    clean: Floats,
    labels: Ints,
    costs: CostTable,
    decided: Ints,
    n: int,
    random: np.random.Generator,
) -> pd.DataFrame:
    guess = _guess(clean, labels, np.full(len(labels), -1, np.int32))
    mean = square = np.zeros(len(labels))
    for code, shares in enumerate(guess.T):
        cost = costs.incurred(np.full_like(labels, code), decided)
        mean, square = mean + shares * cost, square + shares * cost**2
    spreads = np.sqrt((square - mean**2).clip(min=0))
    sizes = (1 - _EVEN_SHARE) * spreads / (spreads.sum() or 1) + _EVEN_SHARE / len(labels)
    chances = _chances(sizes, n := min(n, len(labels)))
    # Picking at even steps along like rows keeps every chance, and spreads the checks over them.
    order = np.lexsort(
        (random.random(len(labels)), guess[np.arange(len(labels)), labels], decided, labels)
    )
    steps = chances[order].cumsum().searchsorted(random.random() + np.arange(n))
    rows = random.permutation(np.unique(order[steps.clip(max=len(order) - 1)]))
    return pd.DataFrame(
        {"row": rows, "label": costs.classes[labels[rows]], "chance": chances[rows]}
    )


def _chances(sizes: Floats, n: int) -> Floats:
    """In proportion to ``sizes``, but at most 1. They sum to ``n``."""
    descending = np.sort(sizes)[::-1]
    scales = (n - np.arange(n)) / descending[::-1].cumsum()[::-1][:n]  # by how many are certain
    return np.minimum(sizes * scales[(scales * descending[:n] <= 1 + 1e-12).argmax()], 1)


class Checks(NamedTuple):
    truth: Floats  # rows × classes. A checked row's stand for many rows, and may pass 0 or 1
    guess: Floats  # likewise, before the checked rows correct it
    stands_for: Floats  # by row: how many unchecked rows its check does
    n_checked: int


def estimate_truth(clean: Floats, labels: Ints, checked: Ints, chances: Floats) -> Checks:
    """Any sum over ``truth`` estimates the same sum over the true classes."""
    guess, rows = _guess(clean, labels, checked), np.flatnonzero(checked >= 0)
    truth, stands_for = guess.copy(), np.zeros(len(labels))
    truth[rows] += (np.eye(clean.shape[1])[checked[rows]] - truth[rows]) / chances[rows, None]
    stands_for[rows] = 1 / chances[rows] - 1
    return Checks(truth, guess, stands_for, len(rows))


def _guess(clean: Floats, labels: Ints, checked: Ints) -> Floats:
    if clean.shape[1] == 1:
        return np.ones_like(clean)
    return Mistakes(clean, LabelEvidence(labels, checked, np.ones(len(labels)))).guess()


def checked_chances(chance: Any, checked: Ints) -> Floats:
    """A user's ``chance``, checked: for each checked row, the probability that it would be."""
    name, is_checked = for_caller(python="chance", command="--chance"), checked >= 0
    if is_checked.sum() < 2:
        raise InputError(f"{option('checked')} has the true label of fewer than two rows.")
    if chance is None or isinstance(chance, str):
        if chance == "random":
            return np.full(len(checked), is_checked.mean())
        raise InputError(
            f"{option('checked')} needs {option('chance')}: the plan's value on each checked row, "
            "or the word random if they were picked at random. Rows from the top of an audit are "
            "no sample, and would give a wrong figure."
        )
    if np.ndim(chance := as_column(chance)) != 1 or len(chance) != len(checked):
        raise InputError(
            f"{name} needs an entry for each of the {len(checked):,} rows; its shape is "
            f"{np.shape(chance)}. Put the plan's values on their rows, and leave the rest missing."
        )
    chances = pd.to_numeric(pd.Series(chance), errors="coerce").to_numpy(float, na_value=np.nan)
    if len(wrong := np.flatnonzero(is_checked & ~((chances > 0) & (chances <= 1)))):
        raise InputError(
            f"{name} is {np.asarray(chance, object)[wrong[0]]} at {row_name(chance, wrong[0])}, "
            "which is checked. Each checked row needs the plan's value, above 0 and up to 1."
        )
    n_planned = np.count_nonzero(chances > 0)
    if is_checked.sum() < n_planned < len(chances):
        warn(
            f"Only {is_checked.sum():,} of the {n_planned:,} planned rows are checked. The figures "
            "hold if those came first in the plan, or were picked from it at random."
        )
        chances = chances * is_checked.sum() / n_planned
    weights = 1 / chances[is_checked]
    if abs(weights.sum() - len(chances)) > _MOST_ERRORS * np.sqrt(weights @ (weights - 1)) + 0.5:
        raise InputError(
            f"By their {name}, the checked rows stand for {weights.sum():,.0f} rows, but there are "
            f"{len(chances):,}. Give the plan of these very rows, with the chance of every planned "
            "row, checked or not."
        )
    return chances

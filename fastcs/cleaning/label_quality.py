"""What the base models make of each training label: all that the filters and the audit read."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fastcs.cleaning.base_models import fit_base_models
from fastcs.cleaning.blend import probability_scores
from fastcs.cleaning.denoising import denoise
from fastcs.cleaning.evidence import training_rows
from fastcs.cleaning.noise_estimate import NoiseEstimate, known_rates
from fastcs.core.cost_table import CostTable
from fastcs.core.errors import InputError, listing
from fastcs.core.frames import as_pandas, check_rows
from fastcs.core.labels import Labels, encode_labels
from fastcs.core.number_columns import row_name
from fastcs.core.seeds import Seed, generator
from fastcs.data.encoded import EncodedTable
from fastcs.data.row_codes import encode_checked, encode_groups
from fastcs.data.schema import CategoricalFeatures, Features, learn_schema
from fastcs.kernels.common.arrays import Floats, Ints


class LabelQuality(NamedTuple):
    labels: Ints
    votes: Ints  # voters × rows: the class that each gives a row without knowing its label
    clean: Floats  # rows × classes: the true class by the features alone
    truth: Floats  # rows × classes: the true class by the features, the label and any check
    noise: NoiseEstimate

    def likeliest_other(self) -> Ints:
        """Each row's likeliest true class, given that its label is wrong."""
        others = self.truth + 1e-100 * self.clean  # which decides where no label is doubted
        others[np.arange(len(others)), self.labels] = -1
        return others.argmax(axis=1).astype(np.int32)


def encode_labelled(
    X: Features,
    y: ArrayLike,
    categorical_features: CategoricalFeatures,
    checked: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    proba: Any = None,
) -> tuple[EncodedTable, Ints, Labels, Floats | None]:
    """With the user's held-out probabilities, ``X`` may be anything, and is not read."""
    classes, labels = encode_labels(y)
    check_rows(X=X, y=y, proba=proba)
    if proba is not None:
        X, categorical_features = np.arange(len(labels))[:, None], None
    table = EncodedTable(*learn_schema(X, categorical_features))
    table = table.knowing(
        None if groups is None else encode_groups(groups),
        None if checked is None else encode_checked(checked, classes, labels),
    )
    check_rows(X=X, y=y, checked=checked, groups=groups)
    return table, labels, classes, None if proba is None else _checked_probabilities(proba, classes)


def judge_labels(
    table: EncodedTable,
    labels: Ints,
    n_classes: int,
    random_state: Seed,
    *,
    flips: Floats | None = None,
    average: bool = False,
    n_jobs: int | None = None,
    held_out: Floats | None = None,
    base_rate: Floats | None = None,
    costs: CostTable | None = None,
) -> LabelQuality:
    """By the base models, or by the user's ``held_out`` probabilities.

    Costs only weigh the doubt: a cost-sensitive judge would take cheap errors for wrong labels.

    A filter must not ``average`` over the rates: a small chance of no noise would keep every wrong
    label of a costly class, and the next learner would collapse. A lost right label harms far less.
    """
    random = generator(random_state)
    learned, evidence, groups = training_rows(table, labels, None)
    clean, truth = np.zeros((2, len(labels), n_classes))
    if len(learned) == 1:
        clean[:, learned] = 1
        return LabelQuality(
            labels, labels[None], clean, clean, known_rates(np.eye(n_classes), clean[0])
        )
    if held_out is None:
        _, out_of_fold = fit_base_models(
            table.grouped(groups), evidence.corrected, len(learned), None, random, n_jobs
        )
        scores, votes = out_of_fold.scores(), out_of_fold.votes()
    else:
        scores, votes = probability_scores(held_out), held_out.argmax(axis=1)[None]
    blend, noise, truth[:, learned] = denoise(
        scores, evidence, flips, average=average, base_rate=base_rate, costs=costs
    )
    clean[:, learned] = blend.clean(scores)
    votes = np.where(evidence.checked < 0, votes, evidence.checked)
    return LabelQuality(labels, learned[votes], clean, truth, noise.among(n_classes, learned))


def _checked_probabilities(proba: Any, classes: Labels) -> Floats:
    proba, names = as_pandas(proba), list(map(str, classes))
    if isinstance(proba, pd.DataFrame) and sorted(map(str, proba.columns)) == sorted(names):
        proba = proba.rename(columns=str)[names]
    try:
        values = np.asarray(proba, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"proba must hold numbers: {error}") from None
    if len(classes) == 2 and values.shape[1:] in ((), (1,)):
        values = np.column_stack([1 - values, values])
    if values.shape[1:] != classes.shape:
        raise InputError(
            f"proba needs a column for each class ({listing(classes)}); its shape is "
            f"{values.shape}."
        )
    is_valid = ((values >= 0) & (values <= 1)).all(axis=1)
    is_valid &= np.abs(values.sum(axis=1) - 1) <= 0.00501 * len(
        classes
    )  # as if rounded to percents
    if len(wrong := np.flatnonzero(~is_valid)):
        raise InputError(
            f"proba has {listing(values[wrong[0]])} at {row_name(proba, wrong[0])}. Probabilities "
            "lie from 0 to 1, and sum to 1."
        )
    return values

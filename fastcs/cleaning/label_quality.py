"""What the base models make of each training label: all that the filters and the audit read."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastcs.cleaning.base_models import fit_base_models
from fastcs.cleaning.blend import fit_blend, true_class_probabilities
from fastcs.core.frames import check_rows
from fastcs.core.labels import Labels, encode_labels
from fastcs.data.encoded import EncodedTable
from fastcs.data.schema import CategoricalFeatures, Features, learn_schema
from fastcs.data.simulation import Seed, generator
from fastcs.kernels.common.arrays import Floats, Ints


class LabelQuality(NamedTuple):
    labels: Ints
    votes: Ints  # voters × rows: the class that each gives a row without knowing its label
    clean: Floats  # rows × classes: the true class by the features alone
    truth: Floats  # rows × classes: the true class by the features and the label

    def likeliest_other(self) -> Ints:
        """Each row's likeliest true class, given that its label is wrong."""
        others = self.truth + 1e-100 * self.clean  # which decides where no label is doubted
        others[np.arange(len(others)), self.labels] = -1
        return others.argmax(axis=1).astype(np.int32)


def encode_labelled(
    X: Features, y: ArrayLike, categorical_features: CategoricalFeatures
) -> tuple[EncodedTable, Ints, Labels]:
    classes, labels = encode_labels(y)
    table = EncodedTable(*learn_schema(X, categorical_features))
    check_rows(X=X, y=y)
    return table, labels, classes


def judge_labels(
    table: EncodedTable,
    labels: Ints,
    n_classes: int,
    random_state: Seed,
    *,
    flips: Floats | None = None,
    n_jobs: int | None = None,
) -> LabelQuality:
    """No costs come in here: a cost-sensitive judge would take cheap errors for wrong labels."""
    random = generator(random_state)
    present = np.unique(labels)
    clean, truth = np.zeros((2, len(labels), n_classes))
    if len(present) == 1:
        clean[:, present] = 1
        return LabelQuality(labels, labels[None], clean, clean)
    codes = np.searchsorted(present, labels).astype(np.int32)
    _, out_of_fold = fit_base_models(table, codes, len(present), None, random, n_jobs)
    scores = out_of_fold.scores()
    blend = fit_blend(scores, codes, np.ones(len(codes)), flips)
    clean[:, present] = blend.clean(scores)
    truth[:, present] = true_class_probabilities(clean[:, present], codes, blend.flips)
    return LabelQuality(labels, present[out_of_fold.votes()], clean, truth)

"""The first repeat of a study under the fresh protocol, made again from its description."""

import warnings

import numpy as np

from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.study.design.arms import NoisyRows
from fastcs.study.design.datasets import load_datasets
from fastcs.study.design.description import Description
from fastcs.study.design.learner_definitions import make_learner
from fastcs.study.design.learners import adapt_learners
from fastcs.study.design.splits import Sampling, make_split


class Replay:
    """The training ``points`` that the study drew, with their ``labels`` after its noise."""

    def __init__(self, description: Description, dataset: str, noise: str, level: float) -> None:
        self._learners = description.definition["learners"]
        data = description.datasets[dataset]
        (source,) = load_datasets({dataset: {"minority": data.shares[1]}})
        sampling = Sampling("fresh", 1, description.definition["seed"], data.n_train, data.n_test)
        self._split = make_split(source, sampling, 0, 0)
        self.points, self.true_labels = self._split.train.values, self._split.train_labels
        self.labels = NoisyRows(self._split, noise, level).labels

    def decisions(self, learner: str, costs: Floats, at: Floats) -> Ints:
        """What the study's model of this learner, without cleaning, decides at other points."""
        parameters = dict(self._learners[learner])
        estimator = make_learner(parameters.pop("kind"), parameters)
        (adapter,) = adapt_learners({learner: estimator})
        X = np.vstack([self.points, at])
        table = EncodedTable(self._split.train.schema, X)
        is_new = np.arange(len(X)) >= len(self.points)
        split = self._split._replace(X=X, train=table.take(~is_new), test=table.take(is_new))
        with warnings.catch_warnings(action="ignore"):  # the study has reported them
            return adapter.fit(split, split.train, self.labels, costs)(costs)

"""The first repeat of a study under the fresh protocol, made again from its description."""

import warnings

from fastcs.data.encoded import EncodedTable
from fastcs.kernels.common.arrays import Floats, Ints
from fastcs.study.design.datasets import load_datasets
from fastcs.study.design.description import Description
from fastcs.study.design.learners import adapt_learners
from fastcs.study.design.noise_models import noise_models
from fastcs.study.design.splits import Sampling, Split
from fastcs.study.design.study_file import read_learners, read_noise


def can_replay(description: Description, noise: str) -> bool:
    """Not a user's function, of which a description has the name alone."""
    models = description.definition.get("noise")
    entry = models[noise] if isinstance(models, dict) else noise
    return description.protocol == "fresh" and not (isinstance(entry, dict) and "python" in entry)


class Replay:
    """The training ``points`` that the study drew, with their ``labels`` after its noise."""

    def __init__(self, description: Description, dataset: str, noise: str, level: float) -> None:
        self._learners, models = description.definition["learners"], description.definition["noise"]
        data = description.datasets[dataset]
        (source,) = load_datasets({dataset: {"minority": data.shares[1]}})
        sampling = Sampling("fresh", 1, description.definition["seed"], data.n_train, data.n_test)
        self._split = Split(source, sampling, 0, 0)
        given = read_noise(models[noise]) if isinstance(models, dict) else noise
        model = noise_models({noise: given})[noise]
        model.bind([source])
        self._train = model.apply(self._split, "train", level)
        self.points, self.labels = self._train.table.values, self._train.labels
        self.true_labels = self._split.true_labels

    def decisions(self, learner: str, costs: Floats, at: Floats) -> Ints:
        """What the study's model of this learner, without cleaning, decides at other points."""
        (adapter,) = adapt_learners(read_learners(learner, self._learners[learner]))
        test = self._split.test._replace(X=at, table=EncodedTable(self._train.table.schema, at))
        with warnings.catch_warnings(action="ignore"):  # the study has reported them
            return adapter.fit(self._split, self._train, test, costs).decide(costs)

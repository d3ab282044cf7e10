"""One fit of a study, made again in the calling process."""

from functools import cached_property
from typing import Any

import numpy as np

from fastcs.core.errors import InputError, listing, plain
from fastcs.data.dataset import Dataset
from fastcs.data.labelled import EncodedRows
from fastcs.data.schema import Features
from fastcs.kernels.common.arrays import Ints
from fastcs.study.fitting import Fitted, checked_labels
from fastcs.study.fold import NoisyFold
from fastcs.study.plan import Plan
from fastcs.study.splits import Split


class Replay:
    """What ``Study.replay`` returns.

    Attributes
    ----------
    train : Dataset
        The rows as the learner got them, after noise and cleaning. Its ``true_labels`` are those
        before the noise, unless the cleaning made new rows.
    test : Dataset
        The rows on which it was scored, in the same form.
    model : classifier
        Fitted when it is first asked for. An error comes with its own traceback.
    """

    def __init__(self, plan: Plan, places: list[int]) -> None:
        dataset, learner, noise, level, costs, arm, size, repeat, fold = places
        self._learner = plan.learners[learner]
        self._costs = plan.cost_settings[dataset][costs].of_repeat(repeat)
        self._split = split = Split.of(plan.datasets[dataset], plan.sampling, repeat, fold)
        noisy = NoisyFold(split, {})
        noisy.add_noise(plan.noise[noise], plan.levels[level], plan.has_test_noise)
        train = noisy.training(plan.sizes[size], plan.arms[arm], self._costs).sample
        self._train, self._test, self._rates = train, noisy.test, noisy.true_rates()
        X_train, X_test = self._learner.inputs(split, train, noisy.test)
        self.train = self._dataset(X_train, train.relabelled(self._learner.labels(train)))
        self.test = self._dataset(X_test, noisy.test)

    @cached_property
    def model(self) -> Any:
        return self._fitted(self._test).model

    def decisions(self, X: Features) -> Ints:
        """The codes of what the study would decide on other rows, which have the data's columns."""
        rows = self._test.with_features(X)._replace(rows=None)
        return self._fitted(rows).decide(self._costs.of_rows(rows))

    def _fitted(self, test: EncodedRows) -> Fitted:
        costs = self._costs.of_rows(self._train)
        return self._learner.fit(self._split, self._train, test, costs, self._rates)

    def _dataset(self, X: Any, rows: EncodedRows) -> Dataset:
        split = self._split
        true_labels = None if rows.rows is None else split.classes[split.dataset.labels[rows.rows]]
        return Dataset(
            X,
            split.user_labels(rows),
            sample_weight=None if rows.weights is None else rows.weights / rows.weights.mean(),
            groups=rows.table.groups,
            checked=checked_labels(split, rows),
            true_labels=true_labels,
        )

    def __repr__(self) -> str:
        sizes = f"{len(self.train.y):,} training and {len(self.test.y):,} test rows"
        return f"<Replay of {self._learner.name!r} on {sizes}; see .train, .test and .model>"


def find_fit(plan: Plan, keys: dict[str, Any]) -> list[int]:
    """The place of a fit on each of the ``AXES``, and then its repeat and its fold."""
    keys = {key: plain(value) for key, value in keys.items()}
    known = [*plan.axis_values(0), "cost_ratio"]
    if unknown := [key for key in keys if key not in known]:
        raise InputError(f"A fit has no key {listing(unknown)}. Its keys are {listing(known, 20)}.")
    dataset = _place("dataset", plan.axis_values(0)["dataset"], keys)
    axes, settings = plan.axis_values(dataset), plan.cost_settings[dataset]
    if "costs" not in keys and "cost_ratio" in keys:
        ratios = [setting.ratio for setting in settings if setting.ratio is not None]
        keys["costs"] = settings[_place("cost_ratio", ratios, keys)].name
    if not plan.levels[_place("noise_level", plan.levels, keys)]:
        keys.setdefault("noise", axes["noise"][0])
    return [_place(key, values, keys) for key, values in axes.items()]


def _place(key: str, values: list[Any], keys: dict[str, Any]) -> int:
    if key not in keys:
        if len(values) > 1:
            raise InputError(f"Say which {key} you mean: the study has {listing(values)}.")
        return 0
    for place, value in enumerate(values):
        are_floats = isinstance(value, float) and isinstance(keys[key], float)
        if np.isclose(value, keys[key], 1e-9, 0) if are_floats else value == keys[key]:
            return place
    raise InputError(f"The study has no {key} {keys[key]!r}; it has {listing(values) or 'none'}.")

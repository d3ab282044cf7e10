"""A study's noise models: built in, a user's matrix of rates, or a user's function."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from fastcs.cleaning.feature_noise import FEATURE_MODELS, order_flips
from fastcs.core.errors import InputError, about
from fastcs.core.frames import count_rows
from fastcs.core.labels import Labels
from fastcs.core.noise import NOISE_MODELS, flip_labels, model_matrix, noise_matrix
from fastcs.data.attribute_noise import add_attribute_noise
from fastcs.data.labelled import EncodedRows, class_codes
from fastcs.kernels.common.arrays import Floats
from fastcs.study.datasets import StudyDataset
from fastcs.study.named import Named, check_function, named_entries
from fastcs.study.splits import Split


class NoiseModel(Named):
    is_cheap = False  # whether it may as well be applied again for each learner

    def bind(self, datasets: list[StudyDataset]) -> None:
        """Check it against the study's data sets."""

    def apply(self, split: Split, side: str, level: float) -> EncodedRows:
        """The rows of ``side``, "train" or "test", with noise."""
        raise NotImplementedError

    def stated_rates(self, split: Split, level: float) -> Floats | None:
        """The training rows' rates of true × observed class, if the model works by any."""
        return None


class _ByClass(NoiseModel):
    is_cheap = True

    def apply(self, split: Split, side: str, level: float) -> EncodedRows:
        sample = getattr(split, side)
        rates = self._rates(split, sample, level)
        return sample.relabelled(flip_labels(sample.labels, rates, split.noise_draws(side)))

    def stated_rates(self, split: Split, level: float) -> Floats:
        return self._rates(split, split.train, level)

    def _rates(self, split: Split, sample: EncodedRows, level: float) -> Floats:
        counts = np.bincount(sample.labels, minlength=len(split.classes))
        if self.given == "pair":  # the same pairs in every fold, however close two classes' sizes
            return model_matrix("pair", level, (counts > 0) * split.dataset.shares)
        return model_matrix(self.given, level, counts)


class _Matrix(_ByClass):
    """The level scales the rates at which rows move: at 1, they are the matrix's own."""

    def bind(self, datasets: list[StudyDataset]) -> None:
        self._matrices: dict[str, Floats] = {}
        self._labels = [dataset.plain_classes for dataset in datasets]
        for dataset in datasets:
            with about(f"Noise {self.name!r} on data set {dataset.name!r}"):
                self._matrices[dataset.name] = noise_matrix(self.given, dataset.classes)

    def definition(self) -> Any:
        first, *others = (matrix.tolist() for matrix in self._matrices.values())
        if any(matrix != first for matrix in others):
            return {"python": "another matrix on each data set"}
        is_shared = all(labels == self._labels[0] for labels in self._labels)
        return {"labels": self._labels[0], "matrix": first} if is_shared else first

    def identity(self) -> dict[str, str]:
        """Alike whichever data sets the study has: only a dict by label spreads differently."""
        if isinstance(self.given, Mapping):
            rates: Any = sorted((str(label), float(rate)) for label, rate in self.given.items())
        else:
            rates = next(iter(self._matrices.values())).tolist()
        return {"it": "a matrix", "the matrix": str(rates)}

    def _rates(self, split: Split, sample: EncodedRows, level: float) -> Floats:
        matrix = self._matrices[split.dataset.name]
        return level * matrix + (1 - level) * np.eye(len(matrix))


class _ByFeatures(NoiseModel):
    def apply(self, split: Split, side: str, level: float) -> EncodedRows:
        sample = getattr(split, side)
        if (key := (self.given, side)) not in split.shared:
            draws = split.noise_draws(side)
            split.shared[key] = order_flips(self.given, sample.table, sample.labels, draws)
        return sample.relabelled(split.shared[key].apply(sample.labels, level))


class _Attribute(NoiseModel):
    def apply(self, split: Split, side: str, level: float) -> EncodedRows:
        sample = getattr(split, side)
        random = split.generator("noise", side)
        X = add_attribute_noise(sample.features(), sample.table.schema, level, random)
        return sample.with_features(X)


class _Function(NoiseModel):
    def apply(self, split: Split, side: str, level: float) -> EncodedRows:
        sample, random = getattr(split, side), split.generator("noise", side)
        result = self.given(sample.features(), split.user_labels(sample), level, random)
        with about(f"What the noise {self.name!r} returned"):
            return _corrupted(sample, result, split.classes)


def _corrupted(sample: EncodedRows, result: Any, classes: Labels) -> EncodedRows:
    is_pair = isinstance(result, tuple) and len(result) == 2 and not np.isscalar(result[0])
    for name, value in zip("Xy", result, strict=True) if is_pair else [("y", result)]:
        if not hasattr(value, "__len__") or isinstance(value, str):
            raise InputError(f"it must be the new labels, or (X, y), not {value!r}.")
        if count_rows(value) != len(sample.labels):
            raise InputError(f"{name} has {count_rows(value):,} rows, not {len(sample.labels):,}.")
    if is_pair:
        sample, result = sample.with_features(result[0]), result[1]
    return sample.relabelled(class_codes(result, classes))


def noise_models(noise: Any) -> dict[str, NoiseModel]:
    built_in: dict[str, type[NoiseModel]] = {
        **dict.fromkeys(NOISE_MODELS, _ByClass),
        **dict.fromkeys(FEATURE_MODELS, _ByFeatures),
        "attribute": _Attribute,
    }
    models = {}
    for name, given in named_entries("noise", noise, built_in, takes_matrices=True).items():
        if isinstance(given, str):
            models[name] = built_in[given](name, given)
        elif callable(given):
            check_function(f"The noise {name!r}", given, "X, y, level, rng")
            models[name] = _Function(name, given)
        else:
            models[name] = _Matrix(name, deepcopy(given))
    return models


def default_levels(models: Mapping[str, NoiseModel]) -> list[float]:
    """No noise, unless all models are matrices, which state their own."""
    return [float(all(isinstance(model, _Matrix) for model in models.values()))]

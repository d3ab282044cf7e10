"""Tables whose true labels are known."""

import numpy as np

from fastcs import NoiseAwareClassifier, add_label_noise

THREE_RATES = np.array([[0.8, 0.2, 0], [0.05, 0.9, 0.05], [0.25, 0, 0.75]])


def blobs(n_rows, shares=(0.7, 0.3), gap=4.0, seed=0):
    """Each class lies ``gap`` standard deviations out along its own axis. One column is idle."""
    random = np.random.default_rng(seed)
    true = random.choice(len(shares), n_rows, p=shares)
    X = random.normal(size=(n_rows, len(shares) + 1))
    X[np.arange(n_rows), true] += gap
    return X, true


def noisy_blobs(n_rows, level=0.2, **options):
    X, true = blobs(n_rows, **options)
    return X, add_label_noise(true, level, random_state=1), true


def fitted(X, y, estimator=None, sample_weight=None, *, checked=None, groups=None, **parameters):
    model = NoiseAwareClassifier(estimator, random_state=0, **parameters)
    return model.fit(X, y, sample_weight, checked=checked, groups=groups)

"""How far the estimated flip rates lie from the truth: python -m bench.noise_rates"""

import numpy as np

from fastcs import NoiseAwareClassifier, add_label_noise, make_simulation

RATES = (0, 0), (0.1, 0.1), (0.2, 0.2), (0.3, 0.3), (0.05, 0.25), (0.3, 0.05)


def error(rates, seed):
    X, y = make_simulation(5_000, random_state=500 + seed)
    flips = [[1 - rates[0], rates[0]], [rates[1], 1 - rates[1]]]
    noisy = add_label_noise(y, noise_rates=flips, random_state=seed)
    return 1 - np.diag(NoiseAwareClassifier(random_state=0).fit(X, noisy).noise_rates_) - rates


if __name__ == "__main__":
    for rates in RATES:
        errors = np.array([error(rates, seed) for seed in range(12)])
        worst = np.abs(errors).max(axis=1)
        print(
            f"rates {rates}: mean error {errors.mean(axis=0).round(3)}, worst {worst.max():.3f}, "
            f"{np.sum(worst <= 0.05)} of {len(worst)} samples within 0.05"
        )

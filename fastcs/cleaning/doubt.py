"""Where labels cannot tell the flip rates, and decisions hang on them: the money at stake."""

import numpy as np

from fastcs.cleaning.noise_estimate import Doubt, NoiseEstimate
from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import allocate
from fastcs.core.wording import for_caller
from fastcs.kernels.common.arrays import Floats

_MANY_DECISIONS = 0.15
_MUCH, _SETTLED = 0.2, 0.05  # a stake, as a share of what the decisions cost beyond perfect ones


def weigh_doubt(
    noise: NoiseEstimate, ends: list[Floats], costs: CostTable, weights: Floats
) -> Doubt | None:
    """``ends`` has the rows' clean probabilities under the least and under the most noise."""
    rows, weights = np.arange(len(weights)), weights / weights.sum()
    expected = [costs.expected(clean) for clean in ends]
    decided = [allocate(own, {}) for own in expected]
    totals = np.array([[weights @ own[rows, codes] for codes in decided] for own in expected])
    share, stake = weights @ (decided[0] != decided[1]), np.ptp(totals, axis=1).max()
    perfect = np.zeros(len(rows))
    for code, chances in enumerate(np.mean(ends, axis=0).T):
        perfect += chances * costs.incurred(*[np.full(len(rows), code, np.int32)] * 2)
    at_play = totals.diagonal().mean() - weights @ perfect
    if share < _MANY_DECISIONS or at_play <= 0 or stake < _MUCH * at_play or not noise.n_open:
        return None
    # The stake grows about as the square of the range, and most with that of the commonest rows.
    code = int(((noise.high - noise.low).diagonal() * noise.shares).argmax())
    n_checks = noise.checks_to_narrow(code, np.sqrt(min(stake / at_play, 1) / _SETTLED))
    return Doubt(float(share), float(stake), n_checks)


def doubt_message(noise: NoiseEstimate) -> str:
    assert noise.doubt is not None
    share, stake, n_checks = noise.doubt
    total, n_rows = stake * (noise.n_checked + noise.n_open), noise.n_checked + noise.n_open
    checks = f"about {n_checks:,}" if n_checks < noise.n_open else f"all {n_checks:,}"
    remedy = for_caller(
        python="plan_checks picks them, and a base_rate helps too",
        command=f"fastcs audit --plan {n_checks} picks them, and a --base-rate helps too",
    )
    return (
        f"The labels cannot tell how many of them are wrong, and {share:.0%} of the decisions hang "
        f"on that. Up to {float(f'{stake:.3g}'):,g} per row is at stake, or "
        f"{float(f'{total:.3g}'):,.10g} on these {n_rows:,} rows. Checking {checks} "
        f"{'more ' * bool(noise.n_checked)}rows would settle it: {remedy}."
    )

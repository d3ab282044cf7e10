"""Made-up loans for the tutorial: mixed columns, gaps, and labels of which some are wrong."""

import numpy as np
import pandas as pd
from scipy.special import expit

FLIPS = {"bad": 0.15, "good": 0.08}  # the share of each true class that is recorded as the other
_PURPOSES = {"car": 0.0, "home repair": -0.4, "education": -0.2, "business": 1.4}


def make_loans(n_rows: int, seed: int, first_id: int = 1) -> tuple[pd.DataFrame, pd.Series]:
    """Return a table whose column ``risk`` has noisy labels, and the true label of each row."""
    random = np.random.default_rng(seed)
    income = random.lognormal(10.6, 0.4, n_rows).round(-2)
    amount = random.lognormal(9.2, 0.6, n_rows).round(-2)
    late_payments = random.poisson(0.6, n_rows)
    purpose = random.choice(list(_PURPOSES), n_rows, p=[0.4, 0.25, 0.15, 0.2])
    housing = random.choice(["own", "rent"], n_rows)
    strain = (
        2.6 * np.log(amount / income)
        + 1.7 * late_payments
        + pd.Series(purpose).map(_PURPOSES).to_numpy()
        + 0.9 * (housing == "rent")
    )
    is_bad = random.random(n_rows) < expit(2 * strain - 0.6)
    is_flipped = random.random(n_rows) < np.where(is_bad, FLIPS["bad"], FLIPS["good"])
    table = {
        "loan_id": [f"L{first_id + i:05}" for i in range(n_rows)],
        "applied": np.datetime64("2024-01-01") + random.integers(0, 366, n_rows),
        "amount": amount.astype(int),
        "income": pd.array(np.where(random.random(n_rows) < 0.03, np.nan, income), "Int64"),
        "late_payments": late_payments,
        "purpose": purpose,
        "housing": housing,
        "risk": np.where(is_bad != is_flipped, "bad", "good"),
    }
    return pd.DataFrame(table), pd.Series(np.where(is_bad, "bad", "good"))


def loan_costs() -> pd.DataFrame:
    """Return the cost file: a default loses most of the amount, and a refusal the interest."""
    rows = [["good", 0, "0.12 * amount", 600], ["bad", "0.6 * amount", 0, 600]]
    return pd.DataFrame(rows, columns=["true", "good", "bad", "review"])

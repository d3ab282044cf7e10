"""``fastcs example``: the tutorial's files."""

from pathlib import Path

from fastcs.core.errors import InputError

_N_LOANS = 3_000
_N_APPLICATIONS = 200
_N_OUTCOMES = 2_000


def example() -> None:
    """Write loans.csv and four more made-up files, for the tutorial."""
    from fastcs.cli.output import write_frames
    from fastcs.data.loans import loan_costs, make_loans

    loans, truth = make_loans(_N_LOANS, seed=0)
    applications, _ = make_loans(_N_APPLICATIONS, seed=1, first_id=_N_LOANS + 1)
    later, outcomes = make_loans(_N_OUTCOMES, seed=2, first_id=_N_LOANS + _N_APPLICATIONS + 1)
    files = {
        Path("loans.csv"): loans,
        Path("archive.csv"): loans[["loan_id"]].assign(true_risk=truth),
        Path("loan-costs.csv"): loan_costs(),
        Path("outcomes.csv"): later.assign(risk=outcomes),
        Path("applications.csv"): applications.drop(columns="risk"),
    }
    if present := [path for path in files if path.exists()]:
        raise InputError(f"{present[0]} exists already. Run this in another folder.")
    for path, table in files.items():
        print(f"Wrote {path}: {write_frames([table], path):,} rows.")

"""What NoiseAwareClassifier and the filters cost, as a share of the oracle-cleansed tree's cost.

python -m bench.quality.noise_cost [--repeats 10] [--confirm] [--filters]
"""

from bench.quality.noise_workload import (
    CONFIRMATION,
    against_the_oracle,
    load,
    parser,
    print_shares,
    run,
)
from fastcs import CostTreeClassifier, NoiseAwareClassifier
from fastcs.cleaning.filters import FILTERS


def main():
    arguments = parser(__doc__, repeats=10)
    arguments.add_argument(
        "--confirm",
        dest="datasets",
        action="store_const",
        const=CONFIRMATION,
        help="the data sets on which no setting was chosen",
    )
    arguments.add_argument("--filters", action="store_true", help="in place of the classifier")
    options = arguments.parse_args()
    datasets, learners = load(options), {"tree": CostTreeClassifier()}
    if options.filters:
        cells = run(datasets, learners, options, ["none", *FILTERS])
    else:
        cells = run(datasets, learners | {"noise_aware": NoiseAwareClassifier()}, options)
    cells = against_the_oracle(cells, datasets, options)
    print(f"{options.repeats} × 3 folds")
    print_shares(cells)
    if options.filters:
        noisy = cells[(cells["labels"] == "noisy") & (cells["cleaning"] != "none")]
        found = noisy.groupby("method")[["filter_precision", "filter_recall"]].mean()
        print(f"\nMeans over the noisy cells\n{found.round(2)}")


if __name__ == "__main__":
    main()

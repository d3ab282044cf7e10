"""Every public file opens with the counts that its donors give."""

import pandas as pd
import pytest

from fastcs import read_table

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# File, target, rows, features, classes, and the rarest class with its rows.
FILES = [
    ("crx.data", -1, 690, 15, 2, "+", 307),
    ("credit-a.arff", None, 690, 15, 2, "+", 307),
    ("sick.data", None, 2800, 29, 2, "sick", 171),
    ("sick.test", None, 972, 29, 2, "sick", 60),
    ("sick.arff", None, 3772, 29, 2, "sick", 231),
    ("wdbc.data", 2, 569, 30, 2, "M", 212),
    ("adult.data", None, 32561, 14, 2, ">50K", 7841),
    ("adult.test", None, 16281, 14, 2, ">50K", 3846),
    ("allhypo.names", None, 2800, 29, 4, "secondary hypothyroid", 2),
    ("allhypo.test", None, 972, 29, 3, "primary hypothyroid", 31),
    ("hypothyroid.arff", None, 3772, 29, 4, "secondary_hypothyroid", 2),
    ("german.data", 21, 1000, 20, 2, 2, 300),
    ("credit-g.arff", None, 1000, 20, 2, "bad", 300),
    ("letter.arff", None, 20000, 16, 26, "Z", 734),
    ("segment.arff", None, 2310, 19, 7, "sky", 330),
    ("soybean.arff", None, 683, 35, 19, "herbicide-injury", 8),
    ("vote.arff", None, 435, 16, 2, "republican", 168),
    ("spambase.data", None, 4601, 57, 2, 1, 1813),
]


@pytest.mark.parametrize("facts", FILES, ids=[facts[0] for facts in FILES])
def test_counts(data_folder, facts):
    name, target, n_rows, n_features, n_classes, rarest, n_rarest = facts
    table = read_table(data_folder / name, target)
    counts = table.y.value_counts()
    assert table.X.shape == (n_rows, n_features)
    assert (len(counts), counts[rarest], counts.min()) == (n_classes, n_rarest, n_rarest)


def cells(*frames):
    return pd.concat(frames).astype(object).to_numpy(na_value="?").tolist()


def test_the_same_rows_in_two_formats_agree(data_folder):
    credit = read_table(data_folder / "crx.data", -1, header=False)
    assert cells(credit.X) == cells(read_table(data_folder / "credit-a.arff").X)
    assert credit.X.isna().any(axis=1).sum() == 37
    sick = read_table(data_folder / "sick.data")
    assert cells(sick.X, sick.test.X) == cells(read_table(data_folder / "sick.arff").X)

"""Sparse matrices, records and single rows give the results of the same table."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fastcs
from fastcs.core.errors import InputError
from fastcs.data.loans import make_loans
from fastcs.registry import all_learners, learner_class

X = make_loans(80, seed=0)[0].drop(columns="loan_id")
y = X.pop("risk")
ONE_HOT = OneHotEncoder().fit_transform(X[["purpose", "housing", "late_payments"]])


def learner(kind, costs=None):
    model = learner_class(kind)(costs=costs)
    usual = {"random_state": 0, "n_estimators": 3}
    return model.set_params(**{key: usual[key] for key in usual.keys() & model.get_params().keys()})


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", all_learners())
def test_every_learner_takes_every_form(kind):
    dense = learner(kind).fit(ONE_HOT.toarray(), y).predict_proba(ONE_HOT.toarray())
    found = learner(kind).fit(sparse.coo_array(ONE_HOT), y).predict_proba(ONE_HOT)
    np.testing.assert_allclose(found, dense)

    costs = {"bad": "amount / 5000"}
    model, records = learner(kind, costs).fit(X, y), X.to_dict("records")
    expected = model.expected_costs(X).to_numpy()
    for table in (records, X.to_dict("list")):
        np.testing.assert_allclose(
            learner(kind, costs).fit(table, y).expected_costs(table), expected
        )
    for row in (X.iloc[3], X.iloc[3, ::-1], records[3]):
        np.testing.assert_allclose(model.expected_costs(row), expected[3:4])
        assert model.predict(row).tolist() == [model.predict(X)[3]]


def test_other_functions_take_them_too():
    pipeline = make_pipeline(OneHotEncoder(), fastcs.CostTreeClassifier())
    assert len(pipeline.fit(X[["purpose"]], y).predict(X[["purpose"]])) == len(y)
    model, records = fastcs.CostTreeClassifier({"bad": "amount"}).fit(X, y), X.to_dict("records")
    assert str(fastcs.evaluate(model, records, y)) == str(fastcs.evaluate(model, X, y))
    assert model.reasons(X.iloc[3]).equals(model.reasons(X[3:4]).reset_index(drop=True))
    assert fastcs.audit_labels(ONE_HOT, y).equals(fastcs.audit_labels(ONE_HOT.toarray(), y))


def test_a_sparse_matrix_past_the_limit_on_cells_is_refused():
    with pytest.raises(InputError, match="cells of sparse input"):
        fastcs.CostTreeClassifier().fit(sparse.csr_array((200_000, 10_000)), [0, 1] * 100_000)


def test_one_column_is_not_taken_for_one_row_in_a_fit():
    with pytest.raises(ValueError, match="2-dimensional"):
        fastcs.CostTreeClassifier().fit(pd.Series([1, 2], ["a", "b"]), [0, 1])


@pytest.mark.parametrize("start", [0, 2**100])
def test_polars_integers_of_128_bits(start):
    pl = pytest.importorskip("polars")
    table = pl.DataFrame({"code": pl.Series([start, start + 1] * 10 + [None], dtype=pl.Int128)})
    labels = pl.Series([0, 1] * 10 + [0], dtype=pl.Int128)
    predicted = fastcs.CostTreeClassifier().fit(table, labels).predict(table)
    assert (predicted[:20].tolist(), predicted.dtype.kind) == ([0, 1] * 10, "i")

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastcs
from fastcs.core.cost_table import CostTable
from fastcs.core.decisions import cheapest_decision
from fastcs.core.errors import InputError
from fastcs.core.saturation import break_even_rates, constant_answer_costs

SHARES, RATIOS = st.floats(0.01, 0.5), st.floats(1, 100)


def test_the_papers_figures():
    assert fastcs.saturation_cost(0.373, 2, base_cost=100) == pytest.approx(62.7)
    assert fastcs.saturation_cost(0.06, 5, base_cost=100) == pytest.approx(30)
    assert fastcs.break_even_rate(10) == pytest.approx(1 / 11)


def test_cost_and_rare_error_of_a_confusion_matrix():
    # Of 80 common rows 8 are wrong, and of 20 rare rows 5.
    assert fastcs.rare_class_error(0.13, 0.2, common_error=0.1) == pytest.approx(0.25)
    cost = fastcs.cost_of_error(0.13, 0.2, 5, common_error=0.1, base_cost=100)
    assert cost == pytest.approx(8 + 5 * 5)


@given(SHARES, RATIOS, st.floats(0, 1))
def test_saturation_error_is_equation_7(rare, r, error):
    common = 1 - rare
    if r >= common / rare:
        expected = common * error + common * (1 - error) / r
    else:
        expected = rare + (1 - 1 / r) * common * error
    assert fastcs.saturation_error(rare, r, common_error=error) == pytest.approx(expected)


@given(SHARES, RATIOS)
def test_the_matrix_forms_agree_and_decisions_turn_at_the_break_even_rate(rare, r):
    matrix, rate = np.array([[0, 1], [r, 0]]), fastcs.break_even_rate(r)
    bound = constant_answer_costs(np.array([1 - rare, rare]), matrix).min()
    assert bound == pytest.approx(fastcs.saturation_cost(rare, r))
    assert break_even_rates(matrix)[0, 1] == pytest.approx(rate)
    flipped = rate * np.array([0.99, 1.01])
    assert cheapest_decision(
        np.column_stack([1 - flipped, flipped]), CostTable(np.arange(2), matrix)
    ).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("saturation_cost", (6, 10), "rare_share"),
        ("saturation_cost", (0, 10), "rare_share"),
        ("saturation_error", (0.1, 0), "cost_ratio"),
        ("break_even_rate", (np.nan,), "cost_ratio"),
        ("rare_class_error", (0.5, 0.1), "from 0 to 0.1"),
    ],
)
def test_bad_input_is_named(function, arguments, message):
    with pytest.raises(InputError, match=message):
        getattr(fastcs, function)(*arguments)

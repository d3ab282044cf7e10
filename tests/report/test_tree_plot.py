import io

import numpy as np
import pandas as pd
import pytest

from fastcs import CostTreeClassifier
from fastcs.core.errors import InputError
from fastcs.report.figures import tree as tree_plot
from tests.export.samples import chain_tree, mixed_table


def texts_of(figure):
    return [text.get_text() for text in figure.axes[0].texts]


def test_a_whole_tree_has_a_box_for_each_rule_and_none_overlap():
    model = CostTreeClassifier(min_cases=8).fit(*mixed_table(200, 0))
    figure = model.plot(max_depth=20)
    texts = texts_of(figure)
    decisions = [text.split()[1] for text in texts if text.startswith("→")]
    assert sorted(decisions) == sorted(model.to_rules()["decision"])
    assert texts[-1].startswith(f"The whole tree: {model.n_leaves_} leaves")
    boxes = [box.get_bbox() for box in figure.axes[0].patches]
    assert len(boxes) == len(model.tree_.size)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)


def test_a_deep_tree_is_cut_off_and_says_so():
    texts = texts_of(chain_tree(10_000).plot(max_depth=3))
    assert texts[-1].startswith("Cut off at depth 3: 3 of 10,001 leaves shown")
    assert "… 9,998 leaves" in texts


def test_a_level_that_would_not_fit_is_cut_off(monkeypatch):
    monkeypatch.setattr(tree_plot, "MAX_PLOT_LINES", 3)
    assert texts_of(chain_tree(9).plot(max_depth=9))[-1].startswith("Cut off at depth 2")


def test_the_lightest_of_many_branches_share_a_box():
    codes = np.arange(400) % 40
    model = CostTreeClassifier().fit(pd.DataFrame({"x": codes.astype(str)}), codes)
    texts = texts_of(model.plot())
    assert "29 lighter branches" in texts
    assert "11 of 40 leaves shown" in texts[-1]


def test_names_are_never_read_as_mathtext():
    X = pd.DataFrame({r"$\bad{$": [r"$\frac$", "<b>\n"] * 10})
    figure = CostTreeClassifier().fit(X, [r"$\worse{$", "_hidden"] * 10).plot()
    figure.savefig(io.BytesIO(), format="png")  # mathtext would fail to parse these
    assert len(figure.axes[0].get_legend().get_texts()) == 2


@pytest.mark.parametrize("depth", [-1, 2.5, 21, None])
def test_a_wrong_depth_is_refused(depth):
    with pytest.raises(InputError, match="max_depth"):
        chain_tree(2).plot(max_depth=depth)

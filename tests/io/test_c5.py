import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastcs import CostTreeClassifier, read_table
from fastcs.core.errors import InputError
from fastcs.data.schema import Column
from fastcs.io.readers import c5_grammar

NAMES = """\
| Loans
risk.   | the target

ref: label.
rate\\: p.a\\.: continuous.
risk: good,
   bad, unheard of.
grade: [ordered] low, mid,   very   high
branch: discrete 20.
case weight: continuous.
spare: continuous.
attributes excluded: spare.
"""
DATA = """\
a1, 3.5, good, low, 007, 2, 0.

a2, ?, bad, very  high, north\\, east, 4, 0 | doubtful
a3, 1., bad,
    mid, 12:30, ?, 0.
"""


@pytest.fixture
def read_c5(read, tmp_path):
    def write_and_read(name="a.data", **files):
        for suffix, content in ({"names": NAMES, "data": DATA} | files).items():
            (tmp_path / f"a.{suffix}").write_text(content)
        return read(None, None, name=name)

    return write_and_read


@pytest.mark.parametrize("name", ["a.data", "a.names", "a"])
def test_the_whole_grammar(read_c5, name):
    table = read_c5(name, test="t, 9, good, mid, south, 1, 0\n", costs="good, bad: 5 | a miss\n")
    assert list(table.X) == ["rate: p.a.", "grade", "branch"]
    assert table.X["rate: p.a."].fillna(0).tolist() == [3.5, 0, 1]
    assert table.X["grade"].cat.categories.tolist() == ["low", "mid", "very high"]
    assert table.X["grade"].cat.ordered
    assert table.X["branch"].tolist() == ["007", "north, east", "12:30"]
    assert table.y.tolist() == ["good", "bad", "bad"]
    assert table.lines.tolist() == [1, 3, 4]
    assert table.sample_weight.tolist() == [2, 4, 3]
    assert table.test.X.iloc[0, :2].tolist() == [9, "mid"]
    assert table.test.y.tolist() == ["good"]
    # The file has the predicted class first.
    assert (table.costs.loc["bad", "good"], table.costs.loc["good", "bad"]) == (5, 1)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        *[(kind, "1") for kind in ("1, 2", "[ordered] 1, 2", "discrete 5", "continuous")],
        *[("date", "2024/01/31"), ("time", "08:30:00")],
    ],
)
def test_not_applicable_is_not_missing(read_c5, kind, value):
    data = f"N/A, b\n?, a\n{value}, a\n{value}, a\n" * 9
    table = read_c5(names=f"a, b.\nx: {kind}.\n", data=data, test="N/A, b\n?, a\n")
    model = CostTreeClassifier().fit(table.X, table.y)
    assert model.predict(table.X).tolist() == table.y.tolist()
    assert model.predict(table.test.X).tolist() == ["b", "a"]
    assert table.X.iloc[1].isna()["x"]


def test_a_list_of_classes_adds_a_last_field(read_c5):
    table = read_c5(names="1, 0.\nclass: a, b.\n", data="a,1.\nb,0.|7\n", costs="0, 1: 3.5.")
    assert (table.y.name, table.y.tolist()) == ("class_", [1, 0])
    assert table.costs.loc[1, 0] == 3.5


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"data": DATA.replace("low", "Low")}, "a.data, line 1: 'Low' .* not among the declared"),
        ({"test": DATA.replace("low", "top")}, "a.test, line 1: 'top' .* not among the declared"),
        ({"data": DATA.replace("3.5, ", "")}, "a.data, line 1: 6 values, but .* declares 7"),
        ({"names": NAMES + "double := spare * 2.\n"}, "a.names, line 13: .* formula"),
        ({"names": NAMES.replace("label", "real")}, "line 4: 'ref' has the type 'real'"),
        ({"names": NAMES.replace("ref", "grade")}, "line 8: .* declared twice"),
        ({"names": NAMES.replace("risk.", "danger.")}, "line 2: the target 'danger'"),
        ({"names": NAMES.replace("mid", "low")}, "line 8: the value 'low' is listed twice"),
        ({"costs": "good bad 5"}, "a.costs, line 1: write 'predicted, true: cost'"),
        ({"costs": "good, bad: -1"}, "0 or more"),
        ({"costs": "good, ugly: 2"}, "a.costs names 'ugly'"),
    ],
)
def test_faults_are_named(read_c5, files, message):
    with pytest.raises(InputError, match=message):
        read_c5(**files)


WORD = st.text("abXY09,:.|\\'\"%é-", min_size=1, max_size=5)
ITEM = st.lists(WORD, min_size=1, max_size=2).map(" ".join)
VALUES = st.lists(ITEM, min_size=2, max_size=4, unique=True).map(tuple)
COLUMNS = st.lists(
    st.builds(Column, ITEM)
    | st.builds(Column, ITEM, st.sampled_from(["category", "ordered"]), VALUES),
    min_size=1,
    max_size=4,
    unique_by=lambda column: column.name,
)
GAP = st.sampled_from(["", " ", "\t ", "\n  ", " | a, b: c.\n"])
END = st.sampled_from([".\n", "\n", ". ", ".| so.\n\n", " .\n"])


def escaped(item):
    return re.sub(r"[,:.|\\]", r"\\\g<0>", item).replace(" ", "  ")


def names_text(classes, columns, gap, end):
    def listed(values):
        return f",{gap}".join(map(escaped, values))

    kinds = [
        "[ordered] " * (column.kind == "ordered") + (listed(column.categories) or "continuous")
        for column in columns
    ]
    entries = [f"{escaped(c.name)}: {kind}" for c, kind in zip(columns, kinds, strict=True)]
    return end.join([listed(classes), *entries, ""])


@settings(max_examples=200)
@given(VALUES, COLUMNS, GAP, END)
def test_any_schema_survives_being_written_down(classes, columns, gap, end):
    text = names_text(classes, columns, gap, end)
    names = c5_grammar.schema_in(text)
    assert list(names.columns.values()) == [*columns, Column("class", "category", classes)]


@given(VALUES, VALUES, st.sampled_from(["\n", ".\n", ".|7\n\n"]))
def test_any_value_survives_in_a_row(tmp_path_factory, classes, values, end):
    stem = tmp_path_factory.getbasetemp() / "rows"
    columns = [Column("x", "category", values)]
    stem.with_suffix(".names").write_text(names_text(classes, columns, " ", ".\n"), "utf-8")
    rows = [(value, label) for value in values for label in classes]
    text = "".join(f"{escaped(value)}, {escaped(label)}{end}" for value, label in rows)
    stem.with_suffix(".data").write_text(text, "utf-8")
    table = read_table(stem)
    assert table.X["x"].cat.codes.tolist() == [values.index(value) for value, _ in rows]
    assert table.y.factorize()[0].tolist() == [classes.index(label) for _, label in rows]


PIECES = ["a", "b", "1", ",", ":", ".", "|", "\\", "\n", " ", "=", ";", "continuous", "[ordered]"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join), st.booleans())
def test_any_text_is_parsed_or_refused_with_its_line(text, after_classes):
    with suppress(InputError):
        assert all(cost >= 0 for cost in c5_grammar.parse_costs(text).values())
    message = "line 1: "
    try:
        names = c5_grammar.parse_names("p, q.\n" * after_classes + text)
        assert names.target in names.columns
    except InputError as error:
        message = str(error)
    assert re.match(r"line \d+: ", message)

"""A model from ``fastcs fit`` remembers how its file was read."""

import pytest

import fastcs


@pytest.fixture
def fitted(tmp_path, command):
    def fit(header, low, high, *flags, encoding="utf-8"):
        rows = "\n".join([header, *[f"{low};a"] * 30, *[f"{high};b"] * 10]).lstrip()
        (tmp_path / "train.csv").write_text(rows, encoding)
        command(f"fit train.csv --target {'y' if header else 2} --out m.fastcs {' '.join(flags)}")

        def predict(text, *flags, encoding=encoding):
            (tmp_path / "new.csv").write_text(text, encoding)
            lines = command(f"predict m.fastcs new.csv {' '.join(flags)}").stdout.splitlines()
            return "".join(line[0] for line in lines[1:])

        return predict

    return fit


def test_missing_marks_and_the_decimal_mark(fitted, command):
    predict = fitted("x;y", "2,5", "1,5", "--missing", "-999", "--decimal", ",")
    assert predict("x;z\n-999;0\n1,500;0\n2,500;0\n") == "aba"
    assert predict("x;z\n-999;0\n1,500;0\n", "--missing", "-1", "--decimal", ".") == "ba"
    assert predict("x;z\n1.5;0\n2.5;0\n") == "ba"  # the file's own cells leave no doubt
    assert predict("x,z\n1.500,0\n-999,0\n") == "ba"  # another kind of file
    assert "--decimal , --missing -999" in command("show m.fastcs").stdout
    assert "had '-999' for missing values" in command("show m.fastcs --as sql").stdout


@pytest.mark.parametrize(
    "costs", ["true,a,b\na,0,1\nb,2.5,0", "true;a;b\na;0;1\nb;2,500;0", "b,a,true\n1,0,a\n0,2.5,b"]
)
def test_a_cost_file_has_its_own_decimal_mark_and_order(fitted, tmp_path, costs):
    (tmp_path / "costs.csv").write_text(costs)
    fitted("x;y", "2,5", "1,5", "--decimal", ",", "--cost-file", "costs.csv")
    assert fastcs.load("m.fastcs").cost_matrix_[1, 0] == 2.5


@pytest.mark.parametrize(
    ("low", "high", "flags"),
    [("13/01/2024", "13/03/2024", []), ("02/02/2024", "01/06/2024", ["--dates", "day-first"])],
)
def test_the_order_of_dates_whether_given_or_found(fitted, low, high, flags):
    predict = fitted("x;y", low, high, *flags)
    assert predict("x;z\n01/07/2024;0\n") == "b"
    assert predict("x;z\n01/07/2024;0\n", "--dates", "month-first") == "a"


def test_the_encoding_and_the_layout(fitted):
    flags = "--encoding", "cp1252", "--header-line", "2"
    predict = fitted("all;loans\nx;y", "tee", "café", *flags, encoding="cp1252")
    assert predict("all;loans\nx;z\ncafé;0\ntee;0\n") == "ba"
    assert predict("x;z\ncafé;0\n", encoding="utf-8") == "b"
    assert predict("a;b\nx;z\ncafé;0\n", "--encoding", "utf-8", encoding="utf-8") == "b"


def test_a_file_without_a_header(fitted):
    assert fitted("", "1", "2", "--no-header")("2;b\n1;a\n") == "ba"


def test_read_table_uses_it_too_and_another_fit_forgets_it(fitted, tmp_path):
    fitted("x;y", "2,5", "1,5", "--missing", "-999")("x;z\n-999;0\n1,500;0\n")
    model = fastcs.load("m.fastcs")
    cells = fastcs.read_table(tmp_path / "new.csv", model=model).X["x"]
    assert cells.fillna(0).tolist() == [0, 1.5]
    assert not hasattr(model.fit([[0], [1]], ["a", "b"]), "file_format_")

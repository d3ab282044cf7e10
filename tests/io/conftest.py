import warnings

import openpyxl
import pytest

from fastcs import read_table


@pytest.fixture
def read(tmp_path):
    """Write ``content`` to a file and read it. Notes are checked on the table, not as warnings."""

    def write_and_read(content, target="risk", name="loans.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return read_table(path, target, **options)

    return write_and_read


@pytest.fixture
def column(read):
    """Read ``cells`` as the column x of a small table."""

    def read_column(cells, separator=";", **options):
        rows = [separator.join([cell, "ab"[i % 2]]) for i, cell in enumerate(cells)]
        return read("\n".join([f"x{separator}risk", *rows]), **options).X["x"]

    return read_column


@pytest.fixture
def save_workbook(tmp_path):
    """Save sheets of rows as a.xlsx. ``change`` gets the first sheet before that."""

    def save(change=lambda sheet: None, **sheets):
        workbook = openpyxl.Workbook()
        workbook.remove(workbook.active)
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        change(workbook.worksheets[0])
        workbook.save(tmp_path / "a.xlsx")

    return save

"""The largest input that fastcs takes. docs/limits.md lists these for users."""

from fastcs.core.errors import InputError

MAX_ROWS = 50_000_000  # a row number has 26 bits of a packed key
MAX_CLASSES = 1_000  # and a class has 10
MAX_COLUMNS = 100_000
MAX_COMPARISONS = 2_000_000  # rows of Results.compare()
MAX_CATEGORIES = 1_000_000  # per column
MAX_SUBSET_CATEGORIES = 1_000  # per column: grouping them takes cubic time
MAX_FORMULA_CHARACTERS = 2_000
MAX_FORMULA_DEPTH = 50  # operations within one another
MAX_FITS = 20_000_000  # per study: its table of results is held in memory
MAX_FOLD_ROWS = 4_000_000_000  # rows × folds of a user's splitter, which are kept at 2 bits each
MAX_GRID = 10_000  # learners from one call of grid()
MAX_PREDICTION_BYTES = 900_000_000  # of one fit; SQLite holds no longer value
MAX_NEIGHBOUR_ROWS = 200_000  # under neighbour noise, which compares all pairs of rows
MAX_SEGMENTS = 1_000  # values of evaluate's by
MAX_SHARDS = 100_000
MAX_ONE_HOT_CELLS = 1_000_000_000  # 8 GB
MAX_LM_WEIGHTS = 5_000  # a step's memory is quadratic in them, and its time cubic
SLOW_LM_WEIGHTS = 2_000  # beyond these, a fit warns
MAX_LM_CATEGORIES = 100  # per column: rarer ones are read as missing
MAX_FILE_BYTES = 4_000_000_000  # of a file that is read whole; predict streams any size
MAX_FILE_CELLS = 1_000_000_000  # likewise: Parquet and sparse ARFF hold many cells in few bytes
MAX_LINE_CHARACTERS = 16_000_000
MAX_SHEET_CELLS = 100_000_000  # from A1 to the last cell that has a value
MAX_WORKBOOK_BYTES = 2_000_000_000  # unpacked
MAX_SQL_CHARACTERS = 10_000_000  # a database takes seconds to plan that many
MAX_RULE_CHARACTERS = 200_000_000  # a rule repeats its whole path, so deep trees' rules are long
MAX_PLOT_DEPTH = 20
MAX_PLOT_LINES = 150  # of boxes; a level that would need more is cut off
MAX_MODEL_BYTES = 16_000_000_000  # the arrays of a model file
MAX_MODEL_HEADER_BYTES = 256_000_000  # its names, categories and parameters


def check_limit(what: str, count: int, limit: int, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} are more than the limit of {limit:,}. {remedy}")

"""The stated limits. Past one of them the product refuses quickly, and says which."""

from seldonian_core.errors import InputError

MAX_ROWS = 5_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 250_000_000
MAX_UPLOAD_BYTES = 2**30
MAX_XLSX_UNPACKED_BYTES = 2**29
MAX_PARQUET_UNPACKED_BYTES = 2**31
MAX_READER_MEMORY = 2**32
MAX_RECORD_UNPACKED_BYTES = 2**31
MAX_PROJECT_INDEX_BYTES = 2**27
MAX_SHEET_CELLS = 20_000_000
MAX_GROUPS = 200
MAX_CLASSES = 50

# An input's less common categories are pooled, not refused, to stay within these.
MAX_CATEGORIES_PER_INPUT = 50
MAX_ENCODED_WIDTH = 500
MAX_ENCODED_CELLS = 250_000_000


def check_unpacked(size: int, most: int) -> None:
    if size > most:
        raise InputError(
            f"The file unpacks to more than {most >> 20:,} MB, which is the limit. Remove columns that are not needed."
        )


def check_size(rows: int, columns: int) -> None:
    """Refuses a table that is past the limits."""
    if rows > MAX_ROWS:
        raise InputError(f"The table has more than {MAX_ROWS:,} rows, which is the limit. Use a random sample of them.")
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has {columns:,} columns and the limit is {MAX_COLUMNS:,}. Remove some of them.")
    if rows * columns > MAX_CELLS:
        raise InputError(f"The table has more than {MAX_CELLS:,} cells, which is the limit. Remove some columns.")

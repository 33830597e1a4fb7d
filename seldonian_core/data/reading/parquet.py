"""Reads Parquet, whose columns keep the types that they are stored with."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from seldonian_core.data.columns import LARGEST_EXACT_INTEGER, quoted, unique_names
from seldonian_core.data.limits import MAX_PARQUET_UNPACKED_BYTES, check_size, check_unpacked
from seldonian_core.data.meanings import Habits
from seldonian_core.data.reading.grid import EMPTY_FILE
from seldonian_core.errors import InputError


def read_parquet(content: bytes) -> pd.DataFrame:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        about = file.metadata
        check_size(about.num_rows, about.num_columns)
        groups = map(about.row_group, range(about.num_row_groups))
        check_unpacked(sum(group.total_byte_size for group in groups), MAX_PARQUET_UNPACKED_BYTES)
        for column in file.schema_arrow:
            if pa.types.is_nested(column.type):
                raise InputError(f"Column {quoted(column.name)} holds lists or records. Give each cell one value.")
        # A long text that is stored once may fill millions of cells, so texts are measured before they are copied out.
        texts = [place for place in range(about.num_columns) if file.schema.column(place).physical_type == "BYTE_ARRAY"]
        # Spark's times are read as nanoseconds by default, which wrap round after the year 2262.
        stored = pyarrow.parquet.ParquetFile(
            pa.BufferReader(content), read_dictionary=texts, coerce_int96_timestamp_unit="us"
        ).read()
        size = sum(_full_size(chunk) for column in stored.columns for chunk in column.chunks)
        check_unpacked(size, MAX_PARQUET_UNPACKED_BYTES)
        columns = {
            name: _plain(column).to_pandas(date_as_object=False)
            for name, column in zip(unique_names(stored.column_names), stored.columns, strict=True)
            if not name.startswith("__index_level_")
        }
        saved = pd.DataFrame()
        saved.attrs = json.loads((stored.schema.metadata or {}).get(b"PANDAS_ATTRS", "{}"))
        habits = Habits.of(saved)
    except InputError:
        raise
    except (pa.ArrowException, OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError("The Parquet file is damaged or incomplete. Export it again.") from error
    if not columns or not about.num_rows:
        raise InputError(EMPTY_FILE)
    return habits.mark(pd.DataFrame(columns, copy=False))


def _full_size(cells: pa.Array) -> int:
    if not pa.types.is_dictionary(cells.type):
        return cells.nbytes
    return pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Whole numbers that a float would round become text, so that identifiers stay distinct."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    is_decimal = pa.types.is_decimal(column.type)
    if not is_decimal and not (pa.types.is_integer(column.type) and column.null_count):
        return column
    texts = column.cast(pa.string())
    numbers = texts.cast(pa.float64())
    if pc.any(pc.greater_equal(pc.abs(numbers), float(LARGEST_EXACT_INTEGER))).as_py():
        return pc.replace_substring_regex(texts, r"\.0+$", "")
    return numbers

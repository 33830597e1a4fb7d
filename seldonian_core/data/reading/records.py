"""Reads the formats that name their columns and type their cells: JSON lines, SPSS, Stata and SAS."""

import io
import json
from typing import Any

import msgspec
import numpy as np

from seldonian_core.data.columns import as_written
from seldonian_core.data.limits import check_size
from seldonian_core.data.reading.apart import apart
from seldonian_core.data.reading.grid import Grid, typed_grid
from seldonian_core.errors import InputError

_Record = dict[str, str | int | float | bool | None]


def read_json(text: bytes) -> Grid:
    """One record on each line, or one list of records."""
    try:
        # Unlike stricter readers, Python's takes the NaN that it writes.
        is_list = text.lstrip().startswith(b"[")
        values = json.loads(text) if is_list else [json.loads(line) for line in text.splitlines() if line.strip()]
        records = msgspec.convert(values, list[_Record])
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"This JSON is not a table ({getattr(error, 'msg', error)}). Give one record on each line, with one value "
            "for each name."
        ) from error
    names = list(dict.fromkeys(name for record in records for name in record))
    check_size(len(records), len(names))
    return typed_grid(names, ([record.get(name) for record in records] for name in names))


def read_statistics(content: bytes, extension: str, encoding: str | None, catalogue: bytes | None) -> Grid:
    """A value that has a label is read as that label. SAS keeps its labels in a `catalogue` of their own."""
    return apart(_read_statistics, content, extension, encoding, catalogue)


def _read_statistics(content: bytes, extension: str, encoding: str | None, catalogue: bytes | None) -> Grid:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{extension}")
    try:
        about = read(io.BytesIO(content), metadataonly=True, encoding=encoding, output_format="dict")[1]
        check_size(about.number_rows or 0, about.number_columns)
        columns, about = read(io.BytesIO(content), encoding=encoding, output_format="dict")
        labels: dict[str, Any] = about.value_labels
        if catalogue:
            labels = pyreadstat.read_sas7bcat(io.BytesIO(catalogue), encoding, "dict")[1].value_labels
    except InputError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError, OSError) as error:
        raise InputError(f"The file is damaged or incomplete ({error}). Export it again, or save it as CSV.") from error
    check_size(about.number_rows or 0, about.number_columns)
    for name, stored in about.readstat_variable_types.items():
        if stored == "float" and all(type(cell) is float for cell in columns[name] if cell is not None):
            columns[name] = as_written(np.array(columns[name], np.float32)).tolist()
    named = {name: labels.get(about.variable_to_label.get(name), {}) for name in columns}
    return typed_grid(list(columns), ([named[name].get(cell, cell) for cell in own] for name, own in columns.items()))

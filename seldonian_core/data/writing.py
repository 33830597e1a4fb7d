"""Writes what users take away: every file whole or not at all, and tables so that a spreadsheet runs nothing."""

import codecs
import io
import os
import secrets
import shutil
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

_FORMULA = r"^(?:[\t\r\n]|\s*[-=+@＝＋－＠])"
_SIGNED_NUMBER = r"^[-+]\p{Sc}?[.,]?[0-9][0-9., ]*(?:[eE][-+]?[0-9]+)? ?[%\p{Sc}]?$"


def write_whole(path: str | os.PathLike[str], content: bytes) -> None:
    """What was at `path` stays until all of the content is on the disk."""
    target = Path(path)
    if target.exists() and not target.is_file():
        target.write_bytes(content)  # a device or a pipe cannot be replaced
        return
    target = target.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def to_csv_bytes(frame: pd.DataFrame) -> bytes:
    """The table as CSV, without its index. Text that starts like a formula gets an apostrophe in front."""
    names = _as_text(pa.array([str(name) for name in frame.columns], pa.string())).to_pylist()
    saved = io.BytesIO()
    # Without the mark, Excel takes the file to be in the machine's own code page.
    saved.write(codecs.BOM_UTF8)
    pyarrow.csv.write_csv(pa.table([_cells(series) for _, series in frame.items()], names=names), saved)
    return saved.getvalue()


def _cells(series: pd.Series) -> pa.Array:
    if series.dtype.kind in "fiub":
        return pa.array(series)
    # In pandas 2, "str" would spell out blanks as "None" and "NaT".
    return _as_text(pa.array(series.astype("string")))


def _as_text(texts: pa.Array) -> pa.Array:
    texts = texts.cast(pa.string())
    risky = pc.and_not(pc.match_substring_regex(texts, _FORMULA), pc.match_substring_regex(texts, _SIGNED_NUMBER))
    return pc.if_else(risky, pc.binary_join_element_wise("'", texts, ""), texts)

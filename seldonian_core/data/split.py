"""The seeded draw that makes each row a candidate row or a safety row.

A draw depends on a row's values, not on its place in the file. Saved projects rely on these numbers never changing, so
the mixing is written out here and not left to a library.
"""

import hashlib
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from seldonian_core.data.columns import key_digest, keyed, number_key, quoted, text_key
from seldonian_core.errors import InputError

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_BLANK = np.uint64(0x7FF8000000000000)
_EXACT_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?")

_BLOCK = 2**15


def row_hashes(frame: pd.DataFrame, columns: Sequence[str] | None = None) -> np.ndarray:
    """A hash of each row of a prepared table. Equal rows get equal hashes, whatever the order of the columns."""
    names = frame.columns.tolist() if columns is None else list(columns)
    keys = [number_key(text_key(name)) for name in names]
    total = np.zeros(len(frame), np.uint64)
    for name, key in zip(names, keys, strict=True):
        salt = key_digest(key if keys.count(key) == 1 else name)
        total += mix(cell_bits(frame[name]) ^ np.uint64(salt))
    return mix(total)


def row_keys(hashes: np.ndarray, together: int = 1) -> np.ndarray:
    """A key for every row: its hash, mixed with its occurrence number. Each `together` equal rows share a key."""
    occurrence = np.zeros(len(hashes), np.uint64)
    ordered = np.sort(hashes)
    repeats = ordered[1:] == ordered[:-1]
    if repeats.any():
        places = np.arange(len(hashes))
        starts = np.maximum.accumulate(np.where(np.append(False, repeats), 0, places))
        occurrence[np.argsort(hashes, kind="stable")] = (places - starts) // together
    return mix(hashes + _GOLDEN * (occurrence + np.uint64(1)))


def table_seed(hashes: np.ndarray) -> int:
    """A seed from the whole table, whatever its order. It has 53 bits, so JSON and SQLite keep it exactly."""
    return key_digest(f"{int(hashes.sum(dtype=np.uint64))} {len(hashes)}") >> 11


def fingerprint(hashes: np.ndarray) -> str:
    return f"{table_seed(hashes):014x}"


def mixed_seed(given: int | None, own: int) -> int:
    """`own` is the table's seed. Alone, a given seed would put the same copies of equal rows on each side in every
    table, and in a table of categories that biases the safety rows.
    """
    if isinstance(given, bool) or not isinstance(given, int | np.integer | None):
        raise InputError(f"The seed must be a whole number, not {quoted(given)}.")
    return own if given in (None, own) else key_digest(f"{given} {own}") >> 11


def draws(keys: np.ndarray, seed: int) -> np.ndarray:
    """A uniform number in [0, 1) for each key. A row is a candidate row when its draw is below the candidate share."""
    # Hashing the seed first leaves neighbouring seeds unrelated.
    first, second = np.frombuffer(hashlib.blake2b(str(int(seed)).encode(), digest_size=16).digest(), "<u8")
    return (mix(mix(keys ^ first) + second) >> np.uint64(11)) * 2.0**-53


def value_keys(series: pd.Series) -> np.ndarray:
    """A key for each cell, equal where the values are."""
    return mix(cell_bits(series) + _GOLDEN)


def unit_keys(units: pd.Series) -> np.ndarray:
    blank = units.isna().to_numpy()
    if blank.any():
        raise InputError(
            f"Column {quoted(units.name)} says which rows belong together, but is empty in row {blank.argmax() + 1:,}. "
            "Fill in its empty cells, remove those rows, or say that the rows are independent."
        )
    return value_keys(units)


def cell_bits(series: pd.Series) -> np.ndarray:
    """64 bits for each cell of a prepared column, equal where the values are equal."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        codes, keys = keyed(series.array)
        return np.array([*map(_key_bits, map(number_key, keys)), _BLANK], np.uint64)[codes]
    values = series.to_numpy()
    # Adding zero turns -0.0 into 0.0.
    bits = values.view(np.uint64).copy() if values.dtype.kind == "M" else (values + 0.0).view(np.uint64)
    bits[np.isnan(values)] = _BLANK
    return bits


def _key_bits(key: str) -> int:
    # A number keeps its hash when added rows turn its column into text.
    if _EXACT_NUMBER.fullmatch(key) and text_key(float(key)) == key:
        return int(np.float64(key).view(np.uint64))
    return key_digest(key)


def mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser, in place: one-to-one, and every input bit reaches every output bit."""
    for start in range(0, len(bits), _BLOCK):
        block = bits[start : start + _BLOCK]  # small enough to stay in the processor's cache
        block ^= block >> np.uint64(30)
        block *= np.uint64(0xBF58476D1CE4E5B9)
        block ^= block >> np.uint64(27)
        block *= np.uint64(0x94D049BB133111EB)
        block ^= block >> np.uint64(31)
    return bits

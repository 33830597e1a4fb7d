"""Numbers as people write them: either decimal mark, thousands separators, percent and currency signs."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from seldonian_core.data.columns import LARGEST_EXACT_INTEGER, quoted, spelling
from seldonian_core.errors import InputError

_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_CURRENCY = r"(?:(?:US|R|A|C|CA|NZ|HK)?\p{Sc}|USD|EUR|GBP|CHF|JPY|INR|CAD|AUD|SEK|NOK|DKK|PLN|kr\.?|zł|Kč)"
_PARTS = (
    rf"^(?P<before>[-+−–(]?){_SPACE}*(?P<prefix>{_CURRENCY}?){_SPACE}*(?P<inner>[-+−(]?)"
    rf"(?P<digits>[.,]?[0-9](?:(?:[0-9.,'’]|{_SPACE})*[0-9])?\.?)(?P<power>(?:[eE][-+]?[0-9]{{1,3}})?)"
    rf"{_SPACE}*(?P<suffix>(?:%|{_CURRENCY})?)(?P<after>[-)]?)$"
)
_SIGNS = {"": 1.0, "+": 1.0, "-": -1.0, "−": -1.0, "–": -1.0, "()": -1.0}
_LEADING_ZERO = r"^0[0-9]+$"
_OPEN_TO_DOUBT = r"^[-+]?(?:[0-9]*|[1-9][0-9]{0,2}\.[0-9]{3})$"
_GLANCE = 200


def matches(texts: pa.Array | pa.ChunkedArray, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(texts, pattern).fill_null(False).to_numpy(zero_copy_only=False)


def plain_numbers(cells: pa.ChunkedArray, may_be_codes: bool) -> tuple[np.ndarray, bool] | None:
    """The quick way for a column of blanks and numbers like -12.5, and whether it shows the decimal mark to be a point.

    Gives None where anything needs a closer look.
    """
    blank = pc.equal(pc.binary_length(cells), 0)
    if pc.any(blank).as_py():
        cells = pc.if_else(blank, None, cells)
    try:
        pc.cast(cells[:_GLANCE], pa.float64())
        values = pc.cast(cells, pa.float64())
    except pa.ArrowInvalid:
        return None
    if not pc.all(pc.less(pc.abs(values), float(LARGEST_EXACT_INTEGER))).as_py():
        return None
    # Only a whole number can be a code with a leading zero.
    whole = cells.filter(pc.equal(pc.floor(values), values))
    if may_be_codes and matches(whole.filter(pc.starts_with(whole, "0")).unique(), _LEADING_ZERO).any():
        return None
    shows_point = not matches(cells[:_GLANCE].drop_null(), _OPEN_TO_DOUBT).all()
    if not shows_point and pc.any(pc.match_substring(cells, ".")).as_py():
        return None
    # A copy made by NumPy is writable, and lets Arrow reuse its memory for the next column.
    return np.array(values.to_numpy()), shows_point


@dataclass(frozen=True)
class WrittenNumbers:
    """Texts read with each decimal mark (NaN where that fails), and the percent or currency sign of each."""

    with_point: np.ndarray
    with_comma: np.ndarray
    units: pa.Array
    is_code: np.ndarray


def written_numbers(texts: pa.Array) -> WrittenNumbers:
    # Only full-width digits are folded: the same folding would turn 10² into 102.
    wide = pc.match_substring_regex(texts, "^[！-～]+$")
    if pc.any(wide).as_py():
        texts = pc.if_else(wide, pc.utf8_normalize(texts, "NFKC"), texts)
    found = pc.extract_regex(texts, _PARTS)
    part = {field.name: pc.struct_field(found, field.name).fill_null("") for field in found.type}
    marks = pc.binary_join_element_wise(part["before"], part["inner"], part["after"], "")
    signs = pa.array(_SIGNS.values()).take(pc.index_in(marks, pa.array(_SIGNS))).to_numpy(zero_copy_only=False)
    # Moving the decimal point in the text gives exactly the number that 0.07 would, which 7 / 100 may not.
    percent = pc.equal(part["suffix"], "%")
    exponent = pc.if_else(pc.equal(part["power"], ""), "0", pc.utf8_ltrim(part["power"], "eE+")).cast(pa.int32())
    power = pc.subtract(exponent, pc.if_else(percent, 2, 0)).cast(pa.string())
    return WrittenNumbers(
        signs * _read(part["digits"], power, ".", ","),
        signs * _read(part["digits"], power, ",", "."),
        pc.binary_join_element_wise(part["prefix"], part["suffix"], ""),
        matches(texts, rf"{_LEADING_ZERO}|^-?[0-9]{{16,}}$"),
    )


def typed_number(text: str) -> float:
    """A number that was typed into a box, with either decimal mark."""
    numbers = written_numbers(pa.array([text.strip()]))
    point, comma = float(numbers.with_point[0]), float(numbers.with_comma[0])
    if "," in text and point != comma and np.isfinite(point + comma):
        raise InputError(f"{quoted(text)} could mean {spelling(point)} or {spelling(comma)}. Type one of those.")
    if np.isnan(point) and np.isnan(comma):
        raise InputError(f"{quoted(text)} is not a number.")
    return comma if np.isnan(point) else point


def _read(digits: pa.Array, power: pa.Array, decimal: str, thousands: str) -> np.ndarray:
    separator = rf"(?:[{thousands}'’]|{_SPACE})"
    indian = r"|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" if thousands == "," else ""
    grouped = rf"[1-9][0-9]{{0,2}}(?:{separator}[0-9]{{3}})+{indian}"
    fits = pc.match_substring_regex(digits, rf"^(?:(?:[0-9]+|{grouped})(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)$")
    bare = pc.replace_substring(pc.replace_substring_regex(pc.if_else(fits, digits, None), separator, ""), decimal, ".")
    values = pc.binary_join_element_wise(bare, power, "e").cast(pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)

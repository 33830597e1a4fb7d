"""Dates as people write them: year first, day or month first, or with the month's English name."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from seldonian_core.data.columns import DATE_TYPE

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_ENDINGS = "uary|ruary|ch|il|e|y|ust|t|tember|ober|ember"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})(?:{_ENDINGS})?\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_CENTURY = r"(?P<year>(?:1[7-9]|2[01])\d\d)"
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?,? )?"
_TIME = (
    r"(?:(?:t|:|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?[ \x{202f}]?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_CERTAIN = [
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    rf"{_DAY}\.?[- ]{_MONTH}[-, ] ?{_YEAR}",
    rf"{_MONTH} {_DAY},? {_YEAR}",
    rf"(?P<day>\d\d){_MONTH}{_CENTURY}",  # SAS and Stata
    # No country puts the month first in a date with dots. Short forms like 1.2.10 are more often versions.
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    # A month stands for its first day.
    rf"{_CENTURY}[-/m](?P<month>\d\d)(?P<day>)",
    rf"(?P<month>\d\d?)/{_CENTURY}(?P<day>)",
    rf"{_MONTH}[- ]{_CENTURY}(?P<day>)",
]
# These are numbers, unless the column is known to hold dates.
_DIGITS = [rf"{_CENTURY}(?P<month>\d\d)(?P<day>\d\d)", rf"{_CENTURY}(?P<month>(?:\d\d)?)(?P<day>)"]
_DAY_FIRST = rf"(?P<day>\d\d?)[-/](?P<month>\d\d?)[-/]{_YEAR}"
_MONTH_FIRST = rf"(?P<month>\d\d?)[-/](?P<day>\d\d?)[-/]{_YEAR}"
# Excel's rule for two-digit years: 29 is 2029, and 30 is 1930.
_CENTURY_TURNS_AT = 30
_NO_DATE = np.datetime64("NaT", "us")


def written_dates(texts: pa.Array, expected: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The texts read with the day first and with the month first, NaT where that fails."""
    lower = pc.utf8_lower(texts)
    certain = np.full(len(texts), _NO_DATE, DATE_TYPE)
    for form in _CERTAIN + _DIGITS * expected:
        certain = _fill(certain, lower, form)
    return _fill(certain, lower, _DAY_FIRST), _fill(certain, lower, _MONTH_FIRST)


def _fill(known: np.ndarray, texts: pa.Array, form: str) -> np.ndarray:
    rows = np.flatnonzero(np.isnat(known))
    found = pc.extract_regex(texts.take(rows), f"^{_WEEKDAY}{form}{_TIME}$")
    rows, found = rows[found.is_valid().to_numpy(zero_copy_only=False)], found.drop_null()
    if not len(rows):
        return known

    def number(name: str, missing: str = "0") -> np.ndarray:
        digits = pc.utf8_ltrim(found.field(name), "+")
        return pc.if_else(pc.equal(digits, ""), missing, digits).cast(pa.float64()).to_numpy()

    month_names = pc.index_in(found.field("month"), pa.array(_MONTHS))
    month = number("month", "1") if month_names.null_count else month_names.to_numpy() + 1
    year, hour, minute, second = map(number, ("year", "hour", "minute", "second"))
    year = year + np.select([year < _CENTURY_TURNS_AT, year < 100], [2000, 1900], 0)
    half = pd.Series(found.field("half"), dtype="str")
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    zone = number("zone") * 60 + np.copysign(number("zone_minute"), number("zone"))
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months + (number("day", "1") - 1).astype("timedelta64[D]")
    real = (month >= 1) & (month <= 12) & (days.astype(months.dtype) == months)
    clock = np.round(((hour * 60 + minute - zone) * 60 + second) * 1e6).astype("timedelta64[us]")
    dates = known.copy()
    dates[rows] = np.where(real & (hour < 24) & (minute < 60) & (second < 61), days + clock, _NO_DATE)
    return dates

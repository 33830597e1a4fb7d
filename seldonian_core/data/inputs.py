"""Which columns a model reads unless the user says otherwise, and which of their numbers are only codes."""

import re
from collections.abc import Collection, Mapping

import pandas as pd

from seldonian_core.data.columns import column_kind, listed, text_key
from seldonian_core.data.limits import MAX_CATEGORIES_PER_INPUT
from seldonian_core.data.roles import holds_names, identifier_columns, named_like
from seldonian_core.data.types import stated_types

_PROTECTED = re.compile(
    r"(.* )?(sex[eo]?|gender|g[eé]nero|geschlecht|(is)?(fe)?male|sexual orientation"
    r"|race|racial|raza|raça|ethnic\w*|ethnie|etnia|hispanic|latino|caste|religi\w+"
    r"|marital\w*|married|marriage|civil status|estado civil|familienstand|disabilit\w+|disabled|handicap\w*"
    r"|nationalit\w+|nacionalidade?|staatsangehörigkeit|citizen\w*|national origin|foreign (worker|born)"
    r"|(native|birth) ?country|country of (birth|origin))\d*( .*)?"
)
# Two of these among a column's few categories give it away under any name.
_PROTECTED_VALUES = (
    {"male", "female"},
    {"man", "woman"},
    {"men", "women"},
    {"married", "single", "divorced", "widowed"},
    {"christian", "catholic", "protestant", "muslim", "jewish", "hindu", "buddhist", "sikh"},
    {"caucasian", "african american", "african-american", "hispanic", "asian"},
)
_AGE = re.compile(r"(.* )?(age|alter|edad|idade|âge|dob|born|birth ?(date|year|day)|(date|year) of birth)( .*)?")
_CODE = re.compile(r"(?!.*\b(of|per|n|num|number|count|lines|total)\b)(.* )?(id|code|cd|type|zip|zipcode|postcode)")


def protected_columns(frame: pd.DataFrame) -> list[str]:
    """Those that seem to give sex, race, ethnicity, religion, marital status, disability or nationality."""

    def by_values(series: pd.Series) -> bool:
        few = column_kind(series) == "category" and len(series.cat.categories) <= MAX_CATEGORIES_PER_INPUT
        return few and any(len(values & set(map(text_key, series.cat.categories))) > 1 for values in _PROTECTED_VALUES)

    named = named_like(frame, _PROTECTED)
    return [name for name, series in frame.items() if name in named or by_values(series)]


def age_columns(frame: pd.DataFrame) -> list[str]:
    return named_like(frame, _AGE)


def identifiers(frame: pd.DataFrame, types: Mapping[str, str]) -> list[str]:
    """The suggested identifiers, corrected by the user's types."""
    stated, suggested = stated_types(frame, types), identifier_columns(frame)
    return [name for name in frame if (stated[name] == "identifier" if name in stated else name in suggested)]


def code_columns(frame: pd.DataFrame, types: Mapping[str, str]) -> list[str]:
    """Whole numbers under a name like "ward_id", of no stated type. A model takes each for a category."""
    stated = stated_types(frame, types)
    named = (name for name in named_like(frame, _CODE) if name not in stated and column_kind(frame[name]) == "number")
    return [name for name in named if holds_names(frame[name]) and frame[name].nunique() > 2]


def types_in_use(frame: pd.DataFrame, types: Mapping[str, str]) -> dict[str, str]:
    """Each column's type, whether it was stated or suggested."""
    found: dict[str, str] = {name: column_kind(series) for name, series in frame.items()}
    found |= dict.fromkeys(code_columns(frame, types), "category")
    return found | dict.fromkeys(identifiers(frame, types), "identifier")


def default_notes(frame: pd.DataFrame, inputs: Collection[str], explained: Collection[str]) -> list[str]:
    """What a user who chose no inputs should know. The `explained` columns are left out for other reasons."""
    protected = [name for name in protected_columns(frame) if name not in explained]
    ages = [name for name in age_columns(frame) if name in inputs]
    return [f"Protected traits are not used unless you name them among the inputs: {listed(protected)}."] * bool(
        protected
    ) + [f"The model goes by age ({listed(ages)}). If it must not, exclude that."] * bool(ages)

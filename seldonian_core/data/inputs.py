"""Which columns a model reads unless the user says otherwise, and which of their numbers are only codes."""

import re
from collections.abc import Collection, Mapping

import pandas as pd

from seldonian_core.data.columns import column_kind, listed, text_key
from seldonian_core.data.limits import MAX_CATEGORIES_PER_INPUT
from seldonian_core.data.roles import holds_names, identifier_columns, named_like
from seldonian_core.data.types import stated_types

_PROTECTED = re.compile(
    r"(.* )?((user|patient|applicant|customer)?(sex[eo]?|gender|race)(code|cd)?|(ria)?gendr|g[eé]nero|sesso"
    r"|geschlecht|geslacht|kön|kjønn|płeć|cinsiyet|пол|性别|性別|성별|(is)?((fe)?male|woman)|transgender|sexuality|lgbt\w*"
    r"|sexual orientation|racial|race ?(eth|pct)\w*|rac1p|ridreth|raza|raça|ethnic\w*|ethnie|etnia|hisp(an|anic)?"
    r"|latin[oax]|non ?white|is (black|white|asian)|indigenous|aboriginal|skin colou?r|caste|民族"
    r"|relig(i\w+)?|konfession|宗教|marital\w*|(dmd)?martl|mar ?st(at|atus)?|married|marriage|divorced|widowed"
    r"|(civil|family|personal|relationship) stat(us|e)|(estado|[eé]tat|stato) civile?|familienstand"
    r"|disab(ilit\w+|led)?|handicap\w*|\w*behinderung|discapacidad"
    r"|nationalit\w+|nacionalidade?|staatsangehörigkeit|国籍|citizen\w*|immigra\w+|national origin"
    r"|foreign (worker|born)|(native|birth) ?(country|place)|country of origin|(country|place) of birth)\d*( .*)?"
    r"|black|minority|faith"
)
# The same words, in their other senses.
_HARMLESS = re.compile(
    r"(.* )?(race (time|date|distance|length|position|track|result|pace|number)|(horse|lap|car) race|golf handicap"
    r"|(account|feature|notifications?) disabled|disabled (at|by|feature))( .*)?"
)
# Any two of these among a column's few categories give it away under any name.
_PROTECTED_VALUES = (
    {"male", "female"},
    {"man", "woman"},
    {"men", "women"},
    {"boy", "girl"},
    {"mr", "mrs", "ms", "miss"},
    {"männlich", "weiblich", "homme", "femme", "hombre", "mujer", "masculino", "femenino", "feminino"},
    {"married", "single", "divorced", "widowed", "never married", "never-married", "unmarried"},
    {"christian", "catholic", "protestant", "muslim", "jewish", "hindu", "buddhist", "sikh"},
    {"caucasian", "african american", "african-american", "black or african american", "hispanic", "asian"},
)
# These say as much only together, and the letters only with little else: M is also a size, and F a grade.
_RACES, _SEXES, _OTHER_SEXES = {"white", "black"}, {"m", "f"}, {"u", "x", "o", "other", "unknown"}
_AGE = re.compile(
    r"(?!.*\b(account|building|house|property|vehicle|car|loan|machine) age\b)(.* )?(age(p|grp|group|band|cat)?"
    r"|ridageyr|alter|edad|idade|âge|dob|yob|born|birth ?(date|dt|year|day)|days birth|(date|year) of birth)( .*)?"
)
_CODE = re.compile(r"(?!.*\b(of|per|n|num|number|count|lines|total)\b)(.* )?(id|code|cd|type|zip|zipcode|postcode)")


def protected_columns(frame: pd.DataFrame) -> list[str]:
    """Those that seem to give sex, race, ethnicity, religion, marital status, disability or nationality."""

    def by_values(series: pd.Series) -> bool:
        if column_kind(series) != "category" or len(series.cat.categories) > MAX_CATEGORIES_PER_INPUT:
            return False
        keys = set(map(text_key, series.cat.categories))
        races = keys >= _RACES and bool(keys & _PROTECTED_VALUES[-1])
        return races or keys - _OTHER_SEXES == _SEXES or any(len(values & keys) > 1 for values in _PROTECTED_VALUES)

    named = set(named_like(frame, _PROTECTED)) - set(named_like(frame, _HARMLESS))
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

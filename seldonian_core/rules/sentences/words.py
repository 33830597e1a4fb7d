"""The English that the sentence box knows, and the one plain form into which sentences and names are put."""

import re
import unicodedata
from decimal import Decimal

NUMBER = r"(?<![\w.])-?\d+(?:\.\d+)?(?![\w.])"

# Where two phrases overlap, the earlier one wins.
MEASURE_PHRASES = {
    "four fifths": r"(?:four fifths?|4 / 5(?:ths?)?|80 %) (?:rule|test)|(?:disparate|adverse) impact|impact ratios?",
    "demographic parity": r"(?:demographic|statistical) parity",
    "equal opportunity": r"equal(?:ity of)? opportunit(?:y|ies)",
    "predictive equality": r"predictive equality",
    "equalized odds": r"equal(?:i[sz]ed)? odds",
    "predictive parity": r"predictive (?:rate )?parity",
    "FDR": r"false discover(?:y|ies)(?: rates?)?|fdr",
    "FOR": r"false omissions?(?: rates?)?",
    "NPV": r"negative predictive values?|npv",
    "PRECISION": r"positive predictive values?|precision|ppv",
    "FPR": r"false (?:positive|alarm|alert)s?(?: rates?)?|fprs?|fp rates?|type (?:i|1) errors?(?: rates?)?",
    "FNR": r"false negatives?(?: rates?)?|fnrs?|fn rates?|type (?:ii|2) errors?(?: rates?)?"
    r"|(?:miss(?:es|ed|ing)?|overlook(?:s|ed)?|undetected|slips? through)(?: rates?)?",
    "TPR": r"true positives?(?: rates?)?|tprs?|recall|sensitivity|(?:hit|detection) rates?"
    r"|catch(?:es)?|caught|detect(?:s|ed)?|finds?|identif(?:y|ies|ied)|recogni[sz]e[ds]?|spot(?:s|ted)?"
    r"|pick(?:s|ed)? up|found|captur(?:e|es|ed)",
    "TNR": r"true negatives?(?: rates?)?|tnrs?|specificity",
    "CONFUSION": r"(?:mis)?(?:classified|labell?ed|predicted|routed|marked|treated) as"
    r"|mistaken for|confused (?:with|for)|(?:sent|routed|assigned) to|ends? up (?:as|in)|called",
    "RMSE": r"rmse|root mean squared? errors?",
    "MSE": r"(?:mean |average )?squared? errors?|mses?",
    "VARIANCE": r"variance",
    "deviation": r"standard deviation|std(?: dev)?|sd",
    "CVAR": r"cvar|conditional value at risk|expected shortfall|worst(?= \d)",
    "QUANTILE": r"percentile|quantile|median",
    "MAE": r"(?:mean |average )?absolute (?:error|deviation)s?|maes?|(?:typical|average) miss(?:es)?|typical errors?",
    "ME": r"(?:mean|average|signed|systematic) (?:prediction )?errors?|bias|(?:un)?biased",
    "mistakes": r"(?:error|misclassification|mistake) rates?|misclassif\w+|mistakes?",
    "ACC": r"accura(?:cy|cies|te|tely)|acc|right|correct(?:ly)?",
    "mean prediction": r"(?:mean|average) (?:prediction|estimate|predicted \w+)s?",
    "ENTROPY": r"entropy",
    "RETURN": r"returns?|rewards?",
    "PR": r"(?:positive|selection) rates?|pr",
    "NR": r"negative rates?|nr",
    "errors": r"errors?",
}
_LEANS = r"too|(?:runs?|running|comes? in|leans?|skews?)(?: too)?"
_ESTIMATE = r"(?:predict|estimat|valu|pric|shoot|forecast|stat|rat)\w*"
_TRUTH = r"(?:the )?(?:actual|true|real|truth|reality)"
MISS_PHRASES = {
    "above": rf"over ?{_ESTIMATE}|(?:{_LEANS}) (?:high|optimistic|large|long)"
    rf"|(?:exceeds?|above|higher than|over) {_TRUTH}",
    "below": rf"under ?{_ESTIMATE}|(?:{_LEANS}) (?:low|pessimistic|small|short)"
    rf"|(?:short of|below|lower than|under) {_TRUTH}",
    "away from": r"(?<!worse )(?<!better )off|(?:big|large|huge|bad) miss(?:es)?"
    r"|(?:wrong|out|miss(?:es)?|errs?|deviates?)(?= by)",
}
TODAY = (
    r"today|now|current(?:ly)?|existing|baseline|status quo|at present|incumbent|already|than before"
    r"|(?:old|previous|present|logged|logging|behaviou?r) \w+"
)
# With no number beside them, these also compare with today.
CHANGE = r"worse|worsen\w*|(?:go|goes|get|gets) (?:up|down)|increase|decrease|rise|drop|fall|degrade|suffer|regress"
WRONGLY = r"wrongly|wrongful(?:ly)?|falsely|mistakenly|incorrectly|unfairly|by mistake|in error"
NEGATION = r"neither|no|not|never|none|nobody|cannot|avoid|without|prevent"

# A negation turns "over" into "at most", but leaves "at most" as it is.
UNDER = r"under|below|beneath|(?:less|fewer|lower|smaller)(?: \w+){0,3}? than|before|younger than"
OVER = r"over|above|(?:more|greater|higher|bigger|larger)(?: \w+){0,3}? than|exceed\w*|beyond|after|older than|past"
AT_MOST = r"at most|up to|max|maximum|cap(?:ped)?|limit(?:ed)?|ceiling|within|tolerance|only"
AT_LEAST = r"at least|min|minimum|floor|reach(?:es)?"
OR_LESS = r"(?:or|and) (?:less|lower|fewer|under|below|younger|smaller)|max|maximum|at most|at the most|tops"
OR_MORE = r"(?:or|and) (?:more|higher|over|above|older|greater|up)|min|minimum|at least|at minimum|plus|or better"

GAP_CUES = (
    r"gaps?|differ\w*|disparit\w+|within|apart|var(?:y|ies|iation)|equal(?:ly)?|same|similar(?:ly)?|alike|spread"
    r"|parity|give or take|close|match(?:es)?|versus|vs|minus|depend\w*|uneven|unequal|imbalance|discrepanc\w+"
)
EVERY_CUES = r"every|each|any|all|per|both|regardless|whatever|worst"
RATIO_CUES = r"ratio|divided by|as (?:often|likely|high|much|frequently) as|times"
EVERYONE_CUES = r"everyone|everybody|overall|whole"
PEOPLE = (
    r"aged?|ages|people|persons?|anyone|those|applicants?|patients?|students?|customers?|adults?|users?|candidates?"
    r"|women|men|borrowers?|defendants?|drivers?|employees?|workers?|clients?"
)
QUANTITIES = r"amount|size|value|total|sum|cost|price|count|length|weight"

VALUE_SYNONYMS = (
    ("f", "female", "woman", "women", "girl", "lady", "ladies", "w"),
    ("m", "male", "man", "men", "boy"),
    ("black", "african american"),
    ("white", "caucasian"),
    ("hispanic", "latino", "latina", "latinx"),
    ("child", "children", "kid", "minor"),
    ("senior", "elderly", "older"),
    ("flat", "apartment"),
    ("urban", "city"),
    ("rural", "countryside"),
)
COLUMN_SYNONYMS = (
    ("sex", "gender"),
    ("race", "ethnicity", "ethnic group", "racial group", "ethnic", "racial"),
    ("age", "aged"),
    ("income", "salary", "earnings", "earning"),
    ("region", "area"),
)
# Words for a decision. Each list also holds the class labels that stand for that decision.
YES_WORDS = (
    r"approv\w+|accept(?:s|ed|ing|ance)?|grant\w*|hire[ds]?|hiring|admit\w*|admissions?|(?:gets?|let) in"
    r"|shortlist\w*|pass(?:es|ed)?"
    r"|interview\w*|offers?|offered|invite[ds]?|promote[ds]?|release[ds]?|lend|says? yes"
    r"|low risk"
)
NO_WORDS = (
    r"den(?:y|ies|ied|ials?)|reject\w*|refus\w+|declin\w+|turn(?:ed|s|ing)? (?:down|away)|fail(?:s|ed)?"
    r"|screen(?:ed|s)? out|detain\w*|says? no|high risk"
)
POSITIVE_WORDS = r"flag\w*|select\w*|chosen|pick(?:s|ed)?|positives?|alerts?|refer(?:s|red|rals?)?"
NEGATIVE_WORDS = r"negatives?|all clear|cleared"
# Words for what a person really is, whatever the decision.
DESERVING = (
    r"qualified|deserving|creditworthy|eligible|suitable|good|repa(?:y|ys|id)|succeeds?|innocent|legitimate"
    r"|honest|genuine|reliable"
)
UNDESERVING = r"unqualified|undeserving|ineligible|unsuitable|bad|guilty|dishonest|unreliable"
UNAFFECTED = r"healthy|benign|harmless"
AFFECTED = r"sick|ill|diseased|infected"
PREDICTING = r"predict\w*|says?|said|label\w*|calls?|marks?|marked"
# Where a "yes" to the target is bad news for the person, approving them is predicting "no".
BAD_NEWS = r"default|recid|reoffen|arrest|fraud|delinquen|charge.?off|drop.?out|bankrupt"
FILLER = (
    r"should|shall|can|could|will|would|has|have|had|do|does|are|was|been|being|we|our|us|they|their|them|its|this|that"
    r"|these|who|whose|which|with|from|when|where|if|so|but|there|what|about|among|across|between|keep|stays?|remains?"
    r"|wants?|needs?|makes?|sure|ensure|please|gets?|go|goes|let|hold|rates?|cases?|groups?|types?|predictions?|chance"
    r"|share|often|expected|total|decisions?|estimates?|episodes?|steps?|ever|happens?|lower|higher|better|compared"
    r"|lowest|highest|actual|policy|ones?|percentage|many|well|rule|follow|others|rest"
)
# Too common in sentences to be taken for a column or a value of the same spelling.
COMMON_WORDS = (
    r"a|i|an|the|no|not|yes|true|false|and|or|of|in|on|at|to|by|for|is|be|it|as|all|any|other|none|time|rate|more|less"
    r"|than|may|must|over|under|within|high|low|same|mean|average|points?|score|value|count|amount|each|most"
    r"|least|up|out|off|group|model"
)

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_COUNTS = {word: count for count, word in enumerate([*_SMALL.split(), "seventeen", "eighteen", "nineteen"])}
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_COUNTS |= {word: 10 * count for count, word in enumerate(_TENS, 2)}
_PARTS = {"half": 2, "third": 3, "quarter": 4, "fifth": 5, "tenth": 10}
_SCALES = {"hundred": 100, "k": 1_000, "thousand": 1_000, "million": 1_000_000}
_SPELLINGS = (
    (r"can't|won't|n't\b", " not"),
    (r"'s\b", ""),
    (r"\bone another\b", "each other"),
    # "One" as a pronoun is not a number.
    (r"\b(no|any|every|each|the|current|old|new|real|true|actual|existing|previous) one\b(?! in\b)", r"\1"),
    (r"\b(?:from )?one (\w+(?: \w+)?) (?:to|and|than) (?:another|the next|the other)\b", r"across \1"),
    (r"<=|≤", " at most "),
    (r">=|≥", " at least "),
    (r"<", " under "),
    (r">", " over "),
    (r"(?<=\d),(?=\d{3}\b)", ""),
    (r"(?<=\d),(?=\d)", "."),
    (r"(?<![\w.])\.(?=\d)", "0."),
    (r"(?<=\d)(?:th|st|nd|rd)(?= percentile| quantile)|\bper ?cent\b", "%"),
    (r"(?<=\d)\+", " plus "),
    (r"(?<=[\d%])-(?=\d)", " to "),
    (r"(?<=\d)(k|pp)\b|([%/])", r" \1\2 "),
    (r"_|(?<=\w)-|-(?!\d)|\.(?!\d)|[^\w%/.-]", " "),
    (r"\s+", " "),
    (r"\b(?:percentage |% )?(?:points?|pts?)\b|\bpp\b", "points"),
)


def _percent(part: str, whole: str | int) -> str:
    return f"{100 * float(part) / float(whole):.4f} %"


def plain(text: str) -> str:
    """Lower case, with single spaces, no punctuation, and numbers in digits."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'").replace("−", "-")
    if text.isalpha() and text not in _COUNTS:
        return text
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    text = re.sub(r"\bfour fifths? (?=rule|test)", "80 % ", text)
    text = re.sub(rf"\b(?:{'|'.join(_COUNTS)})\b", lambda found: str(_COUNTS[found[0]]), text)
    text = re.sub(r"(?<![\d.])([2-9])0 ([1-9])(?![\d.])", r"\1\2", text)
    text = re.sub(r"\bhalf an? (?=\S)", "0.5 ", text)
    text = re.sub(r"\ba (?:(?:full|whole|single) )?(?=points\b|%)", "1 ", text)
    text = re.sub(
        rf"({NUMBER}|\ba) ({'|'.join(_SCALES)})\b",
        lambda found: f"{Decimal(found[1].replace('a', '1')) * _SCALES[found[2]]:f}",
        text,
    )
    text = re.sub(
        rf"\b(?:(\d|a) ({'|'.join(_PARTS)})s?|half)\b",
        lambda found: _percent((found[1] or "a").replace("a", "1"), _PARTS[found[2] or "half"]),
        text,
    )
    fraction = r"(?<![\w.])(\d{1,3}) (?:\w+ )??(?:in|out of|of(?= every)|/)(?: every)? ([1-9]\d{0,6})(?![\w.])"
    return re.sub(fraction, lambda found: _percent(found[1], found[2]), text).strip()

"""What a column of text stands for: levels, identifiers, or amounts and dates in disguise."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import NDArray

from bosket._data._values import caseless
from bosket._warn import warn

_DIGITS = re.compile(r"[0-9]+")

_SIGN = r"[-+\u2212\u2013]"
_CURRENCY = (
    r"(?:[A-Z]{0,2}[$£¤¥¢\u20a0-\u20c0]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|NZD|BRL|MXN|ZAR|PLN"
    r"|SEK|NOK|DKK|CZK|AED|SAR|SGD|HKD|KRW|RUB|TRY|HUF|THB|IDR|NGN|KES|ILS|ARS|CLP|COP|EGP|RON"
    r"|(?:Rs|Rp|[Kk]r|Fr)\.?)"
)
_GROUPED = r"\d{1,3}(?:[,.'\u2019\s]\d{2,3})*[,.'\u2019\s]\d{3}"
_NUMERAL = rf"(?:(?:{_GROUPED}|\d+)(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
# "12 m", "12kg" and "1.5L" are amounts, but "12A" and "12th" are codes.
_UNIT = (
    r"(?:\s?(?:[%\u2030]|°[CF]?)|\s[^\W\d][\w/.]{0,6}|(?!st|nd|rd|th)[a-z][a-z/]{1,4}[23²³]?"
    r"|[kKMmg]|(?<=[.,]\d)[^\W\d]|(?<=[.,]\d\d)[^\W\d])"
)
_AMOUNT = re.compile(
    rf"\(?[<>~]?{_SIGN}?\s?(?:{_CURRENCY}\s*)?[-+\u2212(]?{_NUMERAL}"
    rf"(?:\s?{_CURRENCY}|{_UNIT})?[-)]?"
)
# Any other short ending is a unit if many values share it, as in "12h" and "34 years old".
# "12A" and "12 High Street" have none.
_ENDING = r"(?!st|nd|rd|th|[A-Z]$|.*[A-Z][a-z]{2})[^\d@;|\t]{1,12}"
_WITH_ENDING = re.compile(rf"(?:{_CURRENCY}\s?)?{_NUMERAL}(?P<ending>{_ENDING})")
_RANGE = re.compile(r"\d+\s?(?:[-\u2013]|to)\s?\d+\D*")
# Versions and section numbers look like these too.
_PLAIN_DECIMAL = re.compile(rf"{_SIGN}?\d+(?:\.\d+)?")

_WORD = r"[^\W\d]{3,}\.?"
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th|\.)?", r"(?:19|20)\d\d"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_ZONE = r"(?:\s?[-+A-Z][\w:+/-]*)?(?:\s[A-Z]{3,4})?"
_CLOCK = rf"[0-2]?\d:[0-5]\d(?::[0-5]\d(?:[.,]\d+)?)?(?:\s?[ap]\.?m\.?)?{_ZONE}"
_DATE = re.compile(
    rf"""(?:{_WORD},?\s)?(?:
        \d{{4}}(?P<first>[-/.])\s?[01]?\d(?P=first)\s?[0-3]?\d\.?
      | [0-3]?\d(?P<second>[-/])[0-3]?\d(?P=second)(?:\d\d){{1,2}}
      | [0-3]?\d\.\s?[01]?\d\.\s?\d{{4}} | [0-3]\d\.[01]\d\.\d\d
      | {_YEAR}[-/](?:0\d|1[0-2]) | [01]?\d[-/]{_YEAR}
      | {_YEAR}[01]\d[0-3]\dT\d{{4,6}}Z?
      | {_YEAR}年\d\d?月\d\d?日
      | {_DAY}[-/\s]?(?:de\s)?{_WORD},?[-/\s]?(?:de\s)?{_YEAR}
      | {_DAY}[-/\s]?{_MONTH}(?:[-/\s]?\d\d)?
      | {_MONTH}[-/\s](?:{_DAY},?[-/\s](?:{_CLOCK}\s)?)?(?:\d\d){{1,2}}
      | {_YEAR}[-/\s]{_MONTH}(?:[-/\s]\d\d?)?
    )(?:(?:[T:]|,?\s+(?:at\s)?){_CLOCK})?
    | (?:\d+\sdays?,?\s)?{_CLOCK} | \d+:[0-5]\d:[0-5]\d""",
    re.VERBOSE | re.IGNORECASE,
)

# "B", "12A" and "5 7" show that the numerals beside them are codes, and "?" that they are not.
_CODE = re.compile(r"(?:(?:\d+[A-Za-z]?|[A-Z]\d*)(?:\s|$))+")
_NO_VALUE = re.compile(r"\W+|#.*|n[./]?[ad]\.?|nan|null|none|nil|missing|unknown", re.IGNORECASE)

# How many distinct values it takes to tell: fewer where the spelling leaves no doubt.
_CLEAR, _DOUBTFUL, _JUDGED = 3, 10, 200
LEAST_IDENTIFIED_ROWS = 50


def refuse_disguised_numbers(
    levels: Sequence[str], counts: NDArray[Any], name: object, *, spaced: str | None
) -> None:
    """Raise if the text spells dates or amounts, which as levels would lose their order.

    `spaced` is a cell whose white space may have kept a reader from seeing numbers.
    """
    sample = levels[:: len(levels) // _JUDGED + 1]
    sample = [text for text in sample if len(text) < 50 and not _NO_VALUE.fullmatch(text)]
    dates, amounts = ([*filter(pattern.fullmatch, sample)] for pattern in (_DATE, _AMOUNT))
    enough = max(_CLEAR, 0.8 * len(sample))
    if len(dates) >= enough:
        raise _disguised(name, "dates or times", dates[0], "pandas.to_datetime")
    if len(amounts) < enough:
        matches = [*filter(None, map(_WITH_ENDING.fullmatch, sample))]
        if len(matches) >= max(enough, _DOUBTFUL) and len({m["ending"] for m in matches}) <= 2:
            raise _disguised(name, "numbers", matches[0][0], "pandas.to_numeric")
        return
    if _are_labels(sample, amounts):
        return
    others = [text for text in levels if not _DIGITS.fullmatch(text)]
    gap = next(filter(_NO_VALUE.fullmatch, others), spaced)
    if all(map(_DIGITS.fullmatch, amounts)):
        if len(amounts) >= _DOUBTFUL and len(levels) > counts.sum() / 2:
            raise _disguised(name, "numbers", [*others, *amounts][0], "pandas.to_numeric")
        strays = [text for text in others if not _CODE.fullmatch(text)]
        is_padded = any(len(text) > 1 and text[0] == "0" for text in amounts)
        if len(strays) < len(others) or is_padded or not (strays or gap):
            return
    strays = [text for text in others[:_JUDGED] if not _AMOUNT.fullmatch(text)]
    marked = [text for text in amounts if not _PLAIN_DECIMAL.fullmatch(text)]
    if gap or marked or len(amounts) >= _DOUBTFUL:
        example = gap or [*strays, *marked, *others][0]
        raise _disguised(name, "numbers", example, "pandas.to_numeric")


def _are_labels(sample: list[str], amounts: list[str]) -> bool:
    """Numbered words such as "1 Low" and "2 High", or bands such as "12 yrs" and "13-15 yrs"."""
    words = {found[0] for text in amounts if (found := re.search(r"[^\W\d]{3,}$", text))}
    is_banded = len(amounts) < _DOUBTFUL and any(map(_RANGE.fullmatch, sample))
    return is_banded or len(words) == len(amounts)


def _disguised(name: object, what: str, example: str, converter: str) -> ValueError:
    return ValueError(
        f"Column {name!r} seems to hold {what}, but as text, such as {example!r}. Convert it, as "
        f"with {converter}. If these are categories, give it a categorical type or list it in "
        "categorical_features."
    )


def are_identifiers(counts: NDArray[Any], answered: float, rows: float) -> bool:
    """Whether levels of these frequencies have nearly a value for each row that has any.

    It is the table that must be long enough to tell: few respondents write in an answer.
    """
    return bool(rows >= LEAST_IDENTIFIED_ROWS and (counts > 0).sum() >= 0.9 * answered > 0)


def warn_of_case(levels: Iterable[Any], owner: str) -> None:
    spellings = defaultdict(list)
    for level in levels:
        if isinstance(level, str):
            spellings[caseless(level)].append(level)
    if groups := [" and ".join(map(repr, each)) for each in spellings.values() if len(each) > 1]:
        more = f", and {len(groups) - 3} more" if len(groups) > 3 else ""
        warn(
            f"{owner} has values that differ only by case or width, and that count as different: "
            f"{'; '.join(groups[:3])}{more}. If they mean the same, spell them alike."
        )

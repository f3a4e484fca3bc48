"""Single values: which are missing, which are one level, and times as numbers."""

import datetime as dt
import unicodedata
from collections.abc import Sequence
from decimal import ROUND_CEILING, Context, Decimal
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

# What a numeric column can hold. Times count microseconds, from 1970 unless they are durations.
UNITS = ("number", "date", "time", "datetime", "datetime with time zone", "duration")

_MICROSECOND = dt.timedelta(microseconds=1)
_EPOCH = dt.datetime(1970, 1, 1)


def is_missing(value: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def type_of(value: Any) -> str:
    """The name of a plain value's type: "text", "boolean", or one of the units."""
    if isinstance(value, str | bytes):
        return "text"
    if isinstance(value, bool | np.bool_):
        return "boolean"
    if isinstance(value, Real | Decimal):
        return "number"
    if isinstance(value, dt.datetime):
        return "datetime with time zone" if value.tzinfo else "datetime"
    if isinstance(value, dt.date):
        return "date"
    return "duration" if isinstance(value, dt.timedelta) else type(value).__name__


def comparable(type_name: str) -> str:
    """The same name for all types whose values can equal each other."""
    return {"boolean": "number", "date": "datetime"}.get(type_name, type_name)


def plain(value: Any) -> Any:
    """The value in one of Python's own types. Intervals and the like go by their text."""
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    value = getattr(value, "start_time", value)  # of a period
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, dt.datetime | dt.timedelta | Decimal):
        return in_unit(as_number(value), type_of(value))
    if isinstance(value, str | bytes | int | float | dt.date | dt.time):
        return value
    if isinstance(value, complex) or repr(value) == object.__repr__(value):
        raise TypeError(f"it holds {type(value).__name__}")
    return str(value)


def as_number(value: Any) -> float:
    """A number as it is, and a time in microseconds."""
    if isinstance(value, dt.time):
        value = dt.datetime.combine(_EPOCH, value, None)
    if isinstance(value, dt.datetime):
        value = value - (_EPOCH.replace(tzinfo=dt.UTC) if value.tzinfo else _EPOCH)
    elif isinstance(value, dt.date):
        value = value - _EPOCH.date()
    return float(value // _MICROSECOND if isinstance(value, dt.timedelta) else value)


def in_unit(number: float, unit: str) -> Any:
    """The value that a number stands for. A time is rounded down."""
    if unit == "number":
        return int(number) if float(number).is_integer() and abs(number) < 2**53 else float(number)
    elapsed = int(np.floor(number)) * _MICROSECOND
    if unit == "duration":
        return elapsed
    moment = _EPOCH + min(elapsed, dt.datetime.max - _EPOCH)  # which float64 rounds up
    if unit == "date":
        return moment.date()
    if unit == "time":
        return moment.time()
    return moment if unit == "datetime" else moment.replace(tzinfo=dt.UTC)


def canonical(value: Any) -> Any:
    """The one form of all spellings of a plain value; None for blank text.

    Text loses its outer spaces and takes Unicode's composed form, and bytes are UTF-8 text. A
    fraction that has passed through float32 becomes the short decimal that it was.
    """
    if isinstance(value, bytes):
        value = value.decode(errors="surrogateescape")
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip() or None
    if isinstance(value, float) and len(repr(value)) > 15 and 1e-30 < abs(value) < 2**24:
        return float(str(np.float32(value))) if float(np.float32(value)) == value else value
    return value


def canonical_text(value: Any) -> Any:
    """`canonical` for text. Any other value stays as it is."""
    return canonical(value) if isinstance(value, str | bytes) else value


def usual_cases(text: str) -> list[str]:
    return [text, text.lower(), text.upper(), text.title(), text.capitalize()]


def usual_spellings(text: str) -> list[str]:
    """For an export that can only look text up: its usual cases, in both normal forms."""
    cases = usual_cases(text)
    return [unicodedata.normalize(form, case.strip()) for case in cases for form in ("NFC", "NFD")]


def caseless(text: str) -> str:
    """Unicode's key for compatibility caseless matching, which also folds full-width letters."""
    return unicodedata.normalize("NFKC", text).casefold()


class LevelIndex:
    """Finds the level that a value means: by its exact spelling, its canonical one, or its case."""

    def __init__(self, levels: Sequence[Any]) -> None:
        self.exact = {level: code for code, level in enumerate(levels)}

    def find(self, value: Any) -> int:
        """The code of the level, or -1 for an unseen value."""
        if (code := self.exact.get(value)) is not None:
            return code
        key = canonical(value)
        code = self._canonical.get(key, -1)
        return self._caseless.get(caseless(key), -1) if code < 0 and isinstance(key, str) else code

    @cached_property
    def types(self) -> set[str]:
        return set(map(type_of, self.exact))

    @cached_property
    def has_numerals_among_codes(self) -> bool:
        """As "13" beside "B". A file with the former alone is read as numbers."""
        numerals = [each for each in self.exact if isinstance(each, str) and each.isdecimal()]
        is_mixed = self.types == {"text"} and 0 < len(numerals) < len(self.exact)
        return is_mixed and all(each == str(int(each)) for each in numerals)

    @cached_property
    def _canonical(self) -> dict[Any, int]:
        # Classes keep the user's spelling, and so do the levels of models of format 1.
        spelt = {canonical(level): code for level, code in reversed(self.exact.items())}
        return spelt | self.exact

    @cached_property
    def _caseless(self) -> dict[str, int]:
        codes: dict[str, int] = {}
        for level, code in self._canonical.items():
            if isinstance(level, str) and codes.setdefault(caseless(level), code) != code:
                codes[caseless(level)] = -1
        return codes


def short_cut(low: float, high: float) -> float:
    """A limit of few digits that has `low` at or below it and `high` above, in float32 too."""
    if low.is_integer() or not 1e-30 < abs(low) < 1e30:
        return low
    for digits in range(6, 10):
        cut = float(Context(digits, ROUND_CEILING).create_decimal(repr(low)))
        if np.float32(cut) < np.float32(min(high, 1e38)):
            return cut
    return low

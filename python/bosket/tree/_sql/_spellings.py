"""Text matched to levels as `LevelIndex` matches it: exactly, then trimmed, then by case."""

import string
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

from bosket._data import LevelIndex, canonical, usual_cases
from bosket.tree._sql._dialects import PORTABLE, Dialect
from bosket.tree._sql._syntax import NEVER, among, any_of

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


class Spellings:
    """Each level is sought under the loosest of the three keys that no other level shares."""

    def __init__(self, name: str, levels: list[Any], index: LevelIndex, dialect: Dialect) -> None:
        self.dialect = dialect
        self.column = dialect.string.format(name)
        self.tidy: dict[int, str] = {}
        # Levels of a model of format 1 whose canonical spelling is blank, or is another level's.
        self.raw: dict[int, str] = {}
        for code, level in enumerate(levels):
            if (tidy := canonical(level)) is not None and index.find(tidy) == code:
                self.tidy[code] = tidy
            elif isinstance(level, str):
                self.raw[code] = level
        self.folds = Counter(level.casefold() for level in self.tidy.values())
        # LOWER differs from casefold in these: it makes "İ" an "i", and leaves "ß".
        met = {"İ": "i", "ß": "ss"} if dialect is not PORTABLE else {}
        self.unfolded = [odd for odd in met if any(met[odd] in fold for fold in self.folds)]
        self.trimmed = dialect.trim(self.column)
        self.folded = self._folded(self.trimmed)

    def among(self, codes: Iterable[int]) -> str:
        chosen, dialect = set(codes), self.dialect
        exact: list[str] = []
        caseless: list[str] = []
        for level in (self.tidy[code] for code in sorted(chosen) if code in self.tidy):
            if self.folds[level.casefold()] > 1:
                exact += map(dialect.literal, _in_both_forms([level]))
            else:
                caseless += self._caseless(level)
        test = any_of(
            [
                among(dialect.binary.format(self.folded), caseless),
                among(self._exactly(self.trimmed), exact),
            ]
        )
        if (taken := self._raw(self.raw.keys() - chosen)) != NEVER:
            test = f"{test} AND NOT ({taken})"
        return any_of([self._raw(self.raw.keys() & chosen), test])

    def _exactly(self, text: str) -> str:
        return self.dialect.binary.format(self.dialect.cased.format(text))

    def _raw(self, codes: set[int]) -> str:
        """A dot follows each space, since some databases ignore spaces at the end."""
        levels = (self.dialect.literal(self.raw[code].replace(" ", " .")) for code in sorted(codes))
        return among(self._exactly(f"REPLACE({self.column}, ' ', ' .')"), levels)

    def _folded(self, text: str) -> str:
        for odd in self.unfolded:
            text = f"REPLACE({text}, {self.dialect.text(odd)}, {self.dialect.text(odd.casefold())})"
        return self.dialect.lowered.format(text)

    def _caseless(self, level: str) -> list[str]:
        """Beyond ASCII, LOWER depends on the database and its locale. So it is applied to the
        level too, in the usual cases, of which a database that knows only ASCII needs each."""
        if level.isascii():
            self.dialect.literal(level)  # so that an error shows the user's own spelling
            return [self.dialect.literal(level.lower())]
        cases = usual_cases(level)
        spellings = _in_both_forms(case for case in cases if case.casefold() == level.casefold())
        distinct = {spelling.translate(_ASCII_LOWER): spelling for spelling in spellings[::-1]}
        return [self._folded(self.dialect.literal(each)) for each in reversed(distinct.values())]


def _in_both_forms(texts: Iterable[str]) -> list[str]:
    return [form for text in texts for form in (text, unicodedata.normalize("NFD", text))]

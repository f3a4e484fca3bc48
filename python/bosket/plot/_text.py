"""Text laid out by its measured size, in inches."""

import bisect
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import groupby

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, findfont, get_font

# Hinting widens small text on a screen.
_HINTING = 1.06
_WORD = re.compile(r"[^ _]*[ _]?")


@lru_cache(4096)
def _advance(character: str, font_file: str) -> float:
    """In ems. A character that the font lacks may come from another, and is taken to be square."""
    font = get_font(font_file)
    if not font.get_char_index(ord(character)):
        return 1.2
    font.set_size(72, 72)
    return float(font.load_char(ord(character)).linearHoriAdvance) / 65536 / 72


def _ruler(size: float | None) -> Callable[[str], float]:
    font_file = findfont(FontProperties())
    em = _HINTING * (size or rcParams["font.size"]) / 72
    return lambda line: em * sum(_advance(character, font_file) for character in line)


def width(text: str, size: float | None = None) -> float:
    """Of its longest line. The size is in points, and None is matplotlib's default."""
    return max(map(_ruler(size), text.split("\n")))


def fitted(
    texts: Iterable[object], room: float, size: float | None = None, lines: int = 1
) -> list[str]:
    """Each text on at most so many lines of that width. Those that differed still differ."""
    measure, given = _ruler(size), [*map(str, texts)]

    def fits(text: str) -> bool:
        return len(text) <= 400 * lines and len(_wrapped(text, room, measure)) <= lines

    flat = {text: re.sub(r"\s", " ", text) for text in given}
    long = {text: line for text, line in flat.items() if not fits(line)}
    telling = flat | dict(zip(long, _without_boilerplate([*long.values()], fits), strict=True))
    short = {text: _elided(line, 0, fits) for text, line in telling.items()}
    uses = Counter(short.values())
    for clash in (label for label, count in uses.items() if count > 1):
        alike = [text for text in flat if short[text] == clash]
        for text in alike:  # go on from the word in which it parts from the one most like it
            common = max(_shared_start(text, other) for other in alike if other != text)
            word = max(text.rfind(" ", 0, common), text.rfind("_", 0, common)) + 1
            short[text] = _elided(flat[text], max(word, common - 8), fits)
    uses, seen = Counter(short.values()), Counter[str]()
    for text, label in short.items():
        if uses[label] > 1:
            seen[label] += 1
            short[text] = _elided(f"{flat[text]} [{seen[label]}]", 0, fits)
    return ["\n".join(_wrapped(short[text], room, measure)) for text in given]


def _without_boilerplate(texts: list[str], fits: Callable[[str], bool]) -> Iterator[str]:
    """Phrases that most of the texts share give way, the longest first, until each fits."""
    words = [[*filter(None, _WORD.findall(text))] for text in texts]
    phrases = [[*zip(own, own[1:], own[2:], strict=False)] for own in words]
    uses = Counter(phrase for own in phrases for phrase in set(own))
    for own, triples in zip(words, phrases, strict=True):
        shared = [at for at, each in enumerate(triples) if uses[each] > max(1, len(texts) / 2)]
        # The first word names the thing, and the last two may be "or missing".
        last = len(own) - 2 * (own[-1:] == ["missing"])
        common = {at + step for at in shared for step in range(3)} & set(range(1, last))
        runs = [[*run] for key, run in groupby(range(len(own)), common.__contains__) if key]
        for run in sorted(runs, key=len, reverse=True):
            if not fits("".join(own)):
                own[run[0] : run[-1] + 1] = ["… ", *[""] * (len(run) - 1)]
        yield "".join(own).rstrip()


def _shared_start(text: str, other: str) -> int:
    differences = (at for at, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    return next(differences, min(len(text), len(other)))


def _elided(text: str, start: int, fits: Callable[[str], bool]) -> str:
    """Without the middle, since the end may say what matters, such as "or missing"."""
    if fits(text):
        return text
    head, rest = (f"{text[:6]}…", text[start:]) if start > 7 else ("", text)
    if fits(head + rest):
        return head + rest

    def cut(kept: int) -> str:
        return f"{head}{rest[: kept - kept // 3]}…{rest[len(rest) - kept // 3 :]}"

    return cut(max(bisect.bisect(range(len(rest)), False, key=lambda n: not fits(cut(n))) - 1, 1))


def _wrapped(text: str, room: float, measure: Callable[[str], float]) -> list[str]:
    lines = [""]
    for word in filter(None, _WORD.findall(text)):
        for piece in [word] if measure(word.rstrip()) <= room else word:
            if lines[-1] and measure(lines[-1] + piece.rstrip()) > room:
                lines.append("")
            lines[-1] += piece
    return [line.rstrip() for line in lines[:-1]] + lines[-1:]

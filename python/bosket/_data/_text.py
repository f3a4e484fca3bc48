"""Text that stands for amounts or dates, which as levels would lose their order in silence."""

import re
from typing import Any

_CODE = re.compile(r"[0-9]+")
_AMOUNT = re.compile(
    r"[-+(]?[$£¥€]? ?[-+]?[.,]?\d[\d.,' ]*([eE][-+]?\d+)?\)?( ?[%$£¥€]| [^\W\d]{1,4})?"
)
_DATE = re.compile(r"(\d{4}([-/])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})([ T]\d\d?:\d\d.*)?")

# So few values do no harm as levels, and so many are enough to judge by.
_FEWEST, _JUDGED = 10, 200


def refuse_amounts_as_text(levels: list[Any], name: object) -> None:
    """Raise if four in five of a column's distinct strings are dates, or numbers and not codes."""
    texts = [each for each in levels[:: len(levels) // _JUDGED + 1] if isinstance(each, str)]
    for pattern, what, convert in [
        (_DATE, "dates", "to_datetime"),
        (_AMOUNT, "numbers", "to_numeric"),
    ]:
        alike = [text for text in texts if pattern.fullmatch(text.strip())]
        if len(alike) < max(_FEWEST, 0.8 * len(texts)):
            continue
        written = [str(each) for each in levels if not _CODE.fullmatch(str(each))]
        if written:
            odd = next(
                (text for text in written if not pattern.fullmatch(text.strip())), written[0]
            )
            raise ValueError(
                f"Column {name!r} seems to hold {what}, but as text, such as {odd!r}. Convert it, "
                f"as with pandas.{convert}. If these are categories, give it a categorical type or "
                "list it in categorical_features."
            )

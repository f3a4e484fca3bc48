"""Ways to quote a user's text, each of which means the same under every server mode."""

import re
from collections.abc import Callable, Mapping
from typing import TypeAlias

Quoting: TypeAlias = Callable[[str], str]

# Functions without brackets.
NILADIC = re.compile(r"(current|session|system|utc)_\w+|localtime(stamp)?|user", re.IGNORECASE)
# Bare, these are values in some database, or are reserved even by SQLite.
_KEYWORDS = re.compile(
    rf"{NILADIC.pattern}|sysdate|rownum|true|false|null|nan"
    r"|inf|infinity|add|all|alter|and|as|autoincrement|between|case|cast|check|collate|commit"
    r"|constraint|create|default|deferrable|delete|distinct|drop|else|escape|except|exists|foreign"
    r"|from|group|having|in|index|insert|intersect|into|is|isnull|join|limit|not|nothing|notnull|on"
    r"|or|order|primary|raise|references|returning|select|set|table|then|to|transaction|union"
    r"|unique|update|using|values|when|where|with",
    re.IGNORECASE,
)


def enclosing(marks: str, escapes: Mapping[str, str] | None = None) -> Quoting:
    """Between an opening and a closing mark. Without `escapes`, the closing one is doubled."""
    table = str.maketrans(dict(escapes or {marks[-1]: 2 * marks[-1]}))
    return lambda text: marks[0] + text.translate(table) + marks[-1]


def backslashed(mark: str, more: Mapping[str, str] | None = None) -> Quoting:
    escapes = {"\\": r"\\", "\n": r"\n", "\r": r"\r", mark: "\\" + mark}
    return enclosing(mark, {**escapes, **(more or {})})


standard_text = enclosing("'")
standard_name = enclosing('"')
backticks = enclosing("`")


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and "\\" not in text and "${" not in text


def postgres_text(text: str) -> str:
    """An E string does not depend on standard_conforming_strings."""
    return "E" + standard_text(text.replace("\\", r"\\")) if "\\" in text else standard_text(text)


def mysql_text(text: str) -> str:
    """Hexadecimal depends neither on NO_BACKSLASH_ESCAPES nor on the connection's character set."""
    return standard_text(text) if _is_plain(text) else f"_utf8mb4 X'{text.encode().hex()}'"


def tsql_text(text: str) -> str:
    """A backslash before a line break would continue the line, so the literal ends there."""
    return " + ".join("N" + standard_text(part) for part in re.split(r"(?<=\\)(?=[\r\n])", text))


def spark_name(name: str) -> str:
    if "${" in name:
        raise ValueError(f"Spark would substitute a variable in the name {name!r}. Rename it.")
    return backticks(name)


def portable_text(text: str) -> str:
    if not _is_plain(text):
        raise _needs_dialect(text)
    # Spark and BigQuery do not read '' as an apostrophe, and reject this type.
    return f"CAST({standard_text(text)} AS TEXT)" if "'" in text else standard_text(text)


def portable_name(name: str) -> str:
    """Never in double quotes, which are text to MySQL, Spark and BigQuery, and to SQLite if the
    column is absent. Backticks are a name or a syntax error."""
    if not _is_plain(name) or "`" in name:
        raise _needs_dialect(name)
    return name if name.isidentifier() and not _KEYWORDS.fullmatch(name) else backticks(name)


def _needs_dialect(text: str) -> ValueError:
    return ValueError(
        f"Databases differ in how they read {text!r}. Name yours, as in to_sql(dialect='postgres')."
    )

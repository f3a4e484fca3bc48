"""All that differs between databases. In a template, {0} stands for a column or an expression."""

import datetime as dt
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, Literal, NamedTuple, TypeAlias

from bosket._data import as_number, in_unit
from bosket._parameters import NONE, one_of
from bosket.tree._sql import _quoting as quoting

_ZONED = "datetime with time zone"

# What str.strip() removes, as code points and as a regular expression.
_SPACES = [code for code in range(0x3001) if chr(code).isspace()]
_EDGES = r"^[\t-\r\x1c-\x1f\x85\p{Z}]+|[\t-\r\x1c-\x1f\x85\p{Z}]+$"
_ESCAPED_SPACES = "".join(rf"\u{code:04x}" for code in _SPACES)


class Clock(NamedTuple):
    """How to compare one type of time. The literal takes {text}, {short} or {microseconds}."""

    literal: str
    value: str = "{0}"


@dataclass(frozen=True)
class Dialect:
    name: quoting.Quoting
    text: quoting.Quoting
    number: str  # as float64
    trimmed: str  # without outer white space; {edges} is a pattern for that
    clocks: Mapping[str, Clock]  # by unit, for the types that the database has
    string: str = "{0}"  # an enumeration, or any character set, as Unicode text
    lowered: str = "LOWER({0})"
    binary: str = "{0}"  # under a collation that tells accents apart
    cased: str = "{0}"  # and case too, where `binary` does not
    truth: str = ""  # a boolean or a fraction as a number, where `number` does not take both
    is_float32: str = ""  # whether the column is of that type, where there is one
    booleans: tuple[str, str] = "FALSE", "TRUE"
    correlates: bool = True  # a derived table may refer to the outer query's row

    def identifier(self, name: str) -> str:
        return self.name(_writable(name))

    def literal(self, value: Any) -> str:
        if isinstance(value, bool):
            return self.booleans[value]
        if isinstance(value, int | Decimal):
            return str(value)
        if isinstance(value, float):
            return double(value)
        if isinstance(value, dt.timedelta) and "duration" in self.clocks:
            return self.time(int(as_number(value)), "duration")
        if isinstance(value, bytes):
            raise ValueError(f"to_sql cannot write the bytes {value!r}. Fit on strings instead.")
        return self.text(_writable(str(value)))

    def time(self, microseconds: int, unit: str) -> str:
        if unit == "duration":
            seconds, fraction = divmod(abs(microseconds), 10**6)
            text = f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:06}"
            text = "-" * (microseconds < 0) + text
        else:
            moment = in_unit(microseconds, "time" if unit == "time" else "datetime")
            text = moment.isoformat(timespec="microseconds").replace("T", " ")
        # As text, this sorts before every other spelling of the same time.
        short = text.removesuffix(".000000").removesuffix(" 00:00:00")
        return self.clocks[unit].literal.format(text=text, short=short, microseconds=microseconds)

    def trim(self, text: str) -> str:
        edges = self.text(_EDGES) if "{edges}" in self.trimmed else ""
        return self.trimmed.format(text, edges=edges)


def double(value: float) -> str:
    """With an exponent, or it would be read as a decimal. A short form that lies nearly halfway to
    the next float is spelled out, since SQLite rounds twice."""
    text = repr(value)
    if abs(Fraction(text) - Fraction(value)) > Fraction(math.ulp(value)) * 2 / 5:
        return f"{value:.18e}"
    return text if "e" in text else f"{text}e0"


def _writable(text: str) -> str:
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise ValueError(f"SQL cannot hold {text!r}, which has a NUL character or is not Unicode.")
    return text


def _truth_by_text(text: str, number: str) -> str:
    spelt = f"CAST({{0}} AS {text})"
    return f"CASE {spelt} WHEN 'true' THEN 1 WHEN 'false' THEN 0 ELSE CAST({spelt} AS {number}) END"


def _sqlite_clock(seconds: str, fraction_at: int) -> Clock:
    """ISO 8601 text in one layout. SQLite's functions keep only milliseconds of the fraction."""
    fraction = f"PRINTF('%.9f', CAST('0' || SUBSTR({{0}}, {fraction_at}) AS REAL))"
    return Clock("'{text}'", f"{seconds} || SUBSTR({fraction}, 2, 7)")


_SQLITE_MOMENT = _sqlite_clock(
    "DATETIME(SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 20), '.0123456789'))", 20
)
_STANDARD_CLOCKS = {
    "datetime": Clock("TIMESTAMP '{text}'"),
    _ZONED: Clock("TIMESTAMP WITH TIME ZONE '{text}+00:00'"),
    "time": Clock("TIME '{text}'"),
    "duration": Clock("INTERVAL '{microseconds} microseconds'"),
}
# COALESCE gives 2**24 + 1 the column's type, and only float32 rounds it.
_ROUNDS_INTEGERS = "COALESCE(16777217, {0}) = 16777216e0"
# MySQL widens that to DOUBLE, but prints a FLOAT short. Integers get decimals when divided.
_PRINTS_SHORT = "CONCAT(COALESCE(CAST(0.1 AS FLOAT), {0}), ABS({0} * 0) / 1) = '0.10'"

_POSTGRES = Dialect(
    name=quoting.standard_name,
    text=quoting.postgres_text,
    number="CAST({0} AS DOUBLE PRECISION)",
    string="CAST({0} AS TEXT)",
    trimmed=f"BTRIM({{0}}, E'{_ESCAPED_SPACES}')",
    truth=_truth_by_text("TEXT", "DOUBLE PRECISION"),
    is_float32=_ROUNDS_INTEGERS,
    clocks=_STANDARD_CLOCKS,
)

DialectName: TypeAlias = Literal[
    "sqlite", "duckdb", "postgres", "mysql", "tsql", "bigquery", "snowflake", "spark", "clickhouse"
]
DIALECTS = {
    "sqlite": Dialect(
        name=quoting.backticks,
        text=quoting.standard_text,
        number="CAST(NULLIF({0}, '') AS REAL)",
        trimmed=f"TRIM({{0}}, CHAR({','.join(map(str, _SPACES))}))",
        booleans=("0", "1"),  # FALSE would be a column of that name
        clocks={
            "datetime": _SQLITE_MOMENT,
            _ZONED: _SQLITE_MOMENT,
            "time": _sqlite_clock("TIME(SUBSTR({0}, 1, 8))", 9),
        },
    ),
    "duckdb": replace(
        _POSTGRES,
        text=quoting.standard_text,
        # Only through text is a wide decimal rounded correctly.
        number="IF(TYPEOF({0}) LIKE 'DECIMAL%', {0}::TEXT::DOUBLE, {0}::DOUBLE)",
        trimmed="REGEXP_REPLACE({0}, {edges}, '', 'g')",
        truth="",
    ),
    "postgres": _POSTGRES,
    "mysql": Dialect(
        name=quoting.backticks,
        text=quoting.mysql_text,
        number="CAST({0} AS DOUBLE)",
        string="CONVERT({0} USING utf8mb4)",
        trimmed="REGEXP_REPLACE({0}, {edges}, '')",
        binary="CAST({0} AS BINARY)",
        is_float32=_PRINTS_SHORT,
        correlates=False,  # MariaDB does not
        clocks={
            **_STANDARD_CLOCKS,
            _ZONED: Clock("{microseconds}", "UNIX_TIMESTAMP({0}) * 1000000"),
            "duration": Clock("TIME '{text}'"),
        },
    ),
    "tsql": Dialect(
        name=quoting.enclosing("[]"),
        text=quoting.tsql_text,
        number="CAST({0} AS FLOAT)",
        string="CAST({0} AS NVARCHAR(MAX)) COLLATE Latin1_General_100_BIN2",
        trimmed=f"TRIM({' + '.join(f'NCHAR({code})' for code in _SPACES)} FROM {{0}})",
        is_float32=_ROUNDS_INTEGERS,
        booleans=("CAST(0 AS BIT)", "CAST(1 AS BIT)"),
        clocks={
            "datetime": Clock("CAST('{text}' AS DATETIME2)"),
            _ZONED: Clock("CAST('{text}+00:00' AS DATETIMEOFFSET)"),
            "time": Clock("CAST('{text}' AS TIME)"),
        },
    ),
    "bigquery": Dialect(
        name=quoting.backslashed("`"),
        text=quoting.backslashed("'"),
        number="CAST({0} AS FLOAT64)",
        trimmed="REGEXP_REPLACE({0}, {edges}, '')",
        truth=_truth_by_text("STRING", "FLOAT64"),
        clocks={
            **_STANDARD_CLOCKS,
            "datetime": Clock("DATETIME '{text}'", "CAST({0} AS DATETIME)"),
            _ZONED: Clock("TIMESTAMP '{text}+00:00'"),
            "duration": Clock("INTERVAL '{text}' HOUR TO SECOND"),
        },
    ),
    "snowflake": Dialect(
        name=quoting.standard_name,
        text=quoting.backslashed("'"),
        number="CAST({0} AS DOUBLE)",
        trimmed=f"TRIM({{0}}, '{_ESCAPED_SPACES}')",
        truth=_truth_by_text("VARCHAR", "DOUBLE"),
        correlates=False,
        clocks={
            "datetime": Clock("CAST('{text}' AS TIMESTAMP_NTZ)"),
            _ZONED: Clock("CAST('{text} +00:00' AS TIMESTAMP_TZ)"),
            "time": Clock("CAST('{text}' AS TIME)"),
        },
    ),
    "spark": Dialect(
        name=quoting.spark_name,
        text=quoting.backslashed("'", {"$": r"\u0024"}),  # ${...} is substituted even in text
        number="CAST({0} AS DOUBLE)",
        trimmed="REGEXP_REPLACE({0}, {edges}, '')",
        is_float32="TYPEOF({0}) = 'float'",
        correlates=False,
        clocks={
            **_STANDARD_CLOCKS,
            "datetime": Clock("CAST('{text}' AS TIMESTAMP_NTZ)", "CAST({0} AS TIMESTAMP_NTZ)"),
            _ZONED: Clock("TIMESTAMP '{text}+00:00'"),
        },
    ),
    "clickhouse": Dialect(
        name=quoting.backslashed("`"),
        text=quoting.backslashed("'"),
        number="toFloat64({0})",
        string="toString({0})",
        trimmed="replaceRegexpAll({0}, {edges}, '')",
        lowered="lowerUTF8({0})",
        is_float32="toTypeName({0}) LIKE '%Float32%'",
        correlates=False,
        clocks={
            "datetime": Clock(
                "toDateTime64('{text}', 6, 'UTC')", "toDateTime64(toString({0}), 6, 'UTC')"
            ),
            _ZONED: Clock("toDateTime64('{text}', 6, 'UTC')"),
        },
    ),
}

# What each database either reads alike or rejects. Only MySQL runs a comment that starts with "!".
PORTABLE = Dialect(
    name=quoting.portable_name,
    text=quoting.portable_text,
    number="{0}",
    trimmed="TRIM({0})",
    binary="/*! BINARY */ {0}",
    cased="SUBSTR({0}, 1)",  # SQL Server, which would ignore case, lacks this function
    truth="CASE {0} WHEN '1' THEN 1 WHEN '0' THEN 0 "
    "ELSE CAST(CAST({0} AS CHAR(32)) AS DECIMAL(18, 17)) END",
    # ClickHouse, whose float32 neither test finds, rejects the sum with text.
    is_float32=f"({_ROUNDS_INTEGERS} + '0' /*! OR {_PRINTS_SHORT} */)",
    booleans=("(1 = 0)", "(1 = 1)"),
    clocks={**_STANDARD_CLOCKS, "datetime": Clock("'{short}'"), "time": Clock("'{short}'")},
)


def dialect_named(name: str | None) -> Dialect:
    (NONE | one_of(*DIALECTS)).check("dialect", name)
    return PORTABLE if name is None else DIALECTS[name]

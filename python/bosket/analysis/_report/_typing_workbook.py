"""A typing tool as a workbook: answers go in on one sheet, and formulas add up their points."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from xlsxwriter.utility import xl_range, xl_range_abs, xl_rowcol_to_cell

from bosket._data import Schema
from bosket._table import Table
from bosket._typing import Reals
from bosket.analysis._answers import with_question
from bosket.analysis._discriminant import Functions
from bosket.analysis._report._parts import Section, classification, fine_percent, for_reading
from bosket.analysis._report._workbook import HEADING, Book, n_lines, opened, write_text

_TOP = 3  # the row of the headings, on both sheets
_FIRST_SCORE = 3  # the column of the first cluster's points
_WIDTH = 20
# Excel's formulas end at 8,192 characters, and its sheets at 1,048,576 rows.
_MOST_QUESTIONS, _MOST_ROWS = 60, 1_048_576 - _TOP - 1


class _Place(NamedTuple):
    """A question's rows on the sheet of points. The row for a skipped answer follows them."""

    first: int
    last: int
    has_levels: bool

    def column(self, at: int) -> str:
        return f"Points!{xl_range_abs(self.first, at, self.last, at)}"

    def matches(self, cell: str) -> str:
        """EXACT, since a lookup would ignore case and take * and ? for wildcards."""
        return f"EXACT(TRIM({self.column(1)}),TRIM({cell}))"

    def is_wrong(self, cell: str) -> str:
        fits = f"SUMPRODUCT(--{self.matches(cell)})>0" if self.has_levels else f"ISNUMBER({cell})"
        return f'AND(TRIM({cell})<>"",NOT({fits}))'

    def points(self, cell: str, at: int) -> str:
        answered = (
            f"SUMPRODUCT({self.matches(cell)}*{self.column(at)})"
            if self.has_levels
            else f"({cell}-{self.column(2)})*{self.column(at)}"
        )
        skipped = f"Points!{xl_rowcol_to_cell(self.last + 1, at, True, True)}"
        return f'IF(TRIM({cell})="",{skipped},{answered})'


def write(
    path: str | os.PathLike[str],
    functions: Functions,
    schema: Schema,
    clusters: list[Any],
    rows: Reals,
    slack: float,
    verdict: str,
    steps: Table,
    errors: Table,
) -> None:
    if len(schema) > _MOST_QUESTIONS or len(rows) > _MOST_ROWS:
        raise ValueError(
            f"A workbook takes up to {_MOST_QUESTIONS} questions and {_MOST_ROWS:,} rows. Use "
            "predict or to_sql."
        )
    titles = [with_question(step["column"], step.get("question")) for step in steps][: len(schema)]
    with opened(Path(path)) as book:
        respondents = book.sheet("Respondents", "Typing tool")
        places = _points(book, functions, schema, titles, clusters)
        _answers(book, respondents, schema, titles, places, rows)
        _formulas(book, respondents, places, clusters, len(rows), slack)
        table = for_reading(steps, {"accuracy": fine_percent, "worst_cluster": fine_percent})
        book.section("Typing tool", Section("Accuracy", [verdict, table, classification(errors)]))


def _write_value(sheet: Any, row: int, column: int, value: Any, style: Any) -> None:
    if isinstance(value, int | float):  # booleans too
        sheet.write(row, column, value, style)
    else:
        write_text(sheet, row, column, str(value), style)


def _points(
    book: Book, functions: Functions, schema: Schema, titles: list[str], clusters: list[Any]
) -> list[_Place]:
    sheet, plain = book.sheet("Points", "Points for each answer"), book.style()
    write_text(sheet, 1, 0, "A respondent belongs to the segment with the most points.", plain)
    for at, heading in enumerate(["question", "answer", "centre", *clusters]):
        align = "left" if at < 2 else "right"
        _write_value(sheet, _TOP, at, heading, book.style(**HEADING, align=align))
    sheet.set_column(0, 1, 40)
    sheet.set_column(2, _FIRST_SCORE + len(clusters), _WIDTH)
    sheet.freeze_panes(_TOP + 1, 0)
    lines, places = [("Everyone starts with", "", functions.start)], []
    for column, title, points in zip(schema, titles, functions.points, strict=True):
        answers = column["levels"] or ["each unit above the centre"]
        first = _TOP + 1 + len(lines)
        places.append(_Place(first, first + len(answers) - 1, bool(column["levels"])))
        if not column["levels"]:
            sheet.write_number(first, 2, points.centre, book.style(num_format="#,##0.000"))
        lines += zip([title] + [""] * (len(answers) - 1), answers, points.known, strict=True)
        lines.append(("", "(no answer)", points.missing))
    for row, (title, answer, amounts) in enumerate(lines, _TOP + 1):
        write_text(sheet, row, 0, title, book.style(bold=True, text_wrap=True))
        sheet.set_row(row, 15 * n_lines(title, 38))
        _write_value(sheet, row, 1, answer, book.style(align="left"))
        sheet.write_row(row, _FIRST_SCORE, amounts.tolist(), book.style(num_format="0.000000"))
    return places


def _answers(
    book: Book, sheet: Any, schema: Schema, titles: list[str], places: list[_Place], rows: Reals
) -> None:
    hint = "Type or paste answers into the yellow cells, and leave skipped questions empty."
    write_text(sheet, 1, 0, hint, book.style())
    entry = book.style(align="left", bg_color="#FFF9E0", border=1, border_color="#D5DBE3")
    for at, (column, title, place) in enumerate(zip(schema, titles, places, strict=True), 1):
        write_text(sheet, _TOP, at, title, book.style(**HEADING))
        rule = (
            {"validate": "list", "source": f"={place.column(1)}"}
            if place.has_levels
            else {"validate": "decimal", "criteria": ">", "value": -1e300}
        )
        sheet.data_validation(_TOP + 1, at, _TOP + len(rows), at, rule)
        for row, value in enumerate(rows[:, at - 1].tolist(), _TOP + 1):
            if np.isnan(value):
                sheet.write_blank(row, at, None, entry)
            else:
                answer = column["levels"][int(value)] if place.has_levels else value
                _write_value(sheet, row, at, answer, entry)
    sheet.set_row(_TOP, 15 * max(2, *(n_lines(title, _WIDTH) for title in titles)))
    sheet.freeze_panes(_TOP + 1, 1)


def _formulas(
    book: Book, sheet: Any, places: list[_Place], clusters: list[Any], n_rows: int, slack: float
) -> None:
    """The segment comes first. After the answers follow a check, a probability and the points."""
    count, check = len(clusters), len(places) + 1
    first, last = check + 2, check + 1 + count
    headings = ["answers", "probability", *(f"points: {name}" for name in clusters)]
    for at, heading in [(0, "segment"), *enumerate(headings, check)]:
        write_text(sheet, _TOP, at, heading, book.style(**HEADING, align="right" if at else "left"))
    sheet.set_column(0, 0, max(_WIDTH, *(1.4 * len(str(name)) for name in clusters)))
    sheet.set_column(1, last, _WIDTH)
    names = f"Points!{xl_range_abs(_TOP, _FIRST_SCORE, _TOP, _FIRST_SCORE + count - 1)}"
    for row in range(_TOP + 1, _TOP + 1 + n_rows):
        cells = [xl_rowcol_to_cell(row, at) for at in range(1, check)]
        asked, scores = [*zip(places, cells, strict=True)], xl_range(row, first, row, last)
        wrong = ",".join(place.is_wrong(cell) for place, cell in asked)
        state = f'IF(OR({wrong}),"unknown answer","ok")'
        state = f'=IF(COUNTA({xl_range(row, 1, row, check - 1)})=0,"",{state})'
        sheet.write_formula(row, check, state, book.style(align="right"), "")

        # The first of the highest scores, counted from the right.
        leading = f"({scores}>=MAX({scores})-{slack:.0E})*({last + 2}-COLUMN({scores}))"
        winner = f"{count + 1}-SUMPRODUCT(MAX({leading}))"
        results = {
            0: (f"INDEX({names},1,{winner})", book.style(bold=True, align="left")),
            check + 1: (f"1/SUMPRODUCT(EXP({scores}-MAX({scores})))", book.style(num_format="0%")),
        }
        for at in range(_FIRST_SCORE, _FIRST_SCORE + count):
            start = f"Points!{xl_rowcol_to_cell(_TOP + 1, at, True, True)}"
            total = "+".join([start, *(place.points(cell, at) for place, cell in asked)])
            results[first + at - _FIRST_SCORE] = total, book.style(num_format="0.00")
        verdict = xl_rowcol_to_cell(row, check)
        for at, (formula, style) in results.items():
            otherwise = verdict if at == 0 else '""'
            sheet.write_formula(row, at, f'=IF({verdict}="ok",{formula},{otherwise})', style, "")

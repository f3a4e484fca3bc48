"""A report as a workbook, with a sheet for each section."""

import io
import math
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import xlsxwriter

from bosket._table import Table
from bosket.analysis._cells import Cell
from bosket.analysis._report._parts import Picture, Section, holds_numbers, lettered_columns, spans
from bosket.files._replacing import replacing

HEADING = {"bold": True, "font_color": "white", "bg_color": "#27415E", "text_wrap": True}
_SHADES: list[dict[str, Any]] = [{}, {"bg_color": "#FBDCD3"}, {"bg_color": "#D8E7F5"}]
# Widths are in characters, and heights in points.
_NARROWEST, _WIDEST, _PARAGRAPH, _LINE = 10, 70, 100, 15


class Book:
    """Text is only ever written by `write_string`, so that none becomes a formula or a link."""

    def __init__(self, workbook: Any) -> None:
        self.workbook = workbook
        self._formats: dict[tuple[tuple[str, Any], ...], Any] = {}

    def style(self, **settings: Any) -> Any:
        if (key := tuple(sorted(settings.items()))) not in self._formats:
            self._formats[key] = self.workbook.add_format({"valign": "top", **settings})
        return self._formats[key]

    def sheet(self, name: str, title: str) -> Any:
        sheet = self.workbook.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        write_text(sheet, 0, 0, title, self.style(bold=True, font_size=14))
        sheet.set_row(0, 22)
        return sheet

    def section(self, title: str, section: Section) -> None:
        sheet = self.sheet(section.title, f"{title}: {section.title}")
        tables = [part for part in section.parts if isinstance(part, Table)]
        widths = _widths(tables)
        for at, width in enumerate(widths):
            sheet.set_column(at, at, width)
        if any(isinstance(part, Picture) for part in section.parts):
            sheet.fit_to_pages(1, 1)  # a page break would cut a picture
        row = 2
        for part in section.parts:
            if isinstance(part, str):
                row = self.paragraph(sheet, row, part, widths)
            elif isinstance(part, Picture):
                row = self._picture(sheet, row, part)
            else:
                if lettered_columns(part):  # a long banner keeps its headings in view
                    sheet.freeze_panes(row + 1, 2)
                    sheet.repeat_rows(row)
                row = self._table(sheet, row, part, widths)
            row += 1

    def paragraph(self, sheet: Any, row: int, text: str, widths: list[int]) -> int:
        last = next(at for at in range(1, len(widths)) if sum(widths[: at + 1]) >= _PARAGRAPH)
        sheet.merge_range(row, 0, row, last, "", style := self.style(text_wrap=True))
        write_text(sheet, row, 0, text, style)
        sheet.set_row(row, _LINE * n_lines(text, sum(widths[: last + 1])))
        return row + 1

    def _picture(self, sheet: Any, row: int, picture: Picture) -> int:
        options = {"image_data": io.BytesIO(picture.png), "description": picture.caption}
        sheet.insert_image(row, 0, "picture.png", options | {"object_position": 3})
        row += math.ceil(picture.height * 0.75 / _LINE)
        write_text(sheet, row, 0, picture.caption, self.style(italic=True))
        return row + 1

    def _table(self, sheet: Any, top: int, table: Table, widths: list[int]) -> int:
        """Letters get a column of their own, so that the numbers stay numbers."""
        lettered, heads, at = lettered_columns(table), spans(table), 0
        lines = [1] * (len(table) + 1)
        for name in table.columns:
            extra = int(name in lettered)
            align = "center" if extra else "right" if holds_numbers(table, name) else "left"
            style = self.style(**HEADING, align=align, indent=int(align == "left" and at > 0))
            if extra:
                sheet.merge_range(top, at, top, at + 1, "", style)
            write_text(sheet, top, at, name, style)
            lines[0] = max(lines[0], n_lines(name, sum(widths[at : at + 1 + extra])))
            for line, (cell, span) in enumerate(zip(table[name], heads, strict=True), 1):
                row, rule = top + line, {"top": 1, "top_color": "#D5DBE3"} if span else {}
                if isinstance(cell, Cell):
                    rule |= _SHADES[cell.shade]
                    style = self.style(**rule, num_format=cell.pattern)
                    sheet.write(row, at, cell.value if cell.number else None, style)
                elif at or span:
                    style, span = (
                        self.style(
                            **rule, text_wrap=True, bold=not at, align="left", indent=min(at, 1)
                        ),
                        1 if at else span,
                    )
                    if span > 1:
                        sheet.merge_range(row, at, row + span - 1, at, "", style)
                    write_text(sheet, row, at, cell, style)
                    last = line + span - 1
                    lines[last] = max(lines[last], n_lines(cell, widths[at]) - span + 1)
                if extra:
                    letters = getattr(cell, "letters", None) or ""
                    write_text(
                        sheet,
                        row,
                        at + 1,
                        letters,
                        self.style(**rule, bold=True, align="left", indent=1),
                    )
            at += 1 + extra
        for line, count in enumerate(lines):
            sheet.set_row(top + line, _LINE * count)
        return top + len(lines)


@contextmanager
def opened(path: Path) -> Iterator[Book]:
    with replacing(path) as file:
        workbook = xlsxwriter.Workbook(file, {"in_memory": True})
        yield Book(workbook)
        workbook.close()


def write(path: Path, title: str, sections: list[Section]) -> None:
    with opened(path) as book:
        for section in sections:
            book.section(title, section)


def write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    text = str(text).encode(errors="replace").decode()
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for its markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    elif text:
        sheet.write_string(row, column, text, style)
    else:
        sheet.write_blank(row, column, None, style)


def n_lines(text: str, width: int) -> int:
    return sum(len(textwrap.wrap(line, width - 1)) or 1 for line in text.split("\n"))


def _widths(tables: list[Table]) -> list[int]:
    """Of the sheet's columns, which its tables share. Further ones leave room for a paragraph."""
    found: dict[int, int] = {}
    for table in tables:
        own, lettered = list[int](), lettered_columns(table)
        for name in table.columns:
            texts = [str(getattr(cell, "number", cell)) for cell in table[name]] + name.split()
            longest = max(len(line) for text in texts for line in text.split("\n"))
            own.append(min(max(longest + 4, _NARROWEST), _WIDEST if own else 45))
            if name in lettered:
                own.append(max(len(getattr(cell, "letters", "") or "") for cell in table[name]) + 5)
        found |= {at: max(width, found.get(at, 0)) for at, width in enumerate(own)}
    return [*found.values()] + [_NARROWEST] * (_PARAGRAPH // _NARROWEST)

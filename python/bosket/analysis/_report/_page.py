"""A report as one HTML page, without scripts or links to other files."""

import base64
from importlib import resources
from pathlib import Path

import jinja2

from bosket.analysis._report._parts import Section, holds_numbers, lettered_columns, spans
from bosket.files._replacing import replacing


def write(path: Path, title: str, sections: list[Section]) -> None:
    source = (resources.files(__package__) / "page.html").read_text("utf-8")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True).render(
        title=title,
        sections=sections,
        holds_numbers=holds_numbers,
        lettered_columns=lettered_columns,
        spans=spans,
        zip=zip,
        base64=lambda content: base64.b64encode(content).decode(),
    )
    with replacing(path) as file:
        file.write(page.encode(errors="replace"))

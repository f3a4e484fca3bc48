"""Runs the manual's snippets, and writes what they print and draw into its pages.

    python docs/refresh.py [page.md ...]

A page's `python` blocks run in order, in one namespace. The `text` block right below one is its
output, and the images right below those are its figures. Write an image's link yourself: it names
the file. A `py` block is shown but not run.
"""

import contextlib
import io
import re
import runpy
import sys
import tempfile
from pathlib import Path

import matplotlib
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image

DOCS = Path(__file__).resolve().parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.rglob("*.md"))]
SNIPPET = re.compile(
    r"^```python\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n.*?^```\n)?"
    r"(?P<images>(?:\n!\[[^]]*\]\([^)]*\)\n)*)",
    re.DOTALL | re.MULTILINE,
)


def run(page: Path) -> tuple[str, dict[Path, Figure]]:
    """The page's text with fresh outputs, and the figure for each of its images."""
    namespace: dict[str, object] = {}
    figures: dict[Path, Figure] = {}

    def with_output(snippet: re.Match[str]) -> str:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(snippet["code"], namespace)
        drawn = [pyplot.figure(number) for number in pyplot.get_fignums()]
        pyplot.close("all")
        paths = [page.parent / path for path in re.findall(r"\]\((.*)\)", snippet["images"])]
        if len(drawn) != len(paths):
            raise ValueError(
                f"{page.name} links {len(paths)} images below a snippet that draws {len(drawn)}:\n"
                + snippet["code"]
            )
        figures.update(zip(paths, drawn, strict=True))
        lines = "".join(f"{line.rstrip()}\n" for line in printed.getvalue().rstrip().splitlines())
        output = f"\n```text\n{lines}```\n" if lines else ""
        return f"```python\n{snippet['code']}```\n{output}{snippet['images']}"

    return SNIPPET.sub(with_output, page.read_text(encoding="utf-8")), figures


def shrink(source: Path | io.BytesIO, path: Path) -> None:
    """A palette makes the file about a third as large."""
    with Image.open(source) as image:
        image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(path, optimize=True)


def refresh(page: Path) -> None:
    text, figures = run(page)
    page.write_text(text, encoding="utf-8", newline="\n")
    for path, figure in figures.items():
        figure.savefig(png := io.BytesIO(), dpi=90)
        shrink(png, path)
    if page.name == "gallery.md":  # its code is too long for the page
        runpy.run_path(str(DOCS.parent / "examples" / "gallery.py"))
        pyplot.close("all")
        for name in ("gallery.png", "shapes.png"):
            shrink(Path(name), DOCS / "images" / name)


if __name__ == "__main__":
    matplotlib.use("agg")
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
            refresh(page)

"""Every example in the docstrings, the manual and examples/ runs, and prints what is shown."""

import doctest
import pkgutil
import re
import runpy
from importlib import import_module
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import bosket

ROOT = Path(__file__).parents[1]
MODULES = [module.name for module in pkgutil.walk_packages(bosket.__path__, "bosket.")]
REFRESH = runpy.run_path(str(ROOT / "docs" / "refresh.py"))
TEXTS = {page: page.read_text(encoding="utf-8") for page in REFRESH["PAGES"]}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    yield
    pyplot.close("all")


def test_docstrings():
    outcomes = [doctest.testmod(import_module(name)) for name in MODULES if "libbosket" not in name]
    assert sum(outcome.attempted for outcome in outcomes) > 0
    assert sum(outcome.failed for outcome in outcomes) == 0


@pytest.mark.parametrize(
    "page",
    [page for page, text in TEXTS.items() if "```python" in text],
    ids=lambda page: page.name,
)
def test_a_page_shows_what_its_snippets_print(page):
    fresh, _ = REFRESH["run"](page)
    assert fresh == TEXTS[page], f"Run: python docs/refresh.py {page}"


def test_a_stale_output_is_replaced(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nprint(1 + 1)\n```\n\n```text\n3\n```\n\nMore.\n")
    assert REFRESH["run"](page)[0] == page.read_text().replace("3", "2")


def test_a_figure_without_its_image_is_refused(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```python\nfrom matplotlib import pyplot\npyplot.figure()\n```\n")
    with pytest.raises(ValueError, match="links 0 images below a snippet that draws 1"):
        REFRESH["run"](page)


def test_the_images_are_those_that_the_pages_show():
    shown = {
        (page.parent / path).resolve()
        for page, text in TEXTS.items()
        for path in re.findall(r"!\[[^]]*\]\(([^)]*)\)", text)
    }
    assert shown == {path.resolve() for path in ROOT.glob("docs/images/*.png")}


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda path: path.name)
def test_an_example_prints_its_result(script, capsys):
    runpy.run_path(script, run_name="__main__")
    assert capsys.readouterr().out


def test_the_textbook_examples_print_what_they_show():
    outcome = doctest.testfile(
        str(ROOT / "docs" / "textbook.md"), module_relative=False, encoding="utf-8"
    )
    assert outcome.attempted > 20
    assert outcome.failed == 0

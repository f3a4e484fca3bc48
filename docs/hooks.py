"""Brings the top-level texts and the examples into the site, and typesets its formulas."""

import html
import re
from functools import partial
from pathlib import Path

from griffe import Extension, Function, Parameter, ParameterKind, Parameters
from latex2mathml.converter import convert
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]
PAGES = {
    "README.md": "index.md",
    "CONTRIBUTING.md": "CONTRIBUTING.md",
    "CHANGELOG.md": "CHANGELOG.md",
}
LINKS = {
    "](docs/": "](",
    "](../examples/": "](examples/",
    "](README.md": "](index.md",
    "](../CONTRIBUTING.md": "](CONTRIBUTING.md",
}

# GitHub's two notations, $`x`$ and a `math` block, after Markdown has taken them for code.
FORMULAS = {
    "inline": r"\$<code>(.*?)</code>\$",
    "block": r'(?s)<pre class="math"><code>(.*?)</code></pre>',
}


def on_files(files, config):
    examples = {
        f"examples/{path.name}": f"examples/{path.name}" for path in ROOT.glob("examples/*.py")
    }
    for source, page in (PAGES | examples).items():
        files.append(File.generated(config, page, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown, **_):
    for in_repository, in_site in LINKS.items():
        markdown = markdown.replace(in_repository, in_site)
    return re.sub(r"\[([^]]+)\]\([\w/]*LICENSE[\w.]*\)", r"\1", markdown)


def on_page_content(content, **_):
    """Browsers draw MathML themselves, so the site needs no script and works offline."""
    for display, pattern in FORMULAS.items():
        content = re.sub(pattern, partial(as_mathml, display=display), content)
    return content


def as_mathml(match, display):
    latex = html.unescape(match[1])
    # The converter would space these bars as operators.
    latex = re.sub(r"\\l([vV]ert)", r"\\left\\\1", latex)
    latex = re.sub(r"\\r([vV]ert)", r"\\right\\\1", latex)
    return convert(latex, display=display)


class UngroupParameters(Extension):
    """Gives each of `a, b` an entry, or b would be shown with the type and the default of a."""

    def on_instance(self, *, obj, **_):
        def apart(match):
            names, description = match[1].split(", "), match[2]
            return "".join(f"{name}\n{description}" for name in names)

        if obj.docstring:
            grouped = r"^(\w*[^\W_](?:, \w+)+)(?: : .*)?\n((?:    .*\n)*)"
            obj.docstring.value = re.sub(grouped, apart, obj.docstring.value, flags=re.MULTILINE)


class SpellOutChoices(Extension):
    """Writes `{a, b}` as `a or b`, or a would be shown as the default whatever that is."""

    def on_instance(self, *, obj, **_):
        def spelled(match):
            return match[1] + match[2].replace(", ", " or ")

        if obj.docstring:
            obj.docstring.value = re.sub(r"(?m)^(\w+ : )\{(.*?)\}", spelled, obj.docstring.value)


class KeepTypesAsText(Extension):
    """Ends a type with a zero-width space if Python would read it as a tuple or a difference."""

    def on_instance(self, *, obj, **_):
        if obj.docstring:
            prose = r"(?m)^\w+ : .*?(?:-like|, (?!default)).*?(?=, default|$)"
            obj.docstring.value = re.sub(prose, "\\g<0>\u200b", obj.docstring.value)


class ListSeeAlso(Extension):
    """Makes a list of the section, whose lines Markdown would join."""

    def on_instance(self, *, obj, **_):
        def listed(match):
            return re.sub(r"(?m)^(\S.*?) : ", r"* `\1`: ", match[0])

        if obj.docstring:
            obj.docstring.value = re.sub(r"See Also\n-+\n(?:.+\n?)+", listed, obj.docstring.value)


class DeclaredParameters(Extension):
    """Shows what an estimator declares under `@parameters` as the arguments of its `__init__`."""

    def on_class_members(self, *, cls, **_):
        if not any(str(each.value) == "parameters" for each in cls.decorators):
            return
        kind = ParameterKind.positional_or_keyword
        for name, member in list(cls.members.items()):
            annotation = getattr(member, "annotation", None)
            if str(annotation) == "KW_ONLY":
                kind = ParameterKind.keyword_only
            elif str(annotation).startswith("Annotated["):
                cls.extra["parameters"][name] = Parameter(
                    name, annotation=annotation.slice.elements[0], kind=kind, default=member.value
                )
                cls.del_member(name)

    def on_class(self, *, cls, **_):
        declared = {}
        for each in reversed([cls, *cls.mro()]):
            declared |= each.extra["parameters"]
        if declared:
            arguments = Parameters(
                Parameter("self", kind=ParameterKind.positional_or_keyword), *declared.values()
            )
            cls.set_member("__init__", Function("__init__", parameters=arguments))

"""Makes docs/reference/python.md from the docstrings."""

import importlib
import inspect
import re
import textwrap

import public_api
from library import ROOT

PAGE = ROOT / "docs/reference/python.md"
INTRODUCTION = """\
<!-- `make record-python` writes this page from the docstrings. -->

# Python reference

These are all the public names, and a later release will not break them. Anything else is internal,
`zarrjet.bench` and `zarrjet.cli` included. The errors can also be imported from `zarrjet.errors`.
"""
#: A docstring's sections, and the first heading of the table that each becomes.
SECTIONS = {"Args": "Argument", "Attributes": "Attribute", "Keys": "Key", "Raises": "Raises"}
#: So many briefly described functions of a module share a table.
_LEAST_ROWS = 3


def render():
    parts = [INTRODUCTION, " · ".join(map(_link, public_api.MODULES))]
    for name in public_api.MODULES:
        parts += [f"## {name}", inspect.getdoc(importlib.import_module(name))]
        entries = list(public_api.entries(name))
        errors = [e for e in entries if e.kind == "class" and issubclass(e.value, Exception)]
        brief = [e for e in entries if e.kind == "function" and len(_signature(e) + e.doc) < 130]
        if len(brief) < _LEAST_ROWS:
            brief = []
        else:
            parts.append(
                _table(("Function", "Meaning"), [(f"`{_signature(e)}`", e.doc) for e in brief])
            )
        others = [entry for entry in entries if entry not in errors + brief]
        for entry in sorted(others, key=lambda entry: entry.kind != "function"):
            parts += _describe(entry)
        if errors:
            parts += ["### Errors", *_errors(errors)]
    return "\n\n".join(part.strip() for part in parts if part) + "\n"


def _link(module):
    return f"[`{module}`](#{module.replace('.', '')})"


def _describe(entry):
    yield f"### {entry.name.removeprefix('zarrjet.')}"
    if entry.kind == "alias":
        yield f"Another name for `{entry.original}`."
        return
    if entry.parameters() is not None:
        yield f"`{_signature(entry)}`"
    yield from _docstring(entry.doc)
    yield from _members(entry)


def _members(entry):
    def of_kind(kind):
        members = sorted(entry.members, key=lambda member: member.name)
        return [m for m in members if m.kind == kind and m.short_name not in public_api.PROTOCOLS]

    if fields := of_kind("field"):
        names = ", ".join(f"`{field.short_name}`" for field in fields)
        yield textwrap.fill(f"Fields: {names}.", 100)
    if properties := of_kind("property"):
        yield _table(("Property", "Meaning"), [(f"`{p.short_name}`", p.doc) for p in properties])
    for method in of_kind("method"):
        aliases = [alias.short_name for alias in of_kind("alias") if alias.original == method.name]
        also = "".join(f", or **`{name}`**" for name in aliases)
        first, *rest = list(_docstring(method.doc)) or [""]
        yield f"**`{_signature(method)}`**{also}:\n{first}"
        yield from rest


def _errors(entries):
    rows = []
    for entry in sorted(entries, key=lambda entry: (entry.short_name != "Error", entry.name)):
        bases = [base for base in entry.value.__bases__ if base.__name__ != "Error"]
        modules = {"concurrent.futures._base": "concurrent.futures."}
        names = ", ".join(f"`{modules.get(base.__module__, '')}{base.__name__}`" for base in bases)
        rows.append((f"`{entry.short_name}`", names, entry.doc))
    yield _table(("Class", "Also a", "Meaning"), rows)
    for entry in entries:
        yield from _members(entry)


def _signature(entry):
    def bare(parameter):
        default = parameter.default
        if inspect.isfunction(default):
            default = type("Name", (), {"__repr__": lambda _: parameter.default.__name__})()
        return parameter.replace(annotation=parameter.empty, default=default)

    signature = inspect.Signature(list(map(bare, entry.parameters() or ())))
    return entry.short_name + str(signature).replace("'", '"')


def _docstring(text):
    for paragraph in filter(None, text.split("\n\n")):
        title, _, body = paragraph.partition(":\n")
        if title not in SECTIONS:
            yield paragraph
            continue
        items = (item.split(": ", 1) for item in re.split(r"\n(?=\S)", textwrap.dedent(body)))
        rows = [("`" + names.replace(", ", "`, `") + "`", meaning) for names, meaning in items]
        yield _table((SECTIONS[title], "Meaning"), rows)


def _table(headings, rows):
    lines = ["| " + " | ".join(" ".join(cell.split()) for cell in row) + " |" for row in rows]
    return "\n".join([f"| {' | '.join(headings)} |", "|---" * len(headings) + "|", *lines])

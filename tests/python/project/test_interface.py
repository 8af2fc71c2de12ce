"""What is public stays as recorded and is documented."""

import argparse
import re

import pytest

import public_api
import reference
import signatures
import zarrjet as zj
from library import ROOT
from zarrjet.cli import make_parser

RENEW = "`make record-python` renews it"


@pytest.fixture(scope="module")
def recorded():
    return signatures.parse(signatures.RECORD.read_text())


@pytest.fixture(scope="module")
def now():
    pytest.importorskip("torch")
    return signatures.current()


def test_nothing_that_was_promised_is_broken(recorded, now):
    assert list(signatures.breaks(recorded, now)) == []


def test_additions_are_recorded(recorded, now):
    assert now == recorded, RENEW


def described(source):
    scope = {"__name__": __name__}
    exec(f"from typing import Literal\ndef f({source}): ...", scope)
    return signatures.describe(public_api.Entry("f", "function", scope["f"]))


@pytest.mark.parametrize(
    ("arguments", "broken"),
    [
        ("a, b=1, *, c: Literal['x', 'y'] = 'x', d=0", None),
        ("a=0, b=1, c: Literal['x', 'y', 'z'] = 'x', d=0", None),
        ("a, b=1", "f(c) is gone"),
        ("first, b=1, *, c: Literal['x', 'y'] = 'x'", "f(a) is gone"),
        ("a, /, b=1, *, c: Literal['x', 'y'] = 'x'", "f(a) has lost: by name"),
        ("a, *, b=1, c: Literal['x', 'y'] = 'x'", "f(b) has lost: position 1"),
        ("a, d=0, b=1, *, c: Literal['x', 'y'] = 'x'", "f(b) has lost: position 1"),
        ("a, b=2, *, c: Literal['x', 'y'] = 'x'", "f(b) has lost: default 1"),
        ("a, b=1, *, c: Literal['x'] = 'x'", "f(c) has lost: takes 'y'"),
        ("a, b=1, *, c: Literal['x', 'y'] = 'x', d", "f(d) is now required"),
    ],
)
def test_a_break_in_a_function_is_told_from_an_addition(arguments, broken):
    before = described("a, b=1, *, c: Literal['x', 'y'] = 'x'")
    found = list(signatures.breaks(before, described(arguments)))
    assert found[:1] == ([broken] if broken else [])


def test_breaks_in_classes_are_found(now, monkeypatch):
    monkeypatch.delattr(zj.Array, "chunks")
    monkeypatch.setattr(zj.View, "shape", lambda self: ())
    monkeypatch.setattr(zj.View, "squeeze", lambda self, axis: self, raising=False)
    unrelated = type("StoreError", (zj.Error,), {"__module__": "zarrjet.errors"})
    monkeypatch.setattr(zj, "StoreError", unrelated)
    assert sorted(signatures.breaks(now, signatures.current())) == [
        "zarrjet.Array.chunks is gone",
        "zarrjet.StoreError has lost: is a builtins.OSError",
        "zarrjet.View.shape has lost: attribute",
    ]


def test_breaks_in_the_command_line_are_found():
    parser = make_parser()
    before = signatures.describe_command(parser)
    (commands,) = (a.choices for a in parser._actions if isinstance(a, argparse._SubParsersAction))
    commands["info"].add_argument("--depth", type=int)
    commands["info"].add_argument("member")
    commands["verify"].set_defaults(device="cuda")
    commands["read"]._option_string_actions["-o"].option_strings.remove("-o")
    assert sorted(signatures.breaks(before, signatures.describe_command(parser))) == [
        "zarrjet info(1) is now required",
        "zarrjet read(-o) is gone",
        "zarrjet verify(--device) has lost: default 'cpu'",
    ]


@pytest.mark.usefixtures("now")
def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.render(), RENEW


@pytest.mark.usefixtures("now")
def test_everything_public_has_a_docstring():
    """A class explains its fields and its special methods."""
    found = [entry for module in public_api.MODULES for entry in public_api.entries(module)]
    found += [member for entry in found for member in entry.members if member.kind != "field"]
    bare = [e.name for e in found if not e.doc and e.short_name not in public_api.PROTOCOLS]
    assert bare == []


def test_every_command_and_flag_is_in_the_manual(recorded):
    words = set(re.findall(r"[\w-]+", (ROOT / "docs/reference/cli.md").read_text()))
    names = {
        name
        for subject in recorded
        for name in re.findall(r"(?:^zarrjet |\((?=-))([\w-]+)", subject)
    }
    assert {"copy", "--chunks"} <= names
    assert names - words == set()

"""Reads the README and the pages in docs/: their code blocks, commands, links and headings."""

import re
import shlex
from dataclasses import dataclass

from library import ROOT

DOCS = ROOT / "docs"
PAGES = {"README.md": ROOT / "README.md"} | {
    str(path.relative_to(DOCS)): path for path in sorted(DOCS.rglob("*.md"))
}
_FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def commands(self):
        """The arguments of each `zarrjet` command, and in a transcript what it prints."""
        if self.language == "console":
            parts = (part.partition("\n") for part in re.split(r"(?m)^\$ ", self.text)[1:])
            found = [(line, printed) for line, _, printed in parts]
        else:
            found = [(line, None) for line in self.text.replace("\\\n", "").splitlines()]
        for line, printed in found:
            if match := re.match(r"\s*(?:\S*/)?zarrjet (.*)", line):
                yield shlex.split(match[1], comments=True), printed


def blocks(page):
    text = PAGES[page].read_text()
    for match in _FENCE.finditer(text):
        yield Block(page, text.count("\n", 0, match.start(2)), match[1], match[2])


def links(path):
    prose = re.sub(r"`[^`\n]*`", "", _FENCE.sub("", path.read_text()))
    return re.findall(r"\]\(([^)\s]+)\)", prose)


def anchors(path):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", _FENCE.sub("", path.read_text()))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}

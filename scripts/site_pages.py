"""Gathers the site's pages in build/pages: docs/, the README, the changelog and linked sources.

Links are written for the checkout, so that they work there too. This points them at the copies.
"""

import os
import re
import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DOCS, PAGES = ROOT / "docs", ROOT / "build/pages"
OUTSIDE = {ROOT / "README.md": "index.md", ROOT / "CHANGELOG.md": "changelog.md"}
#: The path in a relative link.
LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def copy_of(path: Path) -> Path:
    if path.is_relative_to(DOCS):
        return PAGES / path.relative_to(DOCS)
    return PAGES / OUTSIDE.get(path, f"source/{os.path.relpath(path, ROOT)}.md")


def add_source(path: Path) -> None:
    head = f"---\nsearch:\n  exclude: true\n---\n# {path.relative_to(ROOT)}\n"
    copy_of(path).parent.mkdir(parents=True, exist_ok=True)
    copy_of(path).write_text(f"{head}\n````{path.suffix[1:]}\n{path.read_text()}````\n")


def add_page(path: Path) -> None:
    def relink(link: re.Match[str]) -> str:
        target = (path.parent / link[0]).resolve()
        if target.is_file() and copy_of(target).is_relative_to(PAGES / "source"):
            add_source(target)
        return os.path.relpath(copy_of(target), copy_of(path).parent)

    copy_of(path).write_text(LINK.sub(relink, path.read_text()))


if __name__ == "__main__":
    shutil.rmtree(PAGES, ignore_errors=True)
    shutil.copytree(DOCS, PAGES)
    for page in [*OUTSIDE, *DOCS.rglob("*.md")]:
        add_page(page)

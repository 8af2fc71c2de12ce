"""Folders depend on each other one way. They share an include path, so no compiler sees to it."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def declared_layers():
    """For each folder of src/, the folders that it links, directly or not, and itself."""
    reach = {}
    for name, links in re.findall(
        r"^ *zj_add_layer\((\w+)([^)]*)\)", (ROOT / "CMakeLists.txt").read_text(), re.MULTILINE
    ):
        # A layer that is declared later is a KeyError, so there can be no cycle.
        reach[name] = {name}.union(*(reach[used] for used in re.findall(r"zj_(\w+)", links)))
    # In a build with tests, a context may take its device from tests/cpp/support.
    return reach | {"api": {*reach, "api", "zarrjet", "support"}}


def included_folders(folder):
    """Yields each file and the first folder of each header of the project's that it includes."""
    known = {path.name for path in (ROOT / "src").iterdir()} | {"zarrjet", "support", ".."}
    for file in (ROOT / folder).rglob("*.[ch]*"):
        for first in re.findall(r'^# *include [<"](\.\.|\w+)(?:/|\.h)', file.read_text(), re.M):
            if first in known:
                yield str(file.relative_to(ROOT)), first


@pytest.mark.parametrize("layer", sorted(path.name for path in (ROOT / "src").iterdir()))
def test_a_layer_includes_only_what_it_links(layer):
    allowed, used = declared_layers()[layer], list(included_folders(f"src/{layer}"))
    assert used
    assert [(file, folder) for file, folder in used if folder not in allowed] == []


@pytest.mark.parametrize("folder", ["include", "python/src", "examples"])
def test_the_public_side_includes_only_public_headers(folder):
    assert {first for _, first in included_folders(folder)} == {"zarrjet"}

"""Describes the package in a build tree as an installer would, so that its entry points are found.

Usage: write_dist_info.py PYPROJECT FOLDER
"""

import shutil
import sys
import tomllib
from pathlib import Path


def write_dist_info(pyproject: Path, folder: Path) -> None:
    project = tomllib.loads(pyproject.read_text())["project"]
    name, version = project["name"], project["version"]
    for stale in folder.glob(f"{name}-*.dist-info"):
        shutil.rmtree(stale)

    lines = []
    groups = {"console_scripts": project["scripts"], **project["entry-points"]}
    for group, entries in groups.items():
        lines += [f"[{group}]", *(f"{key} = {target}" for key, target in entries.items()), ""]

    info = folder / f"{name}-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (info / "entry_points.txt").write_text("\n".join(lines))


if __name__ == "__main__":
    write_dist_info(*map(Path, sys.argv[1:]))

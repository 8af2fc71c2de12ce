"""The files under test are those in the folder ZARRJET_DIST, or else in dist/."""

import os
import tarfile
from pathlib import Path

import pytest

from user import ROOT

DIST = Path(os.environ.get("ZARRJET_DIST", ROOT / "dist")).absolute()


def unpack(pattern, folder):
    (path,) = DIST.glob(pattern)
    with tarfile.open(path) as archive:
        archive.extractall(folder, filter="data")
    return folder / path.name.removesuffix(".tar.gz")


@pytest.fixture(autouse=True)
def outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def wheel():
    (path,) = DIST.glob("*.whl")
    return path


@pytest.fixture(scope="session")
def sdist(tmp_path_factory):
    return unpack("zarrjet-*.?.tar.gz", tmp_path_factory.mktemp("sdist"))


@pytest.fixture
def prefix(tmp_path):
    return unpack("zarrjet-*-manylinux*.tar.gz", tmp_path)

"""What the tests of `zarrjet copy` share."""

import json

import pytest

from zarrjet.cli import main


@pytest.fixture
def source(tmp_path):
    return tmp_path / "source"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "target"


@pytest.fixture
def copy(source, target, capsys):
    """Runs the command. It must succeed, or fail with a message that holds `error`."""

    def run(options="", *, error=None, paths=(source, target)):
        words = ["copy", *map(str, paths), "--json", "--device", "cpu", *options.split()]
        try:
            status = main(words)
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert (status == 0) == (error is None), err
        assert (error or "") in err
        return None if error else json.loads(out) | {"stderr": err}

    return run

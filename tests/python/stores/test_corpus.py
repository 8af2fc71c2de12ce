"""Stores written by other Zarr implementations, where the corpus lies beside the checkout."""

import json
import runpy

import pytest

from library import CORPUS_FOLDERS


@pytest.mark.parametrize("part", ["public", "reported"])
def test_corpus(device, part):
    corpus = next((folder for folder in CORPUS_FOLDERS if (folder / part).is_dir()), None)
    if corpus is None:
        pytest.skip("the conformance corpus is not in ../shared/corpus")
    fault = runpy.run_path(str(corpus / "check.py"))["fault"]
    entries = json.loads((corpus / part / "manifest.json").read_text())
    faults = [(entry["path"], fault(corpus / part, entry, device)) for entry in entries]
    assert faults
    assert [(path, problem) for path, problem in faults if problem] == []

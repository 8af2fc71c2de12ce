"""Finds the library, the documents and the tests' own files, and runs commands."""

import re
import subprocess
from pathlib import Path

import zarrjet  # noqa: F401

ROOT = Path(__file__).parents[3]
SUPPORT = Path(__file__).parent
# Where the conformance corpus may lie.
CORPUS_FOLDERS = [base / "shared" / "corpus" for base in (ROOT, ROOT.parent)]


def loaded_library():
    """The file that this process has loaded."""
    return Path(re.search(r"/.*/libzarrjet\.so.*", Path("/proc/self/maps").read_text())[0])


def code_blocks(page, language):
    text = (ROOT / "docs/reference" / page).read_text()
    blocks = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    return blocks


def run(*command, **options):
    """The output of a command, which must succeed."""
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=600, check=False, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout

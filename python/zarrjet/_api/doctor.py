"""The doctor's report on this machine and on a place for data."""

import json
import os
from typing import Any

from zarrjet import _native
from zarrjet._interop.arguments import device_ordinal
from zarrjet._interop.libraries import locate_cufile, nvcomp_paths


class DoctorReport(dict[str, Any]):
    """What `zarrjet doctor --json` prints. As a `str`, it is what `zarrjet doctor` prints."""

    _text = ""

    def __str__(self) -> str:
        return self._text


def doctor(path: str | os.PathLike[str] = ".", *, device: str | int | None = None) -> DoctorReport:
    """Says what this machine has, how files at `path` would reach the GPU, and what to change.

    It reads up to 256 MiB there through each I/O path. Where it finds too little to read, it writes
    a temporary file. A GPU or a library that is missing is part of the report, and no error.
    """
    locate_cufile()
    ordinal = None if device in (None, "cuda") else device_ordinal(device)
    text, document = _native.doctor(os.fsencode(path), ordinal, nvcomp_paths())
    report = DoctorReport(json.loads(document))
    report._text = text.rstrip()
    return report

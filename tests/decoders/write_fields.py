"""Writes 16 MiB of each of the benchmark's fields into a directory, for race_nvcomp."""

import sys
from pathlib import Path

from zarrjet.bench.fields import fill_planes, make_fields

directory = Path(sys.argv[1])
directory.mkdir(parents=True, exist_ok=True)
for name, field in make_fields(4320).items():
    fill_planes(field, (32 // field.itemsize, 512, 1024)).tofile(directory / name)

"""Makes the benchmark's stores in a directory, and recognises them there later."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from zarrjet.bench.catalog import Store
from zarrjet.bench.fields import fill_planes, make_fields
from zarrjet.bench.peer import import_tensorstore, write_store
from zarrjet.bench.system import core_count

Progress = Callable[[str], None]

#: A file that describes its store. Only a directory that has one is ever replaced.
_RECIPE = ".zarrjet-bench"


def _is_ready(root: Path, store: Store) -> bool:
    path = store.path(root)
    if not path.exists():
        return False
    if not (path / _RECIPE).is_file():
        raise FileExistsError(f"{path} was not made by the benchmark; choose another directory")
    return (path / _RECIPE).read_text() == repr(store)


def make_stores(
    root: Path | str, stores: Iterable[Store], progress: Progress = lambda _: None
) -> None:
    """Writes those of `stores` that `root` lacks. A store appears whole or not at all."""
    import_tensorstore()
    directory = Path(root).absolute()
    directory.mkdir(parents=True, exist_ok=True)
    missing = {store.name: store for store in stores if not _is_ready(directory, store)}
    if not missing:
        return
    progress(f"writing {', '.join(missing)} in {directory}")
    fields = {side: make_fields(side) for side in {store.side for store in missing.values()}}

    def make(store: Store) -> None:
        with tempfile.TemporaryDirectory(dir=directory, prefix=".partial-") as scratch:
            path = store.path(scratch)
            write_store(store, path, fill_planes(fields[store.side][store.field], store.shape))
            (path / _RECIPE).write_text(repr(store))
            if store.path(directory).exists():
                shutil.rmtree(store.path(directory))
            path.rename(store.path(directory))
        progress(f"wrote {store.name}")

    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(make, missing.values()))
    os.sync()  # write-back would disturb the timings

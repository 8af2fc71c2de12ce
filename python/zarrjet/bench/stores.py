"""Makes the benchmark's stores in a directory, and recognises them there later."""

from __future__ import annotations

import importlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from zarrjet.bench.catalog import Store
from zarrjet.bench.fields import Values
from zarrjet.bench.peer import import_tensorstore, write_store
from zarrjet.bench.system import core_count, is_installed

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


def _write_with_zarr(store: Store, path: Path, values: NDArray[Any]) -> None:
    settings, codec = store.settings or {}, importlib.import_module("numcodecs").get_codec
    v2, v3 = {"id": store.codec, **settings}, {"name": store.codec, "configuration": settings}
    importlib.import_module("zarr").create_array(
        path,
        shape=store.shape,
        chunks=store.chunks,
        dtype=store.dtype,
        zarr_format=store.zarr_format,
        filters=[codec(dict(one)) for one in store.filters] or None,
        compressors=[codec(v2) if store.zarr_format == 2 else v3],
        config={"write_empty_chunks": True},
    )[:] = values


def make_stores(
    root: Path | str,
    stores: Iterable[Store],
    progress: Progress = lambda _: None,
    values: Values | None = None,
) -> None:
    """Writes those of `stores` that `root` lacks and whose writer is installed.

    A store appears whole or not at all.
    """
    import_tensorstore()
    directory = Path(root).absolute()
    directory.mkdir(parents=True, exist_ok=True)
    writable = (store for store in stores if is_installed(store.writer))
    missing = {store.name: store for store in writable if not _is_ready(directory, store)}
    if not missing:
        return
    progress(f"writing {', '.join(missing)} in {directory}")
    for writer in {store.writer for store in missing.values()}:
        importlib.import_module(writer)  # threads that import it together may see half of it
    source = values or Values()

    def make(store: Store) -> None:
        with tempfile.TemporaryDirectory(dir=directory, prefix=".partial-") as scratch:
            path = store.path(scratch)
            write = _write_with_zarr if store.writer == "zarr" else write_store
            write(store, path, source.of(store))
            (path / _RECIPE).write_text(repr(store))
            if store.path(directory).exists():
                shutil.rmtree(store.path(directory))
            path.rename(store.path(directory))
        progress(f"wrote {store.name}")

    with ThreadPoolExecutor(core_count()) as pool:
        list(pool.map(make, missing.values()))
    os.sync()  # write-back would disturb the timings

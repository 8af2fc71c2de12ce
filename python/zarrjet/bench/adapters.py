"""Times a whole store through xarray and through zarr-python, beside the direct read."""

from __future__ import annotations

import contextlib
import importlib
import json
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import zarrjet as zj
from zarrjet._figures import decode_side, format_duration
from zarrjet.bench.buffers import Buffer, buffers_on
from zarrjet.bench.catalog import Store
from zarrjet.bench.expected import Expected
from zarrjet.bench.report import Check
from zarrjet.bench.system import require_package
from zarrjet.bench.timing import open_array, stats_since

Read = Callable[[], Buffer]

_TARGET_RATIO = 1.5
#: The least share of the bytes that the context's own device must decode.
_TARGET_SHARE = 0.9


@contextlib.contextmanager
def _in_group(root: Path | str, store: Store) -> Iterator[Path]:
    """Links to a v2 store's files, in a group and with the dimension names that xarray needs."""
    with tempfile.TemporaryDirectory() as group:
        path = Path(group, store.name)
        path.mkdir()
        Path(group, ".zgroup").write_text(json.dumps({"zarr_format": 2}))
        dimensions = [f"axis{axis}" for axis in range(len(store.shape))]
        (path / ".zattrs").write_text(json.dumps({"_ARRAY_DIMENSIONS": dimensions}))
        for file in store.path(root).iterdir():
            if file.name != ".zattrs":
                (path / file.name).symlink_to(file)
        yield path


@contextlib.contextmanager
def _through_xarray(context: zj.Context, path: Path) -> Iterator[Read]:
    xarray = importlib.import_module("xarray")
    engine = importlib.import_module("zarrjet.xarray").Backend
    with xarray.open_dataset(path.parent, engine=engine, context=context, cache=False) as dataset:
        yield lambda: dataset[path.name].data


@contextlib.contextmanager
def _through_zarr(context: zj.Context, path: Path) -> Iterator[Read]:
    zarr, adapter = importlib.import_module("zarr"), importlib.import_module("zarrjet.zarr")
    # A package that runs from its build tree has no entry points.
    importlib.import_module("zarr.registry").register_pipeline(adapter.CodecPipeline)
    with (
        zarr.config.set({"codec_pipeline.path": "zarrjet.zarr.CodecPipeline"}),
        contextlib.nullcontext() if context.device == "cpu" else zarr.config.enable_gpu(),
        adapter.use_context(context),
    ):
        array = zarr.open_array(path, mode="r")
        yield lambda: array[:]


#: By the package that each needs.
ADAPTERS = {"xarray": _through_xarray, "zarr": _through_zarr}


def check_adapter(
    context: zj.Context, package: str, root: Path | str, store: Store, runs: int = 5
) -> Check:
    """The two reads take turns, so that drift affects both. Each allocates its own result."""
    require_package(package)
    buffers = buffers_on(context.device)
    expected = Expected(context.device, root, store)
    matches = []

    def measure(read: Read) -> tuple[float, dict[str, int]]:
        before = context.stats()
        start = time.perf_counter()
        result = read()
        buffers.synchronize()
        ms = 1e3 * (time.perf_counter() - start)
        matches.append(expected.matches([(slice(None),)], result))
        buffers.poison(result)  # the next read may get this memory
        return ms, stats_since(context, before)

    with _in_group(root, store) as path, ADAPTERS[package](context, path) as through:
        array = open_array(context, path)
        rounds = [(measure(lambda: array[:]), measure(through)) for _ in range(1 + runs)][1:]
    direct_ms = statistics.median(ms for (ms, _), _ in rounds)
    adapter_ms = statistics.median(ms for _, (ms, _) in rounds)
    counter = "bytes_decoded_cpu" if context.device == "cpu" else "bytes_decoded_gpu"
    worst = min((stats for _, (_, stats) in rounds), key=lambda stats: stats[counter])
    decoded = worst["bytes_decoded_gpu"] + worst["bytes_decoded_cpu"]
    ratio = adapter_ms / direct_ms
    return Check(
        section="adapters",
        name=f"{store.name} through {package} in {_TARGET_RATIO} times the direct read",
        measured=(
            f"{format_duration(adapter_ms)} against {format_duration(direct_ms)}, {ratio:.2f} "
            f"times; decode {decode_side(worst)}"
        ),
        figures={"ms": adapter_ms, "direct_ms": direct_ms, "ratio": ratio, **worst},
        met=ratio <= _TARGET_RATIO and worst[counter] >= _TARGET_SHARE * decoded > 0,
        correct=all(matches),
    )

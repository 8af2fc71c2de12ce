"""Writes through zarrjet's codec pipeline, compared with those of the stock one."""

import functools

import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from zarr.codecs import BloscCodec, Crc32cCodec

import zarrjet as zj
from backends import assert_same
from pipeline_cases import LAYOUTS, POINTS, ROWS, SHAPE, STOCK, OwnGzip, served
from stores import sample
from written import files_in
from zarrjet.zarr import use_context

pytestmark = [
    pytest.mark.filterwarnings("error::zarrjet.FallbackWarning"),
    pytest.mark.usefixtures("pipeline"),
]

expecting = functools.partial(served, "write")


def read_by_stock(path):
    with zarr.config.set(STOCK):
        return zarr.open_array(path, mode="r")[...]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_selection_is_one_zarrjet_write(tmp_path, layout):
    array = zarr.create_array(tmp_path, shape=SHAPE, dtype="i4", fill_value=9, **LAYOUTS[layout])
    values, new = np.full(SHAPE, 9, "i4"), sample(SHAPE, "int32")
    with expecting(handled=10) as growth:
        array[1:10:3, 4:, ::8] = values[1:10:3, 4:, ::8] = new[1:10:3, 4:, ::8]
        array[8:] = values[8:] = np.asfortranarray(new[:3])
        array[2, 13, 8] = values[2, 13, 8] = -1
        array[3:6, 2] = values[3:6, 2] = -2
        array.oindex[[9, 0, 4], :, 1:8:2] = values[[9, 0, 4], :, 1:8:2] = new[:3, :, :4]
        array.oindex[ROWS, 7, [8, 1]] = values[np.ix_(ROWS, [7], [8, 1])] = -3
        array.oindex[[6, 6], 0] = values[[6, 6], 0] = new[5, :2]
        array.vindex[POINTS] = values[POINTS] = new[POINTS]
        array.vindex[[10, 0], [1, 13], [4, 4]] = values[[10, 0], [1, 13], [4, 4]] = -4
        array.append(new[:2])
    assert_same(read_by_stock(tmp_path), np.concatenate([values, new[:2]]))
    assert growth["bytes_written"] > 0


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("dtype", ["?", ">i4", "c8", "M8[s]"])
def test_data_types_and_arrays_without_dimensions(tmp_path, version, dtype):
    values = np.arange(6).astype(dtype)
    options = {"dtype": dtype, "zarr_format": version, "fill_value": None}
    with expecting(handled=2):
        zarr.create_array(tmp_path / "a", shape=(6,), chunks=(4,), **options)[:] = values
        zarr.create_array(tmp_path / "b", shape=(), **options)[()] = values[1]
    assert read_by_stock(tmp_path / "a").tolist() == values.tolist()
    assert read_by_stock(tmp_path / "b") == values[1]


@pytest.mark.parametrize("shards", [None, (4,)])
@pytest.mark.parametrize("write_empty", [False, True])
def test_the_same_chunks_are_stored_as_by_the_stock_pipeline(tmp_path, shards, write_empty):
    def write(path):
        config = {"write_empty_chunks": write_empty}
        array = zarr.create_array(
            path, shape=11, dtype="u1", chunks=2, shards=shards, config=config
        )
        array[:] = 1
        array[2:] = 0
        return sorted(files_in(path)), array[:].tolist()

    with zarr.config.set(STOCK):
        expected = write(tmp_path / "stock")
    with expecting(config=2) if write_empty else expecting(handled=2):
        assert write(tmp_path / "zarrjet") == expected


def test_a_read_only_store_refuses_as_zarr_does(tmp_path):
    zarr.create_array(tmp_path, shape=4, dtype="u1")
    with expecting(), pytest.raises(ValueError, match="read-only"):
        zarr.open_array(tmp_path, mode="r")[:] = 1
    assert sorted(files_in(tmp_path)) == ["zarr.json"]


def test_what_zarrjet_cannot_write_falls_back(tmp_path):
    values = np.arange(8.0)
    with expecting(codec=1, data_type=1, selection=1):
        zarr.create_array(tmp_path / "codec", data=values, compressors=OwnGzip())
        zarr.create_array(tmp_path / "text", shape=2, dtype=str)[:] = ["a", "bc"]
        zarr.create_array(tmp_path / "row", shape=(2, 8), dtype="f8")[:] = values[None]
    assert_same(read_by_stock(tmp_path / "row"), np.stack([values, values]))
    assert read_by_stock(tmp_path / "text").tolist() == ["a", "bc"]


def test_merging_with_a_damaged_chunk_raises_zarrs_own_error(tmp_path):
    array = zarr.create_array(tmp_path, data=np.ones(7), chunks=(4,), compressors=Crc32cCodec())
    (tmp_path / "c/1").write_bytes(bytes(36))
    with expecting(error=1), pytest.raises(ValueError, match="checksum") as raised:
        array[5] = 2
    assert "c/1" in raised.value.__notes__[-1]
    with expecting(handled=1):
        array[4:] = 3
    assert read_by_stock(tmp_path).tolist() == [1, 1, 1, 1, 3, 3, 3]


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize("version", [2, 3])
def test_xarray_writes_and_appends_a_dataset(tmp_path, device, version):
    values = sample((6, 40, 50))
    dataset = xr.Dataset({"heat": (("t", "y", "x"), values)}, coords={"t": np.arange(6)})
    placed = dataset
    if device == "cuda":
        import cupy

        placed = dataset.copy(data={"heat": cupy.asarray(values)})
    blosc = numcodecs.Blosc() if version == 2 else BloscCodec()
    encoding = {"heat": {"chunks": (3, 40, 50), "compressors": [blosc]}}
    with (
        zj.Context(device, encoder="auto" if device == "cpu" else "native") as context,
        use_context(context),
        expecting(handled=4) as growth,
    ):
        placed.isel(t=slice(4)).to_zarr(tmp_path, zarr_format=version, encoding=encoding)
        placed.isel(t=slice(4, None)).to_zarr(tmp_path, append_dim="t")
    assert growth["bytes_encoded_cpu" if device == "cpu" else "bytes_encoded_gpu"] > 0
    with zarr.config.set(STOCK):
        xr.testing.assert_identical(xr.open_zarr(tmp_path, chunks=None), dataset)


@pytest.mark.gpu
def test_gpu_buffers_are_encoded_there_after_the_work_on_any_stream(tmp_path):
    import cupy

    values = sample((8, 1024, 1024), "uint32")  # doubling a NaN has no one result
    options = {"shape": values.shape, "dtype": values.dtype, "chunks": (1, 1024, 1024)}
    with zarr.config.enable_gpu(), expecting(handled=2) as growth:
        array = zarr.create_array(tmp_path, compressors=BloscCodec(clevel=1), **options)
        with cupy.cuda.Stream(non_blocking=True):
            array[:] = cupy.asarray(values) * 2
        array[0, :5] = 1
    values *= 2
    values[0, :5] = 1
    assert growth["bytes_encoded_gpu"] >= values.nbytes
    assert_same(read_by_stock(tmp_path), values)


def test_a_value_that_a_filter_would_wrap_is_refused(tmp_path):
    narrow = numcodecs.AsType("u1", "i4")
    array = zarr.create_array(tmp_path, data=np.ones(4, "i4"), zarr_format=2, filters=narrow)
    with pytest.raises(zj.ArgumentError, match="300"):
        array[1] = 300
    assert read_by_stock(tmp_path).tolist() == [1, 1, 1, 1]

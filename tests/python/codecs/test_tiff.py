"""The codecs of virtual TIFF stores, judged by tifffile and by predictors written in NumPy."""

import io
import json
import lzma
import zlib

import numcodecs
import numpy as np
import pytest
import zarr

import zarrjet as zj
from backends import assert_same, counting, run_python
from zarrjet.cli import main


def samples(shape, dtype):
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    return np.frombuffer(np.random.default_rng(0).bytes(size), dtype).reshape(shape)


def predicted(tile, predictor, axis):
    """The bytes of a tile, in its byte order."""
    stride = int(np.prod(tile.shape[axis:][1:]))
    rows = np.ascontiguousarray(tile).reshape(-1, tile.shape[axis] * stride)
    words = rows.view(rows.dtype.str.replace(rows.dtype.kind, "u"))
    if predictor == 3:
        planes = words.astype(words.dtype.newbyteorder(">")).view("u1").reshape(*rows.shape, -1)
        words = planes.transpose(0, 2, 1).reshape(len(rows), -1)
    steps = words.copy()
    steps[:, stride:] -= words[:, :-stride]
    return steps.tobytes()


def write_v2(path, tile, filters, compressor, chunk):
    document = {"zarr_format": 2, "shape": tile.shape, "chunks": tile.shape, "order": "C"}
    document |= {"dtype": tile.dtype.str, "fill_value": 0}
    (path / ".zarray").write_text(
        json.dumps(document | {"filters": filters, "compressor": compressor})
    )
    (file := path / ".".join("0" * tile.ndim)).write_bytes(chunk)
    return file


def write_v3(path, tile, codecs, chunk):
    grid = {"name": "regular", "configuration": {"chunk_shape": tile.shape}}
    document = {"zarr_format": 3, "node_type": "array", "shape": tile.shape, "chunk_grid": grid}
    document |= {"data_type": tile.dtype.name, "fill_value": 0, "chunk_key_encoding": "v2"}
    (path / "zarr.json").write_text(json.dumps(document | {"codecs": codecs}))
    (file := path / ".".join("0" * tile.ndim)).write_bytes(chunk)
    return file


def v2_predictor(tile, predictor, axis):
    name = "imagecodecs_delta" if predictor == 2 else "imagecodecs_floatpred"
    return {"id": name, "axis": axis, "dist": 1, "shape": tile.shape, "dtype": tile.dtype.str}


def endian(tile):
    return {"endian": "big" if tile.dtype.byteorder == ">" else "little"}


def check_both_ways(backend, file, tile):
    """The chunk reads on the backend's own side, and is written again as it was."""
    context, stored = backend.forced(), zlib.decompress(file.read_bytes())
    array = context.open(file.parent, "r+")
    with counting(context) as growth:
        assert_same(array[...], tile)
        assert_same(array[..., 1::2], tile[..., 1::2])
    assert (growth["bytes_decoded_cpu"] == 0) == (backend.name != "host")
    file.unlink()
    array[...] = tile
    assert zlib.decompress(file.read_bytes()) == stored


TILES = [
    (2, "u1", (5, 33, 3), -2),
    (2, "<u2", (300, 17), -1),
    (2, ">i2", (2, 7, 19, 4), -2),
    (2, ">f4", (4, 9), -1),
    (2, "<i8", (3, 5, 300), -2),
    (2, "<u2", (2, 20_000, 2), -2),
    (3, "<f4", (300, 17), -1),
    (3, ">f4", (5, 33, 3), -2),
    (3, "<f2", (5, 33, 3), -2),
    (3, ">f8", (2, 3000), -1),
]


@pytest.mark.parametrize(("predictor", "dtype", "shape", "axis"), TILES)
def test_predictors_as_tifffile_describes_them(
    backend, tmp_path, zarr_format, predictor, dtype, shape, axis
):
    tile = samples(shape, dtype)
    chunk = zlib.compress(predicted(tile, predictor, axis))
    first = v2_predictor(tile, predictor, axis)
    if zarr_format == 2:
        file = write_v2(tmp_path, tile, [first], {"id": "zlib"}, chunk)
    else:
        codecs = [{"name": first["id"], "configuration": {"axis": axis, "dist": 1}}]
        codecs += [{"name": "bytes", "configuration": endian(tile)}] if predictor == 2 else []
        file = write_v3(tmp_path, tile, [*codecs, {"name": "imagecodecs_zlib"}], chunk)
    check_both_ways(backend, file, tile)


@pytest.mark.parametrize("chunky", [False, True])
@pytest.mark.parametrize(("predictor", "dtype"), [(2, "<u2"), (2, ">u2"), (3, "<f4"), (3, ">f4")])
def test_predictors_as_virtual_tiff_describes_them(backend, tmp_path, predictor, dtype, chunky):
    tile = samples((3, 6, 11), dtype)
    stored = predicted(tile.transpose(1, 2, 0), predictor, -2) if chunky else None
    codecs = [{"name": "HorizontalDeltaCodec"}]
    if predictor == 3:
        settings = {"shape": tile.shape, "dtype": "<f4", "axis": -1, "dist": 1}
        codecs = [{"name": "imagecodecs_floatpred", "configuration": settings}]
    if chunky:
        codecs.append({"name": "transpose", "configuration": {"order": [0, 2, 1]}})
    codecs.append({"name": "ChunkyCodec" if chunky else "bytes", "configuration": endian(tile)})
    chunk = zlib.compress(stored or predicted(tile, predictor, -1))
    file = write_v3(tmp_path, tile, [*codecs, {"name": "imagecodecs_deflate"}], chunk)
    check_both_ways(backend, file, tile)


@pytest.mark.parametrize(
    ("name", "library"),
    [("zstd", numcodecs.Zstd()), ("zlib", numcodecs.Zlib()), ("lzma", numcodecs.LZMA())],
)
def test_compressors_under_imagecodecs_names(backend, tmp_path, name, library):
    tile = samples((8, 8), "<u2")
    compressor = {"id": f"imagecodecs_{name}", "level": None}
    file = write_v2(tmp_path, tile, None, compressor, library.encode(tile))
    array = backend.forced().open(tmp_path, "r+")
    assert array.gpu_decodable == (name != "lzma")
    assert_same(array[...], tile)
    array[...] = tile[::-1]
    assert bytes(library.decode(file.read_bytes())) == tile[::-1].tobytes()


def test_what_only_imagecodecs_decodes_names_it(tmp_path):
    tile = samples((8, 8), "<u2")
    write_v2(tmp_path, tile, None, {"id": "imagecodecs_deflate", "raw": True}, b"")
    with pytest.raises(zj.UnsupportedError, match=r"no zlib header.*Install imagecodecs"):
        zj.open(tmp_path, device="cpu")


def test_a_short_tile_is_corrupt(backend, tmp_path):
    tile = samples((8, 8), "<f4")
    chunk = lzma.compress(predicted(tile[:4], 3, -1))
    write_v2(tmp_path, tile, [v2_predictor(tile, 3, -1)], {"id": "lzma"}, chunk)
    with pytest.raises(zj.CorruptChunkError):
        backend.forced().open(tmp_path)[...]


def test_a_copy_may_have_other_chunks(tmp_path):
    tile, source, copy = samples((8, 8), "<u2"), tmp_path / "a", tmp_path / "b"
    source.mkdir()
    write_v2(source, tile, [v2_predictor(tile, 2, -1)], None, predicted(tile, 2, -1))
    assert main(["copy", str(source), str(copy), "--chunks", "3,5", "--device", "cpu"]) == 0
    assert_same(zj.open(copy, device="cpu")[...], tile)


def virtual_store(folder, image, zarr_format, **options):
    """Writes a TIFF of pixels, and then the keys of tifffile's references to it as files."""
    pytest.importorskip("imagecodecs")
    tifffile = pytest.importorskip("tifffile")
    file, references = folder / "image.tif", io.StringIO()
    tifffile.imwrite(file, image, tile=(16, 32), photometric="rgb", **options)
    with tifffile.imread(file, aszarr=True) as store:
        store.write_fsspec(references, url="", zarr_format=zarr_format)
    stored = file.read_bytes()
    for key, value in json.loads(references.getvalue()).items():
        (path := folder / "store" / key).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            value.encode() if isinstance(value, str) else stored[value[1] :][: value[2]]
        )
    return folder / "store"


@pytest.mark.parametrize(
    ("dtype", "predictor", "compression"),
    [(">u2", 2, "zstd"), ("<f4", 3, "zlib"), (">f8", 3, "zstd"), ("<f4", 34894, "zlib")],
)
def test_what_tifffile_writes(backend, tmp_path, zarr_format, dtype, predictor, compression):
    image, context = samples((40, 50, 3), dtype), backend.forced()
    store = virtual_store(
        tmp_path, image, zarr_format, predictor=predictor, compression=compression
    )
    with counting(context) as growth:
        assert_same(context.open(store)[...], image)
    assert (growth["bytes_decoded_cpu"] == 0) == (backend.name != "host")


def test_a_command_registers_imagecodecs_itself(tmp_path, zarr_format):
    image, copy = samples((40, 50, 3), "<u2"), tmp_path / "copy"
    store = virtual_store(tmp_path, image, zarr_format, predictor=2, compression="lzw")
    code = "import sys, zarrjet.cli; sys.exit(zarrjet.cli.main())"
    run_python(code, "copy", store, copy, "--device=cpu", f"--zarr-format={5 - zarr_format}")
    assert_same(zarr.open_array(copy)[...], image)

"""Codecs that only numcodecs' and zarr's registries have, judged by zarr-python."""

import dataclasses
import json
import pickle
import threading
import zlib

import numcodecs
import numpy as np
import pytest
import xarray as xr
import zarr
from zarr.abc.codec import ArrayArrayCodec, ArrayBytesCodec, BytesBytesCodec
from zarr.codecs import TransposeCodec
from zarr.dtype import Float64

import zarrjet as zj
from backends import assert_same, counting, run_python
from zarrjet.cli import main

VALUES = np.arange(1, 241, dtype="i4").reshape(12, 20) ** 2


def registered(kind):
    kind.codec_id = f"test_{kind.__name__.lower()}"
    numcodecs.register_codec(kind)
    return kind


@registered
class Image(numcodecs.abc.Codec):
    """As image formats do, it needs the chunk's type and shape, and gives an array."""

    def encode(self, buf):
        return zlib.compress(json.dumps([buf.dtype.str, buf[::-1, :].tolist()]).encode())

    def decode(self, buf, out=None):
        dtype, rows = json.loads(zlib.decompress(buf))
        return np.array(rows[::-1], dtype)


@registered
class Widen(numcodecs.abc.Codec):
    def encode(self, buf):
        return np.frombuffer(buf, "u1").astype("f8")

    def decode(self, buf, out=None):
        return np.frombuffer(buf, "f8").astype("u1")


@registered
class Negate(numcodecs.abc.Codec):
    """It takes the type from the array that it is given, in both directions."""

    def encode(self, buf):
        return -np.asarray(buf)

    def decode(self, buf, out=None):
        return -np.asarray(buf)


@registered
class Drift(numcodecs.abc.Codec):
    """As with JPEG, values change each time that they are encoded."""

    def encode(self, buf):
        return np.frombuffer(buf, "i4") + 1

    def decode(self, buf, out=None):
        return buf


@registered
class Faulty(numcodecs.abc.Codec):
    def __init__(self, fault):
        self.fault = fault

    def encode(self, buf):
        if self.fault == "raises":
            raise KeyError("no way")
        return {"short": b"abc", "none": None, "objects": np.full(120, None)}[self.fault]

    def decode(self, buf, out=None):
        return self.encode(buf)


@registered
class Held(numcodecs.abc.Codec):
    """Decodes only while `free` is set."""

    entered, free, calls = threading.Event(), threading.Event(), 0

    def encode(self, buf):
        return buf

    def decode(self, buf, out=None):
        Held.calls += 1
        Held.entered.set()
        assert Held.free.wait(30)
        return buf


@registered
class Wrapper(numcodecs.abc.Codec):
    def __init__(self, inner=None):
        self.inner = inner

    def encode(self, buf):
        return buf

    def decode(self, buf, out=None):
        return numcodecs.get_codec(self.inner).decode(buf) if self.inner else pickle.loads(buf)


@registered
class Alias(numcodecs.Pickle):
    pass


class Named:
    is_fixed_size = False

    def __init_subclass__(cls):
        zarr.registry.register_codec(f"test.{cls.__name__}", cls)

    @classmethod
    def from_dict(cls, data):
        return cls()

    def to_dict(self):
        return {"name": f"test.{type(self).__name__}"}

    def compute_encoded_size(self, input_byte_length, chunk_spec):
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Halve(Named, ArrayArrayCodec):
    def resolve_metadata(self, spec):
        return dataclasses.replace(spec, dtype=Float64(), fill_value=spec.fill_value / 2)

    async def _encode_single(self, chunk, spec):
        return type(chunk)(chunk.as_numpy_array() / 2)

    async def _decode_single(self, chunk, spec):
        return type(chunk)((chunk.as_numpy_array() * 2).astype(spec.dtype.to_native_dtype()))


@dataclasses.dataclass(frozen=True)
class Flatten(Named, ArrayArrayCodec):
    def resolve_metadata(self, spec):
        return dataclasses.replace(spec, shape=(int(np.prod(spec.shape)),))

    async def _encode_single(self, chunk, spec):
        return type(chunk)(chunk.as_numpy_array().ravel("F"))

    async def _decode_single(self, chunk, spec):
        return type(chunk)(chunk.as_numpy_array().reshape(spec.shape, order="F"))


@dataclasses.dataclass(frozen=True)
class Text(Named, ArrayBytesCodec):
    async def _encode_single(self, chunk, spec):
        return spec.prototype.buffer.from_bytes(
            json.dumps(chunk.as_numpy_array().tolist()).encode()
        )

    async def _decode_single(self, chunk, spec):
        values = np.array(json.loads(chunk.to_bytes()), spec.dtype.to_native_dtype())
        assert values.shape == spec.shape
        return spec.prototype.nd_buffer.from_numpy_array(values)


@dataclasses.dataclass(frozen=True)
class Reverse(Named, BytesBytesCodec):
    async def _encode_single(self, chunk, spec):
        return spec.prototype.buffer.from_bytes(chunk.to_bytes()[::-1])

    _decode_single = _encode_single


CHAINS = {
    "v2 compressor": {"zarr_format": 2, "compressors": Image()},
    "v2 big-endian": {"zarr_format": 2, "compressors": Image(), "dtype": ">i4"},
    "v2 filter": {"zarr_format": 2, "filters": [numcodecs.Delta("i4"), Widen()]},
    "v2 filter and compressor": {"zarr_format": 2, "filters": [Negate()], "compressors": Image()},
    "v2 before a native filter": {"zarr_format": 2, "filters": [Negate(), numcodecs.Delta("i4")]},
    "filter": {"filters": [Halve(), TransposeCodec(order=(1, 0))]},
    "reshaping filter": {"filters": [Flatten()], "serializer": Text()},
    "serializer": {"filters": [TransposeCodec(order=(1, 0))], "serializer": Text()},
    "compressor": {"compressors": [Reverse()]},
    "shards": {
        "shards": (12, 12),
        "filters": [Halve()],
        "serializer": Text(),
        "compressors": [Reverse()],
    },
}


def create_with_zarr(path, chain):
    options = {"shape": VALUES.shape, "dtype": "i4", "chunks": (4, 6), "fill_value": 7}
    array = zarr.create_array(path, **options | CHAINS[chain])
    array[:8] = VALUES[:8]
    return array


@pytest.mark.parametrize("chain", CHAINS)
def test_reads_and_writes_agree_with_zarr(backend, tmp_path, chain):
    theirs, context = create_with_zarr(tmp_path, chain), backend.forced()
    ours = context.open(tmp_path, "r+")
    assert not ours.gpu_decodable
    with counting(context) as growth:
        assert_same(ours[...], theirs[...])
        assert_same(
            zj.stack([ours.lazy[1:3], ours.lazy[7:9]]).read(), theirs[...][[[1, 2], [7, 8]]]
        )
        expected = theirs[...]
        ours[3:11, 5:] = expected[3:11, 5:] = -VALUES[3:11, 5:]
    assert growth["bytes_decoded_cpu"] > 0
    assert growth["bytes_encoded_cpu"] > 0
    assert np.array_equal(theirs[...], expected)


@pytest.mark.parametrize("chain", ["v2 compressor", "shards"])
def test_creating_copying_and_pickling(host, tmp_path, chain):
    array = host.create(tmp_path / "a", data=VALUES, chunks=(4, 6), **CHAINS[chain])
    assert_same(pickle.loads(pickle.dumps(array.lazy[2:])).read(), VALUES[2:])
    for name, options in ("same", []), ("plain", ["--no-filters", "--compressors", "auto"]):
        copy = tmp_path / name
        assert main(["copy", str(tmp_path / "a"), str(copy), "--device", "cpu", *options]) == 0
        assert_same(zarr.open_array(copy)[...], VALUES)
        assert host.open(copy).gpu_decodable == (name == "plain")


@pytest.mark.parametrize("chain", ["v2 filter and compressor", "shards"])
def test_a_copy_in_the_other_version_has_standard_codecs(host, tmp_path, chain):
    theirs, copy = create_with_zarr(tmp_path / "a", chain), tmp_path / "b"
    other = f"--zarr-format={5 - theirs.metadata.zarr_format}"
    assert main(["copy", str(tmp_path / "a"), str(copy), "--device=cpu", other]) == 0
    assert_same(zarr.open_array(copy)[...], theirs[...])
    assert host.open(copy).codecs[-1]["name"] == "blosc"


def test_a_copy_replaces_a_compressor_that_changes_values(tmp_path, capsys):
    source, copy = tmp_path / "a", tmp_path / "b"
    theirs = zarr.create_array(source, data=VALUES, compressors=Drift(), zarr_format=2)
    assert main(["copy", str(source), str(copy), "--device=cpu"]) == 0
    assert "without its filters and registered codecs" in capsys.readouterr().err
    assert_same(zarr.open_array(copy)[...], theirs[...])
    asked = '--compressors=[{"id": "test_drift"}]'
    assert main(["copy", str(copy), str(tmp_path / "c"), "--device=cpu", asked]) == 1
    assert f"cannot copy {copy} with these compressors" in capsys.readouterr().err


@pytest.mark.parametrize("chain", ["v2 compressor", "shards"])
def test_prefetch_and_xarray(backend, tmp_path, chain):
    options = {"data": VALUES, "chunks": (4, 6), "dimension_names": ["y", "x"]} | CHAINS[chain]
    context = backend.forced()
    group = context.create_group(tmp_path, zarr_format=options.pop("zarr_format", 3))
    array = group.create_array("v", **options)
    batches = context.prefetch(array.lazy[i : i + 5].astype("f8") for i in range(7))
    for i, batch in zip(range(7), batches, strict=True):
        assert_same(batch, VALUES[i : i + 5].astype("f8"))
    dataset = xr.open_dataset(tmp_path, engine="zarrjet", device="cpu")
    assert_same(dataset["v"][3:, ::2].values, VALUES[3:, ::2])


def with_compressor(path, compressor, chunk=b"stored", filters=None):
    zarr.create_array(path, shape=(240,), dtype="i4", zarr_format=2, compressors=None)
    document = json.loads((path / ".zarray").read_text())
    (path / ".zarray").write_text(
        json.dumps(document | {"compressor": compressor, "filters": filters})
    )
    (path / "0").write_bytes(chunk)
    return path


@pytest.mark.parametrize(
    ("fault", "words"),
    [("raises", "no way"), ("short", "3 bytes"), ("none", "NoneType"), ("objects", "objects")],
)
def test_a_codec_that_fails_or_gives_the_wrong_thing(backend, tmp_path, fault, words):
    with_compressor(tmp_path, {"id": "test_faulty", "fault": fault})
    array = backend.forced().open(tmp_path, "r+")
    with pytest.raises(zj.CorruptChunkError, match=f"test_faulty.*{words}") as caught:
        array[...]
    assert isinstance(caught.value.__cause__, KeyError) == (fault == "raises")
    if fault != "short":
        with pytest.raises(zj.ArgumentError, match=words):
            array[...] = 1
        assert (tmp_path / "0").read_bytes() == b"stored"


@pytest.mark.parametrize(
    "compressor",
    [
        {"id": "pickle"},
        {"id": "json2"},
        {"id": "test_alias"},
        {"id": "test_wrapper", "inner": {"id": "pickle"}},
        {"id": "test_wrapper", "inner": {"id": "test_wrapper", "inner": {"id": "test_alias"}}},
    ],
)
@pytest.mark.parametrize("filters", [None, [{"id": "test_negate"}]])
def test_object_codecs_are_refused(host, tmp_path, compressor, filters):
    with pytest.raises(zj.UnsupportedError, match=f"{compressor['id']}.*object codec"):
        host.open(with_compressor(tmp_path, compressor, filters=filters))


@pytest.mark.parametrize(
    "codec",
    [{"name": "numcodecs.pickle"}, {"name": "numcodecs.zfpy", "configuration": {"id": "pickle"}}],
)
def test_object_codecs_are_refused_in_v3(host, tmp_path, codec):
    document = host.create(tmp_path, shape=1, dtype="i4").metadata
    (tmp_path / "zarr.json").write_text(json.dumps(document | {"codecs": [codec]}))
    with pytest.raises(zj.UnsupportedError, match="object codec"):
        host.open(tmp_path)


def test_a_codec_cannot_unpickle_unannounced(host, tmp_path):
    with_compressor(tmp_path, {"id": "test_wrapper"}, pickle.dumps(VALUES))
    with pytest.raises(zj.CorruptChunkError, match="it unpickles"):
        host.open(tmp_path)[...]
    assert_same(pickle.loads(pickle.dumps(VALUES)), VALUES)


def test_a_codec_that_only_decodes(host, tmp_path, monkeypatch):
    def refuse(self, buf):
        raise NotImplementedError

    create_with_zarr(tmp_path, "v2 compressor")
    monkeypatch.setattr(Image, "encode", refuse)
    with pytest.raises(zj.UnsupportedError, match="does not encode"):
        host.open(tmp_path, "r+")[0] = 1
    assert_same(host.open(tmp_path)[:8], VALUES[:8])


def test_a_missing_codec_names_its_package(host, tmp_path, monkeypatch):
    monkeypatch.delitem(numcodecs.registry.codec_registry, "pcodec", raising=False)
    with pytest.raises(zj.UnsupportedError, match=r'"pcodec" is not supported.*Install pcodec'):
        host.open(with_compressor(tmp_path, {"id": "pcodec"}))


def test_a_cancelled_read_decodes_no_further_chunk(backend, tmp_path):
    zarr.create_array(tmp_path, data=VALUES, chunks=(1, 20), zarr_format=2, compressors=Held())
    Held.entered.clear()
    Held.free.clear()
    Held.calls = 0
    with backend.new_context(threads=1) as context:
        future = context.open(tmp_path).lazy[...].read_async()
        assert Held.entered.wait(30)
        threading.Timer(0.2, Held.free.set).start()
        future.cancel()
    assert Held.calls == 1


def test_forks_interrupts_and_exit(tmp_path):
    code = """
        import atexit, os, signal, sys, threading, time
        import numcodecs, numpy as np, zarrjet as zj

        class Slow(numcodecs.Zlib):
            codec_id, delay = "test_slow", 0

            def encode(self, buf):
                time.sleep(Slow.delay)
                return super().encode(buf)

            def decode(self, buf, out=None):
                time.sleep(Slow.delay)
                return super().decode(buf)

        numcodecs.register_codec(Slow)
        atexit.register(lambda: print(array[1]))
        values, options = np.arange(4000), {"zarr_format": 2, "compressors": Slow()}
        context = zj.Context("cpu", threads=2)
        array = context.create(sys.argv[1], data=values, chunks=(2000,), **options)
        if (child := os.fork()) == 0:
            os._exit(int((zj.open(sys.argv[1], device="cpu")[...] != values).any()))
        assert os.waitpid(child, 0)[1] == 0

        signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
        Slow.delay = 0.3
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            array[...]
            time.sleep(30)
        except KeyboardInterrupt:
            print("interrupted")
        array.write_async(..., -values)
    """
    assert run_python(code, tmp_path).stdout == "interrupted\n-1\n"
    stored = zlib.decompress((tmp_path / "1").read_bytes())
    assert np.array_equal(np.frombuffer(stored, "i8"), -np.arange(2000, 4000))

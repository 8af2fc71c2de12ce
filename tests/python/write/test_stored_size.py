"""A store takes at most 1.1 times the space that the codec's own library gives it."""

import functools

import numcodecs as nc
import numpy as np
import pytest

from backends import Backend, counting
from written import assert_stored, chunk_keys, document, files_in, writer
from zarrjet.bench.fields import make_fields, make_labels

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

# Three of the GPU's blocks. Shorter streams get another search.
SIZE = 3 * 2**17


def rng():
    return np.random.default_rng(0)


@functools.cache
def field(name):
    return make_fields(512)[name][:512, :512].copy()


def rounded(bits):
    return nc.BitRound(bits).encode(field("air")).view("f4").reshape(512, 512)


def drawn(table, size=SIZE):
    return table[rng().integers(0, len(table), size // table[0].nbytes)]


def noise(*shape, dtype="f4"):
    return rng().normal(0, 10_000, shape).astype(dtype)


def counts(mean, dtype):
    return rng().poisson(mean, (SIZE // 1000 // np.dtype(dtype).itemsize, 1000)).astype(dtype)


def drifting(length):
    """A tenth of the values change from each row to the next."""
    random, rows = rng(), [noise(length)]
    while len(rows) * length < SIZE // 4:
        rows.append(np.where(random.random(length) < 0.1, rows[-1] * 1.37, rows[-1]))
    return np.concatenate(rows)


def disk():
    y, x = np.ogrid[:256, :1024]
    return np.hypot(y - 400, x - 500) < 350


VALUES = {
    "rounded": lambda: rounded(8)[:192],
    "unpacked": lambda: np.rint(field("air")[:96].astype("f8") * 500) / 500 + 12,
    "decimals": lambda: np.round(rng().normal(0, 5, SIZE // 8), 3),
    "labels": lambda: make_labels((12, 64, 64)),
    "labels-u4": lambda: make_labels((12, 64, 128)).astype("u4"),
    "mask": lambda: np.isnan(field("ocean")),
    "padding-mask": lambda: np.arange(512) < rng().integers(0, 512, (SIZE // 512, 1)),
    "disk": disk,
    "rare-counts": lambda: counts(0.003, "u1"),
    "sparse-counts": lambda: counts(0.03, "i4"),
    "wide-counts": lambda: counts(3, "i8"),
    "byte-counts": lambda: counts(8, "u1"),
    "short-counts": lambda: counts(8, "u2"),
    "rows-of-16": lambda: drawn(noise(6000, 4)),
    "rows-of-128": lambda: drawn(noise(800, 32)),
    "rows-of-400": lambda: drawn(noise(250, 100), 2**20),
    "odd-rows": lambda: drawn(noise(1500, 37, dtype="i4").astype("u1")),
    "rounded-rows": lambda: drawn(rounded(7).reshape(-1, 16)[:3000]),
    "one-row": lambda: np.tile(noise(300), (330, 1)),
    "one-plane": lambda: np.tile(noise(100, 200), (5, 1, 1)),
    "one-sparse-row": lambda: np.tile(counts(0.05, "i2")[:10].ravel(), 20),
    "drifting": lambda: drifting(40_000),
}
FIELDS = ["rounded", "labels", "mask"]
COUNTS = [name for name in VALUES if name.endswith("counts")]


@functools.cache
def values_of(name):
    return VALUES[name]()


def store(backend, path, values, compressor, encoder, filters=None):
    """As one chunk. Returns its size, and how many of its bytes the GPU has encoded."""
    context = writer(backend, encoder)
    layout = {"chunks": values.shape, "compressors": compressor, "filters": filters}
    with counting(context) as growth:
        data = backend.to_device(values)
        context.create(path, data=data, zarr_format=2, overwrite=True, fsync=False, **layout)
    (key,) = chunk_keys(path)
    return (path / key).stat().st_size, growth["bytes_encoded_gpu"]


def assert_near_the_reference(backend, path, values, compressor, encoder, name=""):
    __tracebackhide__ = True
    size, on_gpu = store(backend, path, values, compressor, encoder)
    assert on_gpu == (values.nbytes if encoder == "native" else 0)
    assert bytes(compressor.decode((path / chunk_keys(path)[0]).read_bytes())) == values.tobytes()
    assert size <= 1.1 * len(compressor.encode(values)), name


# These are all at levels that "auto" gives to the GPU.
ON_THE_GPU = [
    (nc.Zstd(0), list(VALUES)),
    (nc.Zstd(1), [*COUNTS, "padding-mask", "one-row"]),
    (nc.GZip(5), [*FIELDS, "unpacked", "decimals", "one-row"]),
    (nc.Blosc("zstd", 1, 0), COUNTS),
    (nc.Blosc("zstd", 2, 0), ["rare-counts", "sparse-counts", "rows-of-16"]),
    (nc.Blosc("zstd", 3, 2), [*FIELDS, "rows-of-128", "one-plane"]),
    (nc.Blosc("zlib", 3, 2), ["mask", "rows-of-128"]),
    (nc.Blosc("lz4", 5, 0), FIELDS),
    (nc.Blosc("lz4", 5, 1), [*FIELDS, "one-plane"]),
    (nc.Blosc("lz4", 5, 2), [*FIELDS, "one-plane"]),
    (nc.Blosc("lz4", 5, 2, 16384), FIELDS),
]


@pytest.mark.parametrize(("compressor", "names"), ON_THE_GPU, ids=[repr(c) for c, _ in ON_THE_GPU])
def test_the_gpu_is_near_the_reference(gpu_backend, tmp_path, compressor, names):
    for name in names:
        assert_near_the_reference(
            gpu_backend, tmp_path, values_of(name), compressor, "native", name
        )


def test_lz4_finds_long_repeats_in_the_block_before(gpu_backend, tmp_path):
    values = np.resize(noise(11_000), SIZE // 4)
    assert_near_the_reference(gpu_backend, tmp_path, values, nc.LZ4(), "native")


@pytest.mark.gpu
@pytest.mark.parametrize("compressor", [nc.Zstd(0), nc.GZip(5), nc.Blosc("zstd", 3, 2)], ids=repr)
def test_a_gpu_finds_the_same_repeats_on_every_run(tmp_path, compressor):
    """And those that its code finds on the host."""
    backends = [Backend("cuda")] * 2
    if Backend("emulated").context().device_name == "emulated":
        backends.append(Backend("emulated"))
    for name in VALUES:
        runs = []
        for backend in backends:
            store(backend, tmp_path, values_of(name), compressor, "native")
            runs.append(files_in(tmp_path))
        assert all(run == runs[0] for run in runs), name


@pytest.mark.parametrize(
    "compressor",
    [
        nc.Zlib(5),
        nc.Zlib(6),
        nc.Blosc("lz4", 5, 1),
        nc.Blosc("lz4", 5, 1, 4096),
        nc.Blosc("lz4hc", 2, 1),
        nc.Blosc("blosclz", 5, 1),
        nc.Blosc("zstd", 5, 1),
    ],
    ids=repr,
)
def test_the_host_is_near_the_reference(tmp_path, compressor):
    for name in ("labels-u4", "mask", "sparse-counts", "one-plane"):
        assert_near_the_reference(
            Backend("host"), tmp_path, values_of(name), compressor, None, name
        )


def curvilinear():
    y, x = np.ogrid[30:70:40j, -20:40:400j]
    return (x / np.cos(np.radians(y))).astype("f4")


def classes():
    labels = make_labels((4, 128, 128))
    return np.unique(labels, return_inverse=True)[1] % 3 == 0


# libdeflate alone exceeds the bound on each.
FOR_ZLIB = {
    "ramp": (nc.GZip(5), lambda: np.arange(16_000, dtype="f4")),
    "padded-ramp": (nc.Zlib(1), lambda: np.pad(np.arange(5000, dtype="f4"), (0, 20_000))),
    "ramp-in-blosc": (nc.Blosc("zlib", 3, 0), lambda: (np.arange(18_000) / 100 - 180).astype("f4")),
    "doubles": (nc.Zlib(1), lambda: np.linspace(0, 1, 50_000)),
    "indices": (nc.Zlib(1), lambda: np.arange(10_000, dtype="i4")),
    "curvilinear": (nc.Zlib(1), curvilinear),
    "ramp-in-planes": (nc.Blosc("zlib", 1, 1), lambda: np.arange(5000, dtype="f4")),
    "row-starts": (nc.GZip(1), lambda: np.cumsum(rng().poisson(10, 2**17)).astype("i4")),
    "even-doubles": (nc.Zlib(4), lambda: np.linspace(0, 1, 2**16)),
    "row-starts-in-planes": (
        nc.Blosc("zlib", 3, 1),
        lambda: np.cumsum(rng().poisson(10, 2**17)).astype("i4"),
    ),
    "few-labels": (nc.Zlib(2), lambda: make_labels((64, 128, 128)).ravel()[:1500].astype("u4")),
    "classes": (nc.GZip(3), classes),
    "disk": (nc.Zlib(8), disk),
    "rare-counts": (nc.Zlib(9), lambda: counts(0.003, "f4")[:16]),
}


@pytest.mark.parametrize("name", FOR_ZLIB)
def test_the_host_is_near_zlib_where_libdeflate_is_not(tmp_path, name):
    compressor, make = FOR_ZLIB[name]
    assert_near_the_reference(Backend("host"), tmp_path, make(), compressor, None)


@pytest.mark.parametrize("shuffle", [1, 2])
def test_the_host_is_near_blosclz(tmp_path, shuffle):
    """The second plane of the indices repeats just beyond the window of LZ4."""
    for values in (field("air"), field("air")[:100].astype("f8"), np.arange(2**18, dtype="i4")):
        compressor = nc.Blosc("blosclz", 9, shuffle)
        assert_near_the_reference(Backend("host"), tmp_path, values, compressor, None)


def repeated(period, size):
    return np.resize(counts(0.05, "i2").ravel()[: period // 2], size // 2)


# The GPU's encoders alone take more than the sample allows on each.
FOR_THE_HOST = {
    "sparse-repeats": (nc.LZ4(), lambda: repeated(20_000, SIZE)),
    "sparse-repeats-in-blosc": (nc.Blosc("lz4", 5, 1), lambda: repeated(50_000, 2**20)),
    "repeats-across-blocks": (nc.Zstd(3), lambda: repeated(300_000, 2**21)),
    "repeats-in-a-long-stream": (nc.Zstd(1), lambda: repeated(70_000, 2**22)),
    "far-repeats": (nc.LZ4(), lambda: np.resize(noise(15_000), SIZE // 4)),
    "rows-of-16": (nc.Blosc("zlib", 5, 1), lambda: drawn(noise(6000, 4), 2**20)),
    "coordinate": (nc.Blosc("lz4", 5, 1), lambda: np.linspace(-180, 180, 2**19, dtype="f4")),
    "uneven-planes": (nc.Blosc("zlib", 1, 1), lambda: np.linspace(-180, 180, 750_000, dtype="f4")),
    "sorted": (nc.Blosc("zstd", 1, 2), lambda: np.sort(rng().integers(0, 40, SIZE // 4, "i4"))),
}


@pytest.mark.parametrize("name", FOR_THE_HOST)
def test_auto_gives_the_host_what_the_gpu_would_store_larger(gpu_backend, tmp_path, name):
    compressor, make = FOR_THE_HOST[name]
    assert_near_the_reference(gpu_backend, tmp_path, make(), compressor, "auto")


@pytest.mark.parametrize(
    "compressor", [nc.LZ4(), nc.Zstd(3), nc.Zlib(4), nc.Blosc("zstd", 3, 2)], ids=repr
)
def test_auto_keeps_what_the_gpu_stores_well(gpu_backend, tmp_path, compressor):
    """The sample changes no byte, and values that shrink far stay on the GPU too."""
    for values in (rounded(7), counts(3, "i4"), counts(0.002, "u2"), values_of("padding-mask")):
        assert store(gpu_backend, tmp_path, values, compressor, "auto")[1] == values.nbytes
        sampled = files_in(tmp_path)
        store(gpu_backend, tmp_path, values, compressor, "native")
        assert files_in(tmp_path) == sampled


@pytest.mark.parametrize(
    ("chunk", "length", "empty"),
    [
        (2**17, 12 * 2**17, [1, 2, 4, 5, 7, 8, 10, 11]),
        (2**20, 4 * 2**20, [2]),
        (2**18, 16 * 2**18, range(1, 16)),
        (2**21, 2**21 + 300_000, []),
        (2**22, 300_000, []),
    ],
)
def test_the_sample_sees_past_fill_and_padding(gpu_backend, tmp_path, chunk, length, empty):
    values = repeated(20_000, 2 * length)
    for index in empty:
        values[index * chunk :][:chunk] = 0
    layout = {"chunks": (chunk,), "compressors": nc.LZ4(), "filters": None, "fill_value": 0}
    sizes = {}
    for encoder in ("auto", "host"):
        context, path = gpu_backend.new_context(encoder=encoder, threads=1), tmp_path / encoder
        context.create(path, data=gpu_backend.to_device(values), zarr_format=2, **layout)
        assert_stored(path, values, by_tensorstore=False)
        sizes[encoder] = sum((path / key).stat().st_size for key in chunk_keys(path))
    assert sizes["auto"] <= 1.1 * sizes["host"]


def test_a_few_good_chunks_among_fill_stay_on_the_gpu(gpu_backend, tmp_path):
    values = np.zeros((16, 2**17), "f4")
    values[3] = rounded(7).ravel()[: 2**17]
    context = writer(gpu_backend, "auto")
    with counting(context) as growth:
        context.create(tmp_path, data=gpu_backend.to_device(values), chunks=(1, 2**17))
    assert growth["bytes_encoded_gpu"] == values.nbytes
    assert_stored(tmp_path, values)


def test_the_sample_keeps_to_the_memory_budget(gpu_backend, tmp_path):
    values = np.arange(11 * 380_000, dtype="f8") // 1000
    context = gpu_backend.new_context(encoder="auto", host_memory="16MiB")
    layout = {"chunks": (380_000,), "compressors": nc.LZ4(), "filters": [nc.Shuffle(8)]}
    context.create(tmp_path, data=gpu_backend.to_device(values), zarr_format=2, **layout)
    assert context.stats()["peak_host_memory"] <= 16 << 20
    assert_stored(tmp_path, values, by_tensorstore=False)


@pytest.mark.parametrize("filters", [None, [nc.Shuffle(2)]], ids=["plain", "shuffled"])
def test_a_plane_that_repeats_is_stored_once(gpu_backend, tmp_path, filters):
    plane = rng().integers(0, 2**16, (300, 250), "u2")
    values = np.stack([plane] * 2)
    size, _ = store(gpu_backend, tmp_path, values, nc.Zstd(3), "native", filters)
    assert_stored(tmp_path, values, by_tensorstore=not filters)
    assert size < 1.1 * plane.nbytes


def test_an_odd_block_is_bit_shuffled_only_if_that_helps(gpu_backend, tmp_path):
    """c-blosc never shuffles it."""
    compressor = nc.Blosc("lz4", 7, 2)
    for name, limit in [("labels", 1.1), ("rounded", 0.7)]:
        values = values_of(name).ravel()[:-1]
        size, on_gpu = store(gpu_backend, tmp_path, values, compressor, "auto")
        assert_stored(tmp_path, values)
        assert on_gpu == 0
        assert size <= limit * len(compressor.encode(values)), name


@pytest.mark.parametrize("compressors", ["auto", "blosc-zstd"])
@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
def test_a_small_read_fetches_little_of_the_default_blocks(backend, tmp_path, compressors, dtype):
    values = drawn(noise(100_000, dtype="i4").astype(dtype))
    encoder = None if backend.name == "host" else "native"
    size, _ = store(backend, tmp_path, values, compressors, encoder)
    assert size <= 1.1 * len(nc.get_codec(document(tmp_path)["compressor"]).encode(values))
    context = backend.context()
    array = context.open(tmp_path)
    with counting(context) as growth:
        array[50_000:50_004]
    assert 0 < growth["bytes_read"] < 100_000

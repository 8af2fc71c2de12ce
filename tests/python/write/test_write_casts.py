"""An assignment may round or truncate a value. One that would change it otherwise is refused."""

import cProfile
import datetime
import decimal
import enum
import fractions
import itertools
import math

import dask.array
import ml_dtypes
import numpy as np
import pandas as pd
import pytest

import zarrjet as zj
from backends import assert_same
from written import assert_stored, files_in, read_with_tensorstore, read_with_zarr, writer

pytestmark = pytest.mark.filterwarnings("ignore::zarr.errors.ZarrUserWarning")

INTEGERS = [f"{kind}int{bits}" for kind in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
NUMBERS = ["bool", *INTEGERS, *FLOATS]
NULLABLE = [np.dtypes.StringDType(na_object=missing) for missing in (None, np.nan)]
RECORD = np.dtype([("id", "u1"), ("pos", "f2", (2,))])


def bounds(name):
    """The exact numbers between which a type rounds or truncates, exclusive."""
    if name in INTEGERS:
        return np.iinfo(name).min - 1, np.iinfo(name).max + 1
    limits = ml_dtypes.finfo(name)
    halfway = fractions.Fraction(2**limits.maxexp + int(float(limits.max)), 2)
    return -halfway, halfway


def fits(number, name):
    if name == "bool":
        return number in (0, 1)
    if not math.isfinite(number):
        return name in FLOATS
    least, most = bounds(name)
    return least < number < most


def around_the_bounds(given, stored):
    """Values of the type `given` on either side of what `stored` holds."""
    edges = [0, 1, 2] if stored == "bool" else [] if stored == "float64" else bounds(stored)
    if given == "bool":
        return np.array([False, True])
    if given in INTEGERS:
        limits = np.iinfo(given)
        near = {int(edge) + step for edge in edges for step in (-1, 0, 1)}
        near |= {limits.min, limits.max}
        return np.array([n for n in near if limits.min <= n <= limits.max], given)
    largest = float(ml_dtypes.finfo(given).max)
    with np.errstate(all="ignore"):
        near = np.array([*map(float, edges), largest, -largest, -0.5, np.nan]).astype(given)
        sides = [np.nextafter(near, np.array(end, given)) for end in (-np.inf, np.inf)]
    return np.concatenate([near, *sides])


def as_python(values):
    return (values.astype("f8") if values.dtype.name in FLOATS else values).tolist()


@pytest.mark.parametrize("stored", NUMBERS)
def test_every_pair_of_numbers_at_its_bounds(context, backend, tmp_path, stored):
    array = context.create(tmp_path, shape=40, dtype=stored, compressors=None)
    for given in NUMBERS:
        if backend.name == "cuda" and given == "bfloat16":  # which not every CuPy has
            continue
        values = around_the_bounds(given, stored)
        fit = np.array([fits(number, stored) for number in as_python(values)])
        kept = values[fit]
        array[: len(kept)] = backend.to_device(kept)
        for misfit in values[~fit]:
            with pytest.raises(zj.ArgumentError, match=f"c/0.*{stored} cannot hold the {given}"):
                array[:2] = backend.to_device(np.array([0, misfit], given))
        results = as_python(read_with_tensorstore(tmp_path)[: len(kept)])
        if stored in FLOATS:
            limits = ml_dtypes.finfo(stored)
            tolerances = {"rtol": float(limits.eps), "atol": float(limits.smallest_subnormal)}
            np.testing.assert_allclose(results, np.array(as_python(kept), "f8"), **tolerances)
        else:
            assert results == list(map(int, as_python(kept))), given


@pytest.mark.parametrize("stored", sorted(set(NUMBERS) - {"bfloat16"}))
def test_the_fields_of_records_have_the_same_bounds(host, tmp_path, stored):
    array = host.create(tmp_path, shape=(), dtype=[("x", stored)], zarr_format=2)
    for given in ("int64", "uint64", "float32", "float64"):
        values = around_the_bounds(given, stored)
        for number, python in zip(values, as_python(values), strict=True):
            for record in (np.array((number,), [("x", given)]), (python,)):
                if fits(python, stored):
                    array[...] = record
                    assert_same(array[...]["x"], number.astype(stored))
                else:
                    with pytest.raises(zj.ArgumentError, match="field 'x'"):
                        array[...] = record


@pytest.mark.parametrize("encoder", [None, "host"])
@pytest.mark.parametrize("shards", [None, (8, 300)])
def test_the_chunk_or_shard_stays_as_it_was(backend, tmp_path, encoder, shards):
    old = np.arange(2400, dtype="i2").reshape(8, 300)
    array = writer(backend, encoder).create(tmp_path, data=old, chunks=(2, 300), shards=shards)
    new = old + 0.5 + 5000
    new[5, 299] = np.nan
    value = backend.to_device(new)
    for write in (
        lambda: array.write(..., value),
        lambda: array.write_async(..., value).result(),
        lambda: array.write(np.s_[5, ::-7], value[5, ::-7]),
        lambda: array.append(value),
    ):
        with pytest.raises(zj.ArgumentError, match="int16 cannot hold the float64 value nan"):
            write()
        stored = read_with_zarr(tmp_path)
        assert stored.shape == old.shape
        assert_same(stored[4:6], old[4:6])
        if shards:
            assert_same(stored, old)


def test_astype_asks_for_the_change(context, tmp_path):
    source = context.create(tmp_path / "a", data=np.array([np.nan, 1e9, -1.9], "f4"))
    with pytest.raises(zj.ArgumentError, match="astype"):
        context.create(tmp_path / "b", data=source, dtype="int8")
    context.create(tmp_path / "c", data=source.lazy[...].astype("int8"))
    assert_stored(tmp_path / "c", np.array([0, 127, -1], "i1"))


def times(unit, *items):
    return np.array(items, unit)


REFUSED = [
    *(("int16", value) for value in (math.nan, math.inf, 32768, 4e4, 10**30, None, "40000")),
    *(("int16", [1, value]) for value in (np.int64(40000), np.float32("nan"), np.array(1e9), 1j)),
    ("int16", np.array([1, 1e9], object)),
    ("int16", np.array([1, 1e9], np.longdouble)),
    ("int8", np.array([1, 448], ml_dtypes.float8_e4m3fn)),
    ("uint64", [2**63, -1]),
    ("int16", [np.array(1), np.array(40000)]),
    ("float32", [1, 1e39]),
    ("uint8", np.array([1, -1], ml_dtypes.int4)),
    ("float16", 7e4),
    ("bfloat16", [1, 3.4e38]),
    ("float32", [1, None]),
    *(("float64", value) for value in (10**400, decimal.Decimal("1e400"), "1e400")),
    ("float64", np.array([1, 2 + 1e-9j])),
    ("complex64", 1e39),
    ("complex64", np.array([1, complex(np.inf, 1e39)])),
    *(("bool", value) for value in (2, 0.5, math.nan, "False", [True, -1])),
    *((name, times("M8[ns]", 0, 1)) for name in ("int64", "float64", "complex128", "m8[ns]")),
    ("int64", np.timedelta64(5, "s")),
    ("int64", [1, np.datetime64("2020")]),
    ("int64", [times("M8[ns]", 1)[0, ...]] * 2),
    ("float64", datetime.datetime(2020, 1, 1)),
    ("M8[ns]", times("M8[D]", "2000-01-01", "2300-01-01")),
    ("M8[ns]", times("M8[Y]", "2000", "1600")),
    ("M8[ns]", times("M8[Y]", "NaT", "1600")),
    ("M8[ns]", [pd.Timestamp(1), pd.Timestamp("2300-01-01")]),
    ("M8[ns]", "2300-01-01"),
    ("M8[ns]", datetime.date(2300, 1, 1)),
    ("M8[ns]", [np.datetime64(1, "ns"), np.datetime64("2300")]),
    ("M8[s]", np.array([1, 2**63], "u8")),
    ("M8[s]", np.timedelta64(5, "s")),
    ("m8[ns]", times("m8[D]", 1, 200_000)),
    ("m8[ns]", datetime.timedelta(days=200_000)),
    ("m8[s]", np.array([1, np.inf])),
    *itertools.product(
        [str, "U9", "S9"],
        [None, ["a", math.nan], np.array(["a", None]), times("M8[s]", 0, "NaT")]
        + [np.array(["a", dtype.na_object], dtype) for dtype in NULLABLE],
    ),
    (bytes, [b"a", None]),
    (str, [["a"], ["b", "c"]]),
    *itertools.product(["U2", "S2"], ["abc", b"abc", np.array(["", "abc"], "T"), np.array(123)]),
    ("S2", "é"),
    ("V2", b"abc"),
    ("V2", 0),
    ("V2", np.array([b"abc"], "V3")),
    ("float32", np.ma.array([1, 2], "f4", mask=[False, True])),
    ("float32", dask.array.from_array(np.ma.array([1, 2], mask=[False, True]), asarray=False)),
    ("float32", np.ma.masked),
    ("float32", [1, np.ma.masked]),
    (RECORD, np.ma.array(np.zeros(2, "u1,(2,)f4"), mask=[(0, (0, 0)), (0, (0, 1))])),
    (RECORD, (256, (1, 2))),
    (RECORD, [(1, (1, 2)), (1, (1, 1e5))]),
    (RECORD, np.zeros(2, [("id", "u1"), ("pos", "f2", (3,))])),
    (RECORD, np.zeros(2, [("pos", "u1"), ("other", "f2")])),
    (RECORD, -1),
    ("float32", np.zeros(2, RECORD)),
]


def test_values_that_are_refused(host, tmp_path):
    for number, (dtype, value) in enumerate(REFUSED):
        path = tmp_path / str(number)
        array = host.create(path, shape=2, dtype=dtype, zarr_format=2)
        before = files_in(path)
        try:
            array[...] = value
        except zj.ArgumentError:
            assert files_in(path) == before
        else:
            pytest.fail(f"{value!r} was stored as {array[...]!r}")


KEPT = [
    ("int64", [2**62 + 1, 1.9], [2**62 + 1, 1]),
    ("uint64", [2**64 - 1, -0.5], [2**64 - 1, 0]),
    ("int16", ["-7", fractions.Fraction(7, 2)], [-7, 3]),
    ("int64", [np.array(2**62 + 1), np.array(1.9)], [2**62 + 1, 1]),
    ("int16", range(2), [0, 1]),
    ("float32", [10**30, "-inf"], [1e30, -np.inf]),
    ("float32", np.array([1.5 + 0j, np.nan]), [1.5, np.nan]),
    ("float32", np.ma.array([1, 2], mask=False), [1, 2]),
    ("float32", np.array([1.5, 448], ml_dtypes.float8_e4m3fn), [1.5, 448]),
    ("complex64", [complex(np.inf, 1), 2], [complex(np.inf, 1), 2]),
    ("bool", [1.0, 0], [True, False]),
    ("M8[ns]", times("M8[D]", "2262-04-11", "NaT"), ["2262-04-11", "NaT"]),
    ("M8[ns]", times("M8[M]", "1678-02", "2001-03"), ["1678-02-01", "2001-03-01"]),
    ("M8[Y]", times("M8[ns]", "1969-12-31T23", "2100-12-31"), ["1969", "2100"]),
    ("M8[ns]", ["2020-01-01T00:00:00.000000001", None], [1577836800 * 10**9 + 1, "NaT"]),
    ("M8[s]", [datetime.datetime(2500, 1, 1, 1), np.datetime64(10**9, "ns")], ["2500-01-01T01", 1]),
    ("m8[ms]", [datetime.timedelta(seconds=1), 5], [1000, 5]),
    ("M8[ns]", [pd.Timestamp(10**18 + 1), pd.NaT], [10**18 + 1, "NaT"]),
    ("m8[ns]", [pd.Timedelta(1), pd.NaT], [1, "NaT"]),
    ("T", np.str_("ab"), ["ab", "ab"]),
    ("S2", np.bytes_(b"ab"), [b"ab", b"ab"]),
    ("T", list(enum.Enum("Colour", {"RED": "r", "BLUE": "b"}, type=str)), ["r", "b"]),
    ("U2", np.array(["ab", "é"], "T"), ["ab", "é"]),
    ("m8[s]", np.array([2.5, np.nan]), [2, "NaT"]),
    ("T", np.array(["None", "nan"], NULLABLE[0]), ["None", "nan"]),
    ("T", ["a\0", 7], ["a\0", "7"]),
    ("U2", np.array(["ab", "é"], "U9"), ["ab", "é"]),
    ("S2", np.array([12, 3]), [b"12", b"3"]),
    ("V2", [np.void(b"\xff\0"), b"ab"], [b"\xff\0", b"ab"]),
    (RECORD, [(1, 2), (3, 4)], [(1, (2, 2)), (3, (4, 4))]),
    (RECORD, range(2), [(0, (0, 0)), (1, (1, 1))]),
    (RECORD, 7, [(7, (7, 7))] * 2),
    (RECORD, np.array(((2, 3), 1), [("pos", "i8", (2,)), ("id", "f8")]), [(1, (2, 3))] * 2),
    (RECORD, np.array([(1, 2)], "i8,i8"), [(1, (2, 2))] * 2),
]


def test_values_that_are_kept(host, tmp_path):
    for number, (dtype, value, expected) in enumerate(KEPT):
        path = tmp_path / str(number)
        host.create(path, shape=2, dtype=dtype, zarr_format=2, compressors=None)[...] = value
        if dtype == RECORD:  # zarr-python has no subarrays
            assert_same(np.fromfile(path / "0", dtype), np.array(expected, dtype), repr(value))
        else:
            assert_stored(path, np.array(expected, dtype), repr(value), by_tensorstore=False)


def test_lists_are_converted_without_a_call_for_each_row(host, tmp_path):
    rows = np.arange(2000).reshape(-1, 2)
    array = host.create(tmp_path, shape=rows.shape, dtype="f4")
    for value in (list(rows), rows.tolist(), [[n, n + 1.0] for n in range(0, 2000, 2)]):
        array[...] = 1
        with cProfile.Profile() as profile:
            array[...] = value
        assert sum(entry.callcount for entry in profile.getstats()) < len(rows)
        assert_stored(tmp_path, rows.astype("f4"))


def test_fill_values_and_padding_follow_the_same_rule(host, tmp_path):
    for dtype, value in [("f2", 1e5), ("bfloat16", 3.4e38), ("U2", "abc"), ("M8[ns]", "2300")]:
        with pytest.raises(zj.ArgumentError, match="cannot hold fill_value"):
            host.create(tmp_path, shape=2, dtype=dtype, fill_value=value)
        array = host.create(tmp_path / dtype, shape=2, dtype=dtype, zarr_format=2)
        with pytest.raises(zj.ArgumentError, match="cannot hold constant_values"):
            array.lazy[...].pad(1, constant_values=value)
    mask = host.create(tmp_path / "mask", shape=1, dtype=bool).lazy[...]
    assert mask.pad(1, constant_values=1).read().tolist() == [True, False, True]
    with pytest.raises(zj.ArgumentError, match="cannot hold constant_values"):
        mask.pad(1, constant_values=np.nan)


@pytest.mark.parametrize(("given", "stored"), list(itertools.product("<>", "<>")))
def test_records_in_any_byte_order(host, tmp_path, given, stored):
    def record(order):
        inner = [("n", f"{order}i4"), ("word", f"{order}U2", (2,))]
        return np.dtype([("id", "<i2"), ("pos", f"{order}f4", (2,)), ("inner", inner, (1,))])

    rows = [(n, (n + 0.5, -n), [(70000 + n, ("ab", "é"))]) for n in range(3)]
    values = np.array(rows, record(given))
    options = {"chunks": 3, "zarr_format": 2, "compressors": None}
    array = host.create(tmp_path, shape=5, dtype=record(stored), fill_value=values[2], **options)
    array[:2] = values[:2]
    assert (tmp_path / "0").read_bytes() == np.array(rows, record(stored)).tobytes()
    assert array[...].tobytes() == np.array(rows + rows[2:] * 2, record("=")).tobytes()
    host.create(tmp_path / "made", data=values, **options)
    assert (tmp_path / "made/0").read_bytes() == values.tobytes()


def test_a_snapshot_of_part_of_a_value(host, tmp_path):
    """Neither the real part nor a record's only field may stay a view of the caller's memory."""
    array = host.create(tmp_path, shape=2, dtype="f8")
    for value in (np.array([1, 2], "c16"), np.array([(1,), (2,)], [("x", "f8")])):
        assert not np.shares_memory(array._source(value, None, copy=True).owner[0], value)

"""The commands `demo`, `info` and `read`, and what all commands share."""

import json
import os
import subprocess
import sys

import ml_dtypes  # noqa: F401  (gives NumPy the name "bfloat16")
import numpy as np
import pytest
import tensorstore as ts
import zarr

import zarrjet as zj
from zarrjet.cli import main
from zarrjet.cli.selection import parse_selection

VALUES = np.arange(6 * 20 * 10, dtype="f4").reshape(6, 20, 10)


@pytest.fixture
def cli(capsys):
    def run(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return subprocess.CompletedProcess(words, status, *capsys.readouterr())

    return run


@pytest.fixture
def store(tmp_path):
    path = tmp_path / "model.zarr"
    root = zarr.create_group(path, attributes={"title": "a model"})
    root.create_group("sea").create_array(
        "heat",
        data=VALUES,
        chunks=(1, 5, 10),
        shards=(2, 10, 10),
        fill_value=np.nan,
        dimension_names=("t", "y", "x"),
        attributes={"units": "K"},
    )
    return path


@pytest.fixture
def output(tmp_path):
    (tmp_path / "results").mkdir()
    return tmp_path / "results" / "out.npy"


def strict_json(text):
    return json.loads(text, parse_constant=lambda name: pytest.fail(f"{name} is not JSON"))


def assert_one_error(result, *fragments, status=1):
    assert (result.returncode, result.stdout) == (status, "")
    (line,) = result.stderr.splitlines()
    assert line.startswith("zarrjet: error: ")
    for fragment in fragments:
        assert str(fragment) in line


def test_the_module_runs_and_reports_its_version():
    printed = subprocess.check_output([sys.executable, "-m", "zarrjet", "--version"], text=True)
    assert printed == f"zarrjet {zj.__version__}\n"


@pytest.mark.parametrize(
    "words",
    [
        (),
        ("nothing",),
        ("info",),
        ("read", "a"),
        ("demo", "--threads", "0"),
        ("demo", "--thr", "1"),
    ],
)
def test_bad_usage_is_one_line(cli, words):
    assert_one_error(cli(*words), "--help", status=2)


def test_a_closed_pipe_ends_the_command_quietly(store):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "zarrjet", "info", store]
    result = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, check=False)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0,10:20,::2", np.s_[0, 10:20, ::2]),
        (" -1 , -5: ,", np.s_[-1, -5:]),
        ("...,[1, -2],:", np.s_[..., [1, -2], :]),
        ("[],[3],4::-1", np.s_[[], [3], 4::-1]),
    ],
)
def test_selections_parse(text, expected):
    assert parse_selection(text) == expected


@pytest.mark.parametrize("text", ["", "1,,2", "1:2:3:4", "1.5", "1+1", "[1,2", "[[1]]", "exit()"])
def test_anything_else_is_not_a_selection(text):
    with pytest.raises(ValueError, match="is not an integer"):
        parse_selection(text)


def test_info_describes_an_array(cli, store):
    result = cli("info", store / "sea/heat")
    assert result.returncode == 0
    for fact in ("v3 array", "6 x 20 x 10", "float32", "1 x 5 x 10", "2 x 10 x 10", "zstd", '"K"'):
        assert fact in result.stdout


def test_info_lists_a_hierarchy(cli, store):
    lines = [line.split() for line in cli("info", store).stdout.splitlines()]
    assert ["sea", "group"] in lines
    assert ["sea/heat", "float32,"] in [line[:2] for line in lines]


ZSTD = {"name": "zstd", "configuration": {"level": 1, "checksum": False}}
BLOSC = {"name": "blosc", "configuration": {"cname": "lz4", "clevel": 1, "shuffle": "shuffle"}}
SHARDS = {
    "name": "sharding_indexed",
    "configuration": {"chunk_shape": [256, 1024], "codecs": ["bytes"], "index_codecs": ["bytes"]},
}


@pytest.mark.parametrize(
    ("options", "side", "advice"),
    [
        ({}, "the GPU or the host", None),
        ({"chunks": (-1, -1), "compressors": BLOSC}, "the GPU or the host", None),
        ({"chunks": (16, 16)}, "the GPU or the host", "65,536 chunks holds only 1,024 bytes"),
        ({"chunks": (64, 64), "shards": (1024, 1024)}, "the GPU or the host", None),
        ({"chunks": (-1, -1)}, "the GPU or the host", "one zstd stream of 67.1 MB"),
        ({"chunks": (-1, -1), "compressors": [BLOSC, {"name": "crc32c"}]}, "the GPU", "checksum"),
        ({"compressors": {"name": "numcodecs.bz2"}}, "the host: a GPU does not decode bz2", "Only"),
        ({"compressors": [ZSTD, ZSTD]}, "the host: a GPU does not decode this combination", "Only"),
        ({"serializer": SHARDS}, "the host: another codec is applied to whole", "whole shards"),
        ({"dtype": "M8[s]"}, "the host: its values are not numbers", None),
    ],
)
def test_info_says_where_an_array_decodes_and_what_is_slow(cli, tmp_path, options, side, advice):
    options = {"dtype": "f4", "chunks": (512, 1024), "compressors": ZSTD} | options
    zj.create(tmp_path, name="a", shape=(4096, 4096), device="cpu", **options)
    assert f"decodes on  {side}" in cli("info", tmp_path / "a").stdout
    members, _, printed = cli("info", tmp_path).stdout.partition("\nAdvice\na: ")
    assert f"decodes on {side.partition(':')[0]}" in members
    given = strict_json(cli("info", tmp_path / "a", "--json").stdout)["advice"]
    assert printed.split() == " ".join(given).split()
    assert [advice in text for text in given] == ([True] if advice else [])


def test_info_prints_strict_json_wherever_the_flag_stands(cli, store):
    described = strict_json(cli("info", store, "--json").stdout)
    assert described == strict_json(cli("--json", "info", store).stdout)
    assert described["attributes"] == {"title": "a model"}
    heat = described["members"]["sea"]["members"]["heat"]
    assert (heat["shape"], heat["shards"], heat["fill_value"]) == ([6, 20, 10], [2, 10, 10], "NaN")
    assert heat["dimension_names"] == ["t", "y", "x"]


@pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")
@pytest.mark.parametrize(
    ("dtype", "fill_value", "printed"),
    [
        ("c8", complex(1, np.inf), [1.0, "Infinity"]),
        ("u8", 2**64 - 1, 2**64 - 1),
        ("M8[s]", "NaT", "NaT"),
        ("S2", b"\xff\x01", "ff01"),
        (str, "none", "none"),
    ],
)
def test_info_spells_every_kind_of_fill_value(cli, tmp_path, dtype, fill_value, printed):
    zarr.create_array(tmp_path, shape=(2,), dtype=dtype, fill_value=fill_value)
    assert strict_json(cli("info", tmp_path, "--json").stdout)["fill_value"] == printed
    assert json.dumps(printed) in cli("info", tmp_path).stdout


def test_info_escapes_control_characters_and_keeps_other_scripts(cli, tmp_path):
    root = zarr.create_group(tmp_path, attributes={"bell\a": "two\nlines \x9b\u202e", "海": "é"})
    root.create_array("\x1b[31mred", shape=(1,), dtype="u1")
    printed = cli("info", tmp_path).stdout
    assert printed.replace("\n", "").isprintable()
    for escaped in (r"bell\x07", r"two\nlines \x9b\u202e", r"\x1b[31mred", "海", "é"):
        assert escaped in printed


def test_info_lists_the_rest_when_a_member_is_broken(cli, store):
    (store / "bad").mkdir()
    (store / "bad/zarr.json").write_text("{")
    (store / "sea/loop").symlink_to(store)
    result = cli("info", store)
    assert result.returncode == 1
    assert "cannot open bad, sea/loop" in result.stderr
    assert "sea/heat" in result.stdout


def test_a_wrong_path_says_what_was_looked_for(cli, tmp_path):
    assert_one_error(cli("info", tmp_path), tmp_path, "zarr.json")


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ((), VALUES),
        (("0,10:20,::2",), VALUES[0, 10:20, ::2]),
        (("-2:,-1",), VALUES[-2:, -1]),
        (("1,2,3",), VALUES[1, 2, 3]),
        (("[4,0],...,[1,9]",), VALUES[[4, 0]][..., [1, 9]]),
    ],
)
def test_read_writes_the_selection(cli, store, output, device, words, expected):
    result = cli("read", store / "sea/heat", *words, "-o", output, "--device", device, "--json")
    assert strict_json(result.stdout)["shape"] == list(expected.shape)
    np.testing.assert_array_equal(np.load(output), expected, strict=True)
    assert list(output.parent.iterdir()) == [output]


def test_read_writes_strings_without_pickling(cli, tmp_path, output):
    zarr.create_array(tmp_path / "names", shape=(3,), dtype=str)[:] = ["Oslo", "", "東京"]
    assert cli("read", tmp_path / "names", "-o", output).returncode == 0
    assert np.load(output, allow_pickle=False).tolist() == ["Oslo", "", "東京"]


def test_read_widens_bfloat16(cli, tmp_path, output):
    spec = {"driver": "zarr3", "kvstore": {"driver": "file", "path": str(tmp_path / "half")}}
    array = ts.open(spec, create=True, shape=(2,), dtype=ts.bfloat16).result()
    array[:] = np.array([1.5, -2], "bfloat16")
    assert cli("read", tmp_path / "half", "-o", output).returncode == 0
    np.testing.assert_array_equal(np.load(output), np.array([1.5, -2], "f4"), strict=True)


def test_read_drops_no_nul_from_a_string(cli, tmp_path, output):
    values = np.array([b"a", b"b\0"], object)
    zj.create(tmp_path / "blobs", data=values, dtype=bytes, device="cpu")
    assert_one_error(cli("read", tmp_path / "blobs", "-o", output), "NUL")
    assert not output.exists()


def test_a_failed_read_leaves_the_old_output(cli, store, output):
    output.write_text("earlier")
    (store / "sea/heat/c/1/0/0").write_bytes(b"cut")
    assert_one_error(cli("read", store / "sea/heat", "-o", output), "c/1/0/0")
    assert [path.read_text() for path in output.parent.iterdir()] == ["earlier"]


def test_read_explains_what_it_cannot_do(cli, store, output):
    heat = store / "sea/heat"
    assert_one_error(cli("read", store, "-o", output), "is a group")
    assert_one_error(cli("read", heat, "99", "-o", output), "99")
    assert_one_error(cli("read", heat, "0,x", "-o", output), "'x'")
    assert_one_error(cli("read", heat, "-o", output / "below"), output / "below")
    assert_one_error(cli("read", heat, "-o", output.parent), "not a regular file")
    assert_one_error(cli("read", heat, "-o", output, "--device", "abacus"), "abacus")
    assert not any(output.parent.iterdir())


def test_the_demo_reports_the_path_taken(cli, device):
    decoder, side = ("auto", "cpu") if device == "cpu" else ("native", "gpu")
    words = ("demo", "--scale", "0.2", "--device", device, "--decoder", decoder)
    result = strict_json(cli(*words, "--json").stdout)
    assert result["whole"][f"bytes_decoded_{side}"] >= result["whole"]["bytes"] > 0
    assert 0 < result["surface"]["bytes_read"] < result["whole"]["bytes_read"]
    printed = cli(*words).stdout
    assert "GB/s" in printed
    assert ("host threads, into a NumPy" if device == "cpu" else "decoded on the GPU") in printed


def test_the_demo_needs_only_numpy(cli, device, monkeypatch):
    for package in ("cupy", "tensorstore", "zarr", "numcodecs"):
        monkeypatch.setitem(sys.modules, package, None)
    assert "into a NumPy array" in cli("demo", "--scale", "0.05", "--device", device).stdout


@pytest.mark.filterwarnings("default::zarrjet.FallbackWarning")
def test_the_warning_about_a_missing_gpu_names_the_flag(cli, monkeypatch):
    def no_gpu():
        raise zj.DeviceError("this test hides it")

    monkeypatch.setattr(zj._native, "current_device", no_gpu)
    monkeypatch.setattr("zarrjet._fallback._warned", {})
    assert "Pass --device cpu to" in cli("demo", "--scale=0.05").stderr


def test_the_demo_notices_wrong_values(cli, monkeypatch):
    read = zj.View.read
    monkeypatch.setattr(zj.View, "read", lambda view, **options: read(view, **options) + 1)
    result = cli("demo", "--scale", "0.05", "--device", "cpu")
    assert (result.returncode, result.stdout) == (1, "")
    assert "differ from those that were written" in result.stderr


def test_a_missing_tensorstore_names_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorstore", None)
    assert_one_error(cli("bench", "--device", "cpu"), "zarrjet[bench]")

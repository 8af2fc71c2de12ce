"""The C interface matches its record, and the check tells a break from an addition."""

import re
import shutil
import sys
from xml.etree import ElementTree

import pytest

from user import ROOT, attempt

LAST_OPTION = r"(?=\} zj_context_options;)"
NEW_OPTION = LAST_OPTION, "  uint64_t later;\n"
BREAKS = {
    "zj_buffer_free": [(r"ZJ_API void zj_buffer_free.*", "")],
    "zj_request_wait": [(r"(zj_request_wait\(.*)double", r"\1float")],
    "zj_buffer_create": [(r"(zj_buffer_create\()", r"\1int32_t more, ")],
    "zj_status_name": [(r"const char\* zj_status_name", "int32_t zj_status_name")],
    "threads": [("int32_t threads;", "float threads;")],
    "gpu_memory": [("uint64_t gpu_memory;", "double gpu_memory;"), NEW_OPTION],
    "inserted": [("(?=  uint64_t gpu_cache;)", "  uint64_t inserted;\n")],
    "unsized": [(r"(?=\} zj_selector;)", "  uint64_t unsized;\n")],
    "zj_error": [(r"message\[\d+\]", "message[9]")],
    "ZJ_ERROR_STORE": [("ZJ_ERROR_STORE = 7", "ZJ_ERROR_STORE = 70")],
    "ZJ_IO_DIRECT": [("ZJ_IO_DIRECT = 3", "ZJ_IO_DIRECT = 30")],
    "ZJ_IO_POSIX": [("ZJ_IO_POSIX = 2,", "")],
    "ZJ_DEVICE_CPU": [(r"ZJ_DEVICE_CPU \(-1\)", "ZJ_DEVICE_CPU (-2)")],
}
ADDITIONS = [
    (r"(?=\} zj_array_info;)", "  const char* later;\n"),
    NEW_OPTION,
    ("(?=ZJ_API void zj_buffer_free)", "ZJ_API int32_t zj_later(void);\n#define ZJ_LATER 2\n"),
    ("ZJ_IO_DIRECT = 3", "ZJ_IO_DIRECT = 3, ZJ_IO_LATER = 99"),
    ("ZJ_OK = 0,", "ZJ_OK = 0, ZJ_ERROR_LATER = 99,"),
    ("(?=typedef struct zj_error )", "typedef struct zj_new { int32_t field; } zj_new;\n"),
]


def check(edits, folder):
    headers = list(shutil.copytree(ROOT / "include", folder / "include").rglob("*.h"))
    for old, new in edits:
        (header, *_) = (path for path in sorted(headers) if re.search(old, path.read_text()))
        header.write_text(re.sub(old, new, header.read_text(), count=1))
    script = sys.executable, ROOT / "scripts/abi.py", "--include", folder / "include"
    return attempt(*script, env={"PATH": f"{sys.prefix}/bin"})


def test_the_headers_match_the_record(tmp_path):
    assert check([], tmp_path) == (0, "")


def test_every_function_is_in_the_record():
    """The check lets additions pass, and would miss the removal of one that was never recorded."""
    headers = "".join(path.read_text() for path in ROOT.glob("include/**/*.h"))
    declared = set(re.findall(r"^ *ZJ_API\b[^;(]*\b(zj_\w+)\s*\(", headers, re.MULTILINE))
    symbols = ElementTree.parse(ROOT / "abi/libzarrjet.xml").iterfind("elf-function-symbols/*")
    assert declared == {symbol.get("name") for symbol in symbols}, "run `make record-abi`"


def test_additions_pass(tmp_path):
    assert check(ADDITIONS, tmp_path) == (0, "")


@pytest.mark.parametrize("name", BREAKS)
def test_a_break_fails_and_is_named(name, tmp_path):
    status, printed = check(BREAKS[name], tmp_path)
    assert status != 0
    assert "This breaks the C interface" in printed
    assert name in printed

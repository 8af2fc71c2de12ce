"""The examples in the README and in docs/ run, and their links lead somewhere."""

import os
import re
import runpy
import shutil

import pytest
import zarr

import manual
import zarrjet as zj
from library import ROOT, loaded_library, run
from manual_pages import NEED_A_GPU, SKIPPED, make_stores, setting
from zarrjet.cli import main

pytestmark = pytest.mark.filterwarnings(
    "ignore:zarrjet found no usable GPU", "ignore::zarr.errors.ZarrUserWarning"
)

BLOCKS = [block for page in manual.PAGES for block in manual.blocks(page)]
#: What keeps the long commands short.
SMALL = {"demo": ["--scale=0.05"], "bench": ["--scale=0.02", "--runs=1"]}
#: The tests that run the blocks of the other languages.
OTHER_LANGUAGES = {
    ("reference/c.md", "c"): "test_install.py",
    ("reference/c.md", "cpp"): "test_install.py",
    ("reference/julia.md", "julia"): "test_julia.py",
    ("reference/stores.md", "c"): "test_manual.py",
}


def is_listed(block, listed):
    return any(block.page == page and piece in block.text for page, piece in listed)


def is_example(block):
    return block.language == "python" or any(block.commands())


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    make_stores(folder := tmp_path_factory.mktemp("manual"))
    return folder


def no_gpu():
    raise zj.DeviceError("this test hides it")


def run_code(block, names, replacements):
    code = block.text
    for old, new in (replacements or {}).items():
        code = code.replace(old, new)
    # Only a page that has a server may name a URL, and then only one that leads there.
    allowed = r"(s3|gs)://|http://127\.0\.0\.1:" if replacements else r"(?!)"
    assert all(re.match(allowed, url) for url in re.findall(r"\w+://\S*", code))
    exec(compile("\n" * block.line + code, manual.PAGES[block.page], "exec"), names)


def run_command(words, shown, capsys):
    """In a transcript, "..." stands for any text."""
    assert not any("://" in word for word in words)
    capsys.readouterr()
    status = main([*words, *SMALL.get(words[0], ())])
    printed = capsys.readouterr()
    assert status == (1 if "damaged.zarr" in words else 0), printed.err
    if shown is not None:
        assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed.out), printed.out


@pytest.mark.parametrize("page", sorted({block.page for block in BLOCKS if is_example(block)}))
def test_the_examples_run(page, device, stores, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(stores, tmp_path / "here"))
    left_out = set(SKIPPED)
    if device == "cpu":
        left_out |= NEED_A_GPU
        monkeypatch.setattr(zj._native, "current_device", no_gpu)
    names = {"__name__": "__manual__", "device": device}
    with setting(page)(names) as replacements:
        for block in manual.blocks(page):
            if is_listed(block, left_out):
                continue
            if block.language == "python":
                run_code(block, names, replacements)
            for words, shown in block.commands():
                run_command(words, shown, capsys)


def test_the_guide_runs_in_one_folder_with_what_a_reader_has(tmp_path, monkeypatch):
    for package in "torch", "icechunk", "dask":
        pytest.importorskip(package)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(zj._native, "current_device", no_gpu)
    runpy.run_path(str(ROOT / "examples/guide_stores.py"), run_name="__main__")
    left_out = {*SKIPPED, *NEED_A_GPU, ("guide/remote.md", ""), ("guide/xarray.md", "cluster")}
    with zarr.config.set({"codec_pipeline.path": zarr.config.get("codec_pipeline.path")}):
        for page in re.findall(r"guide/\S+", (ROOT / "mkdocs.yml").read_text()):
            names = {"model": lambda x: x} | dict.fromkeys(("criterion", "train"), lambda *_: None)
            for block in manual.blocks(page):
                if block.language == "python" and not is_listed(block, left_out):
                    run_code(block, names, None)


def test_the_store_of_callbacks_in_c(tmp_path):
    (block,) = (block for block in manual.blocks("reference/stores.md") if block.language == "c")
    (tmp_path / "table.c").write_text(block.text)
    library, program = loaded_library(), tmp_path / "table"
    links = library, f"-Wl,-rpath,{library.parent},--allow-shlib-undefined"
    options = "-std=c99", "-Wall", "-Werror", f"-I{ROOT}/include", "-o", program
    run(os.environ.get("CC", "cc"), tmp_path / "table.c", *options, *links)
    assert run(program) == "opened\n"


def test_no_block_is_overlooked():
    for listed in [*SKIPPED, *NEED_A_GPU]:
        (block,) = (block for block in BLOCKS if is_listed(block, [listed]))
        if block.language == "python":
            compile(block.text, block.page, "exec")
    for block in BLOCKS:
        if block.language not in ("python", "sh", "console", "text"):
            assert (block.page, block.language) in OTHER_LANGUAGES, block
        # test_julia.py leaves out what begins in this way.
        assert not block.text.startswith("# Needs") or is_listed(block, SKIPPED), block


def test_the_make_targets_exist():
    targets = set(re.findall(r"(?m)^([a-z-]+):", (ROOT / "Makefile").read_text()))
    text = "".join(path.read_text() for path in manual.PAGES.values())
    named = set(re.findall(r"(?m)(?:^|`)make ([a-z-]+)(?=`|$|  )", text))
    assert {"demo", "test"} <= named <= targets


@pytest.mark.parametrize("page", manual.PAGES)
def test_the_links_lead_somewhere(page):
    path, broken = manual.PAGES[page], []
    for link in manual.links(path):
        name, _, anchor = link.partition("#")
        target = path.parent / name if name else path
        if "://" in link:
            continue
        if not target.exists() or (anchor and anchor not in manual.anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_readme_leads_to_every_page():
    linked = {link.partition("#")[0] for link in manual.links(manual.PAGES["README.md"])}
    assert {f"docs/{page}" for page in manual.PAGES if page != "README.md"} <= linked


def test_the_site_lists_every_page():
    listed = set(re.findall(r"(?m)- (\w+/\S+\.md)$", (ROOT / "mkdocs.yml").read_text()))
    assert listed == set(manual.PAGES) - {"README.md"}


def test_the_readme_and_the_guide_stay_short():
    pages = [manual.PAGES["README.md"], *manual.DOCS.glob("guide/*.md")]
    assert sum(len(path.read_text().split()) for path in pages) < 8000

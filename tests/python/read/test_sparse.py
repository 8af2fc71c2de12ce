"""Rows of anndata's CSR matrices, judged by SciPy."""

import pickle
import shutil

import numpy as np
import pytest
import scipy.sparse
import zarr

import zarrjet as zj
from backends import assert_same, counting, to_numpy
from stores import write_csr

pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CSR tensor|invariant)")


def random_matrix(rng, rows, columns, dtype="float32", order="sorted"):
    """Some rows are empty. `order` may also be "shuffled", or "repeated" for duplicates."""
    counts = rng.integers(0, min(columns, 300) + 1, rows) * (rng.random(rows) < 0.8)
    lists = [rng.choice(columns, n, replace=order == "repeated") for n in counts]
    indices = np.concatenate([[], *(map(np.sort, lists) if order == "sorted" else lists)])
    data = rng.uniform(1, 120, len(indices)).astype(dtype)
    arrays = data, indices.astype("int32"), np.r_[0, np.cumsum(counts)].astype("int32")
    return scipy.sparse.csr_array(arrays, shape=(rows, columns))


def arrays_of(matrix):
    if hasattr(matrix, "crow_indices"):
        return matrix.values(), matrix.col_indices(), matrix.crow_indices()
    return matrix.data, matrix.indices, matrix.indptr


def assert_same_entries(found, expected):
    assert tuple(found.shape) == expected.shape
    data, *structure = map(to_numpy, arrays_of(found))
    assert_same(data, expected.data)
    assert [a.tolist() for a in structure] == [expected.indices.tolist(), expected.indptr.tolist()]


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    """Wider than a window of the kernel. Gives the path and SciPy's matrix."""
    matrix = random_matrix(np.random.default_rng(0), 40, 4500)
    return write_csr(tmp_path_factory.mktemp("cells"), matrix), matrix


@pytest.mark.parametrize("seed", range(9))
def test_random_rows_of_random_matrices(backend, tmp_path, seed):
    rng = np.random.default_rng(seed)
    dtype = ["float32", "int8", "float64", "uint16", "bool", "int64"][seed % 6]
    order, columns = ["sorted", "shuffled", "repeated"][seed // 3], [7, 300, 9000][seed % 3]
    members = [random_matrix(rng, n, columns, dtype, order) for n in [12, 0, 9][: 1 + seed % 4]]
    paths = [
        write_csr(
            tmp_path / str(k),
            member,
            index_type=rng.choice(["uint16", "int32", "int64", "uint32"]),
            zarr_format=2 + (seed + k) % 2,
        )
        for k, member in enumerate(members)
    ]
    whole = np.concatenate([member.toarray() for member in members])
    matrix = zj.open_sparse(paths, context=backend.context(rng.choice(backend.decoders[:2])))
    assert (matrix.shape, matrix.dtype, len(matrix)) == (whole.shape, dtype, len(whole))
    stored = [member[[row]] for member in members for row in range(member.shape[0])]
    for key in (rng.integers(-len(whole), len(whole), 9), np.s_[:2:-2], whole[:, 0] == 0, []):
        rows, numbers = matrix.rows(key), np.arange(len(whole))[key]
        assert_same(rows.dense().read(), whole[key])
        found = rows.read(framework="numpy")
        assert rows.nnz == found.nnz == sum(stored[n].nnz for n in numbers)
        for position, number in enumerate(numbers):
            assert_same_entries(found[[position]], stored[number])
        as_scipy_sees_it = scipy.sparse.csr_array(arrays_of(found), shape=found.shape)
        assert found.has_canonical_format == as_scipy_sees_it.has_canonical_format


def test_dense_rows_are_a_view_like_any_other(backend, cells, tmp_path):
    path, matrix = cells
    rng, context = np.random.default_rng(1), backend.context()
    key = [7, 3, 39, 3, 20, 21]
    view, x = zj.open_sparse(path, context=context).rows(key).dense(), matrix.toarray()[key]
    genes, mean = rng.integers(0, 4500, 700), rng.uniform(1, 2, 4500).astype("float32")
    extra = rng.random((6, 5), "float32")
    beside = context.create(tmp_path / "extra", data=extra).lazy[...]
    wanted = x[::-1] > 60
    stored_mask = context.create(tmp_path / "mask", data=wanted).lazy[...]
    for found, expected in [
        (view[:, genes], x[:, genes]),
        (view[1::2, 4400:50:-3].T, x[1::2, 4400:50:-3].T),
        (view[2], x[2]),
        (view[:, matrix.indices[matrix.indptr[3]]], x[:, matrix.indices[matrix.indptr[3]]]),
        (view.ranges([4000, 5, 0], [4300, 90, 20], 1), x[:, np.r_[4000:4300, 5:90, 0:20]]),
        (view.normalize(mean, 2)[:, genes], ((x - mean) / 2)[:, genes]),
        (view.normalize(mean[:6], 1, axis=0), x - mean[:6, None]),
        (view[:, :900].astype("float16"), x[:, :900].astype("float16")),
        (view[:, :900].astype("int64"), x[:, :900].astype("int64")),
        (view[:2, :99].pad(2, "reflect"), np.pad(x[:2, :99], 2, "reflect")),
        (zj.concat([view, beside], 1), np.concatenate([x, extra], 1)),
        (zj.stack([view[4], view[0], view[4]], 1), x[[4, 0, 4]].T),
        (
            view.clip(5, 90).where(wanted, -1).reshape(-1),
            np.where(wanted, x.clip(5, 90), -1).ravel(),
        ),
        (view.where(stored_mask, -1), np.where(wanted, x, -1)),
        (view.where(view[::-1].astype("bool"), -1), np.where(x[::-1] != 0, x, -1)),
        (view.crops([[1, 4000], [0, 9]], (2, 300)), [x[1:3, 4000:4300], x[:2, 9:309]]),
        (pickle.loads(pickle.dumps(view[::2].astype("uint8"))), x[::2].astype("uint8")),
    ]:
        assert_same(found.read(), expected)
    memory = backend.to_device(np.full((12, 4500), 9, "float32"))
    view.read(out=memory[::2])
    assert_same(memory, np.stack([x, np.full_like(x, 9)], 1).reshape(12, -1))


def test_a_destination_may_have_any_alignment(backend, cells):
    path, matrix = cells
    memory = np.zeros(2 * 4500 * 4 + 1, "u1")[1:].view("float32").reshape(2, -1)
    zj.open_sparse(path, context=backend.context()).rows([5, 6]).dense().read(out=memory)
    assert_same(memory, matrix[5:7].toarray())


def test_only_the_rows_that_are_used_are_read(backend, cells):
    path, matrix = cells
    context = backend.context()
    view = zj.open_sparse(path, context=context).rows(np.s_[:]).dense()
    with counting(context) as everything:
        view.read()
    with counting(context) as one:
        assert_same(view[30].read(), matrix.toarray()[30])
    assert one["bytes_read"] < everything["bytes_read"] / 3


@pytest.mark.parametrize("order", ["sorted", "repeated"])
@pytest.mark.parametrize("framework", ["numpy", "torch", "jax", "cupy"])
def test_each_framework_gets_its_own_matrix(device, framework, order, tmp_path):
    if (framework, device) == ("cupy", "cpu"):
        pytest.skip("CuPy needs a GPU")
    module = pytest.importorskip(framework)
    matrix = random_matrix(np.random.default_rng(2), 9, 40, "int16", order).astype("float32")
    if order == "repeated":  # which astype has summed
        matrix = scipy.sparse.csr_array((matrix.data, matrix.indices // 2, matrix.indptr), (9, 40))
    opened = zj.open_sparse(write_csr(tmp_path, matrix), device=device, framework=framework)
    for key in ([8, 2, 3, 2], np.flatnonzero(np.diff(matrix.indptr) == 0), []):
        found, expected = opened.rows(key).read(), matrix[np.array(key, int)]
        if framework == "torch":
            assert (found.layout, found.device.type) == (module.sparse_csr, device)
            expected.sum_duplicates()
        assert_same_entries(found, expected)


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "uint32"])
def test_pytorch_gets_unsigned_counts_that_are_stored_in_any_order(device, dtype, tmp_path):
    pytest.importorskip("torch")
    matrix = random_matrix(np.random.default_rng(4), 5, 40, dtype, "repeated")
    opened = zj.open_sparse(write_csr(tmp_path, matrix), device=device, framework="torch")
    matrix.sum_duplicates()
    assert_same_entries(opened.rows(np.s_[:]).read(), matrix)


def test_prefetch_reads_both_forms(backend, cells):
    path, matrix = cells
    context = backend.context(least_memory=True)
    opened = zj.open_sparse(path, context=context)
    keys = np.random.default_rng(3).permutation(40).reshape(5, 8)
    batches = ({"csr": opened.rows(k), "x": opened.rows(k).dense(), "key": k} for k in keys)
    found = list(context.prefetch(batches))
    assert len(found) == len(keys)
    for batch in found:
        assert_same_entries(batch["csr"], matrix[batch["key"]])
        assert_same(batch["x"], matrix[batch["key"]].toarray())


def test_reads_that_are_cancelled_or_outlive_their_context_end(backend, cells):
    path, matrix = cells
    with backend.new_context() as context:
        rows = zj.open_sparse(path, context=context).rows([1, 2])
        futures = [read() for read in [rows.read_async, rows.dense().read_async] * 6]
        cancelled = [future.cancel() for future in futures[:4]]
        assert_same(futures[5].result(), matrix[1:3].toarray())
    assert all(future.done() for future in futures)
    for future in np.array(futures[:4])[cancelled]:
        with pytest.raises(zj.CancelledError):
            future.result()


def test_groups_types_and_pickles(cells, tmp_path):
    path, matrix = cells
    counts = matrix.astype("int16")
    other = zarr.open_group(write_csr(tmp_path, counts))
    other.attrs.put({"h5sparse_format": "csr", "h5sparse_shape": counts.shape})
    context = zj.Context("cpu")
    with pytest.raises(zj.ArgumentError, match=r"holds int16, but .* holds float32"):
        zj.open_sparse([path, other], device="cpu")
    opened = zj.open_sparse([context.open(path), tmp_path], dtype="float64")
    expected = scipy.sparse.vstack([matrix, counts], dtype="float64")[[79, 0]]
    with counting(context) as growth:
        assert_same_entries(opened.rows([79, 0]).read(), expected)
    assert growth["bytes_read"] > 0
    saved = pickle.dumps(opened.rows([79, 0]))
    assert_same_entries(pickle.loads(saved).read(), expected)
    write_csr(tmp_path, counts[:39])
    with pytest.raises(zj.SelectionError, match=r"had shape \(80, 4500\)"):
        pickle.loads(saved)


@pytest.mark.parametrize(
    ("index_type", "index"), [("int32", 50), ("int32", -1), ("int64", 2**32 + 1), ("uint64", 2**63)]
)
def test_an_index_outside_the_matrix_is_an_error(backend, tmp_path, index_type, index):
    matrix = scipy.sparse.csr_array(np.eye(4, 50, dtype="float32"))
    paths = [write_csr(tmp_path / name, matrix, index_type=index_type) for name in ("good", "bad")]
    zarr.open_array(paths[1] / "indices")[2] = index
    opened = zj.open_sparse(paths, context=backend.context())
    memory = backend.to_device(np.full((3, 50), 7, "float32"))
    rows = opened.rows([6])
    for read in (rows.read, rows.dense()[:, :1].read, lambda: rows.dense().read(out=memory[1:2])):
        with pytest.raises(zj.CorruptChunkError, match=r"bad.?: row 2 has an index outside .* 50"):
            read()
    assert (to_numpy(memory)[::2] == 7).all()
    assert_same(opened.rows([7, 2]).dense().read(), matrix[[3, 2]].toarray())


def test_what_is_no_sound_matrix_is_refused(tmp_path):
    matrix = scipy.sparse.csr_array(np.eye(3, dtype="float32"))

    def replace(name, values):
        return lambda group: group.create_array(name, data=np.array(values), overwrite=True)

    def state(name, value):
        return lambda group: group.attrs.update({name: value})

    for change, error, message in [
        (replace("indptr", [1, 1, 2, 3]), zj.CorruptChunkError, "starts at 1"),
        (replace("indptr", [0, 2, 1, 3]), zj.CorruptChunkError, "falls from 2 to 1 in row 1"),
        (replace("indptr", [0, 1, 2, 4]), zj.CorruptChunkError, "ends at 4, but data has 3"),
        (replace("indices", [0, 1]), zj.CorruptChunkError, "and indices 2"),
        (replace("indptr", [0, 1, 3]), zj.MetadataError, "has 3 values, but .* 3 rows"),
        (replace("indices", [0.0, 1, 2]), zj.MetadataError, "must hold integers"),
        (replace("data", [[1, 2, 3]]), zj.MetadataError, "one dimension"),
        (replace("data", [1j, 2, 3]), zj.UnsupportedError, "not complex128"),
        (lambda group: group.__delitem__("data"), zj.NotFoundError, "data"),
        (state("shape", [3]), zj.MetadataError, "two lengths"),
        (state("shape", [3, -3]), zj.MetadataError, "two lengths"),
        (state("encoding-type", "csc_matrix"), zj.UnsupportedError, "by columns"),
        (state("encoding-type", "anndata"), zj.ArgumentError, "such as X"),
    ]:
        change(zarr.open_group(write_csr(tmp_path / "X", matrix)))
        with pytest.raises(error, match=message):
            zj.open_sparse(tmp_path / "X", device="cpu")
    path = write_csr(tmp_path / "X", matrix)
    for given, message in [
        ([], "no sparse matrices"),
        (path / "data", "dense array"),
        ([path, write_csr(tmp_path / "narrow", matrix[:, :2])], "narrow.? has 2 columns"),
    ]:
        with pytest.raises(zj.ArgumentError, match=message):
            zj.open_sparse(given, device="cpu")
    opened = zj.open_sparse(path, device="cpu")
    for key in ([3], [-4], [[0]], [0.5], 1, [True, False]):
        with pytest.raises(zj.SelectionError):
            opened.rows(key)
    with pytest.raises(zj.UnsupportedError, match="dtype="):
        zj.open_sparse(path, device="cpu", dtype="float16").rows([0]).read()


def write_cells(path, genes, encoding="strings", zarr_format=3, more=()):
    """An AnnData with one row, and with its index of genes in one of anndata's encodings."""
    root = zarr.create_group(path, zarr_format=zarr_format)
    matrix = scipy.sparse.csr_array(np.ones((1, len(genes)), "float32"))
    for name in ("X", *more):
        if "/" in name:
            root.require_group(name.partition("/")[0])
        write_csr(path / name, matrix, zarr_format=zarr_format)
    names = np.array(genes, np.dtypes.StringDType())
    if encoding == "records":
        root.create_array("var", data=np.array([(g, 1) for g in genes], "S9,i4"))
    elif encoding:
        var = root.create_group("var", attributes={"_index": "id"})
        categories, codes = np.unique(genes, return_inverse=True)
        arrays = {
            "strings": {"id": names},
            "fixed": {"id": np.array(genes, "U9")},
            "nullable": {"id/values": names, "id/mask": np.zeros(len(genes), bool)},
            "categorical": {"id/categories": categories, "id/codes": codes.astype("i1")},
            "nullable categories": {"id/categories/values": categories, "id/codes": codes},
            "anndata 0.7": {"id": codes, "__categories/id": categories},
        }
        for name, values in arrays[encoding].items():
            var.create_array(name, data=values)
        if encoding == "anndata 0.7":
            var["id"].attrs["categories"] = "__categories/id"
    return path


@pytest.mark.filterwarnings("ignore::zarr.errors.UnstableSpecificationWarning")
@pytest.mark.parametrize(
    "encoding",
    [
        "strings",
        "fixed",
        "nullable",
        "categorical",
        "nullable categories",
        "anndata 0.7",
        "records",
    ],
)
def test_matrices_must_have_their_genes_in_one_order(tmp_path, encoding):
    first = write_cells(tmp_path / "first", ["TP53", "CD4", "ACTB"])
    same = write_cells(tmp_path / "same", ["TP53", "CD4", "ACTB"], encoding, 2)
    other = write_cells(tmp_path / "other", ["TP53", "ACTB", "CD4"], encoding, 2)
    assert zj.open_sparse([first / "X", same / "X"], device="cpu").shape == (2, 3)
    with pytest.raises(
        zj.ArgumentError, match=r"column 1 is ACTB in .*other/X, but CD4 in .*first"
    ):
        zj.open_sparse([first / "X", same / "X", other / "X"], device="cpu")


def test_genes_that_cannot_be_decoded_are_not_compared(tmp_path):
    first, other = (write_cells(tmp_path / n, list(n), zarr_format=2) for n in ("ab", "ba"))
    document = other / "var/id/.zarray"
    document.write_text(document.read_text().replace("vlen-utf8", "json2"))
    assert len(zj.open_sparse([first / "X", other / "X"], device="cpu")) == 2


def test_genes_are_found_however_a_matrix_is_reached(tmp_path, server):
    first, other = write_cells(tmp_path / "first", ["a", "b"]), tmp_path / "other"
    bare = write_cells(tmp_path / "bare", ["b", "a"], None)
    server.load(write_cells(other, ["b", "a"], more=["layers/counts", "obsm/X"]))
    for matrix in [
        other / "layers/counts",
        zj.open(other, device="cpu")["X"],
        zarr.open_group(other, mode="r")["layers/counts"],
        f"{shutil.make_archive(other, 'zip', other)}/X",
        f"{server.url}/X",
    ]:
        with pytest.raises(zj.ArgumentError, match="differ in their genes"):
            zj.open_sparse([bare / "X", first / "X", matrix], device="cpu")
    assert len(zj.open_sparse([first / "X", bare / "X", other / "obsm/X"], device="cpu")) == 3

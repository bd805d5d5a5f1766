"""Sections on everyday uses, each beside the few lines of PyTorch that a user would write."""

from functools import partial
from itertools import product

from gpu_bench import COUNT, DTYPES, NARROW, OURS, WIDE, both_kernels, eigenvalue_error, title_of
from gpu_data import exact_eigenvalues, resident_rows, score_error, sparse_counts
from gpu_peers import LOW_RANK, PYTORCH, low_rank, torch_fit, torch_stream, torch_transform

from arraypca import PCA

SMALL = [(569, 30), (10_000, 256)]
FEW_ROWS = [(8, 100), (8, 1024)]
#: The number of batches, and the shape of each.
STREAMS = [(100, 100_000, 100), (200, 256, 100), (100, 4096, 768)]
TENSORS = [(10**7, 100), (10**6, 768)]
CELLS_AND_GENES, SPARSE_COUNT = [(500_000, 2000), (100_000, 4000)], 50


def _fit(rows, count=COUNT, backend=None):
    return PCA(count, backend=backend).fit(rows).explained_variance_


def small(bench):
    for dtype, shape in product(DTYPES, SMALL):
        with bench.case(shape, dtype):
            _small(bench, resident_rows(bench, *shape, dtype))


def _small(bench, rows):
    ours = both_kernels(partial(_fit, rows)) | {f"{OURS} on the CPU": partial(_fit, rows.get())}
    peers = {PYTORCH: partial(torch_fit, bench.tensor(rows))} if bench.torch else {}
    error_of = eigenvalue_error(exact_eigenvalues(bench, rows))
    bench.compare(title_of(rows), ours, peers, error_of, rows.dtype.name)


def transform(bench):
    for dtype, (n_rows, n_columns) in product(DTYPES, FEW_ROWS + NARROW + WIDE):
        with bench.case(n_rows, n_columns, dtype):
            _transform(bench, resident_rows(bench, max(n_rows, 2000), n_columns, dtype), n_rows)


def _transform(bench, rows, n_rows):
    pca, rows = PCA(COUNT).fit(rows[:100_000]), rows[:n_rows]
    ours = both_kernels(partial(pca.transform, rows))
    ours[f"{OURS}, projection"] = partial(pca.projection(), rows)
    peers = {}
    if bench.torch:
        # Copies, since PyTorch cannot take an array with a negative stride.
        fitted = (bench.tensor(part.copy()) for part in (pca.mean_, pca.components_))
        peers[PYTORCH] = partial(torch_transform, bench.tensor(rows), *fitted)
    bench.compare(title_of(rows), ours, peers, score_error(pca, rows), rows.dtype.name)


def streams(bench):
    for count, n_rows, n_columns in STREAMS:
        with bench.case(count, "batches of", n_rows, n_columns):
            rows = resident_rows(bench, count * n_rows, n_columns, "float32")
            _stream(bench, rows, count // 25 if bench.simulated else count)


def _stream(bench, rows, count):
    size = len(rows) // count
    rows = rows[: count * size]
    batches = [rows[start : start + size] for start in range(0, len(rows), size)]

    def fit():
        pca = PCA(COUNT)
        for batch in batches:
            pca.partial_fit(batch)
        return pca.explained_variance_

    peers = {PYTORCH: partial(torch_stream, bench.tensor(rows).split(size))} if bench.torch else {}
    error_of = eigenvalue_error(exact_eigenvalues(bench, rows))
    bench.compare(f"{count} batches of {title_of(batches[0])}", both_kernels(fit), peers, error_of)


def sparse(bench):
    for shape in CELLS_AND_GENES[:1] if bench.simulated else CELLS_AND_GENES:
        with bench.case(shape):
            _sparse(bench, *sparse_counts(bench, *shape, SPARSE_COUNT))


def _sparse(bench, matrix, exact):
    peers = {}
    if bench.torch:
        starts, indices, data = map(bench.tensor, (matrix.indptr, matrix.indices, matrix.data))
        tensor = bench.torch.sparse_csr_tensor(
            starts.long(), indices.long(), data, matrix.shape, device=data.device, check_invariants=False
        )
        peers[f"{PYTORCH}, made dense"] = lambda: torch_fit(tensor.to_dense())
        peers[LOW_RANK] = lambda: low_rank(tensor.to_sparse_coo(), SPARSE_COUNT)
    title = f"{title_of(matrix)}, {matrix.nnz:,} stored, k = {SPARSE_COUNT}"
    bench.compare(title, both_kernels(partial(_fit, matrix, SPARSE_COUNT)), peers, eigenvalue_error(exact))


def tensors(bench):
    if not bench.torch:
        return
    for shape, dtype in product(TENSORS, (bench.torch.float32, bench.torch.bfloat16)):
        with bench.case(shape, dtype):
            _tensor(bench, bench.tensor(resident_rows(bench, *shape, "float32")).to(dtype))


def _tensor(bench, tensor):
    # The reference is of the values as bfloat16 has rounded them.
    to_cupy = bench.cupy.asarray if bench.simulated else bench.cupy.from_dlpack
    error_of = eigenvalue_error(exact_eigenvalues(bench, to_cupy(tensor.float())))
    # The fused kernels are CuPy's, so each way to give a tensor is measured with and without them.
    ours = both_kernels(partial(_fit, tensor))
    ours |= both_kernels(partial(_fit, tensor, backend=bench.backend.name), f"{OURS}, backend=cupy")
    peers = {PYTORCH: partial(torch_fit, tensor), LOW_RANK: partial(low_rank, tensor, COUNT)}
    bench.compare(title_of(tensor), ours, peers, error_of)

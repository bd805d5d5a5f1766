"""From one table in this process to a source on the chosen backend."""

from typing import Any

from .._backends import HOST, Backend, itemsize, resolve
from .block import Place
from .local import LocalSource
from .readers import Reader, is_sparse, reader_for
from .weights import host_weights

# For "auto". The CPU's rates are one thread's, measured; the GPU's are cautious estimates.
_CPU_BYTES_PER_SECOND, _CPU_FLOAT32_PRODUCTS_PER_SECOND = 3e9, 7e10
_UPLOAD_BYTES_PER_SECOND, _GPU_FLOAT32_PRODUCTS_PER_SECOND = 1e10, 3e12
# No solver does more work for each value than a product with about this many columns.
_WIDEST_WORK = 2000


def open_table(
    data: Any,
    sample_weight: Any,
    backend: str | Backend,
    *,
    width: int | None = None,
    progress: bool = False,
    first_row: int = 0,
    part: str = "",
) -> LocalSource:
    """`sample_weight` may be a function of the number of rows."""
    reader = reader_for(data)
    n_rows = reader.shape[0]
    if isinstance(backend, str):
        gains = backend == "auto" and not is_sparse(data)
        backend = resolve(backend, reader.home, gpu_saving(reader, width) if gains else 0.0)
    weights = host_weights(sample_weight(n_rows) if callable(sample_weight) else sample_weight, n_rows)
    place = Place(range(first_row, first_row + n_rows), 0, reader.names, part)
    if is_sparse(data):
        from .sparse import SparseSource

        return SparseSource(reader, weights, backend, progress, place)
    return LocalSource(reader, weights, backend, progress, place)


def gpu_saving(reader: Reader, width: int | None) -> float:
    """Seconds that a ready GPU would save on a fit, or on a product with `width` columns."""
    n_rows, n_columns = reader.shape
    value_bytes = 4 if "float" in reader.dtype and itemsize(reader.dtype) <= 4 else 8
    per_value = min(n_rows, n_columns, _WIDEST_WORK) if width is None else 2 * width
    size, products = n_rows * n_columns * value_bytes, n_rows * n_columns * per_value * value_bytes / 4
    threads = HOST.workers(0)
    # Memory stops scaling after a few threads.
    on_cpu = size / (_CPU_BYTES_PER_SECOND * min(threads, 6))
    on_cpu += products / (_CPU_FLOAT32_PRODUCTS_PER_SECOND * threads)
    return on_cpu - max(size / _UPLOAD_BYTES_PER_SECOND, products / _GPU_FLOAT32_PRODUCTS_PER_SECOND)

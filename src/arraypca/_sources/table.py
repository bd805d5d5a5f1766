"""From one table in this process to a source on the chosen backend."""

from typing import Any

from .._backends import HOST, Backend, gpu_is_started, itemsize, kernels, resolve
from .._costs import Job, gpu_gains
from .block import Place
from .local import LocalSource
from .readers import Reader, is_sparse, reader_for
from .weights import host_weights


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
        gains = backend == "auto" and not is_sparse(data) and gains_from_gpu(reader, width)
        backend = resolve(backend, reader.home, gains)
    weights = host_weights(sample_weight(n_rows) if callable(sample_weight) else sample_weight, n_rows)
    place = Place(range(first_row, first_row + n_rows), 0, reader.names, part)
    if is_sparse(data):
        from .device_sparse import DeviceSparseSource
        from .sparse import SparseSource

        stays = backend.accelerated and reader.home is backend
        return (DeviceSparseSource if stays else SparseSource)(reader, weights, backend, progress, place)
    return LocalSource(reader, weights, backend, progress, place)


def gains_from_gpu(reader: Reader, width: int | None) -> bool:
    """For a fit, or for a product with `width` columns."""
    precision = "float32" if "float" in reader.dtype and itemsize(reader.dtype) <= 4 else "float64"
    job = Job(*reader.shape, None, precision, compiled=kernels.are_compiled(HOST))
    return 0 not in reader.shape and gpu_gains(job, width, HOST.workers(0), gpu_is_started())

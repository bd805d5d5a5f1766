"""Whether an array that is to be written shares its storage with the rows that are being read."""

import gc
import os
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import array_api_compat as compat
import numpy as np
from numpy.lib.array_utils import byte_bounds

from .._backends import HOST, backend_of, is_array
from .._backends.transfer import is_tensor
from .containers import is_annotated, is_arrow, is_instance, is_sparse, is_stored_sparse
from .files.stored import Stored
from .readers.vectors import arrow_column

# NumPy's exact test can take exponential time. Arrays that it has not told apart by then count as overlapping.
_MOST_WORK = 10**6


class _Extent(NamedTuple):
    """A span of addresses in a memory or a file, or the whole of a dataset."""

    space: Any
    start: float = 0
    stop: float = np.inf
    #: For the host's memory, the array itself: it may use only some of the addresses.
    array: Any = None


def refuse_overlap(out: Any, data: Any) -> None:
    written = [*_extents(out)]
    if out is data or any(_meet(one, other) for other in _extents(data) for one in written):
        raise ValueError(
            "out shares its memory or its file with X, so scores would overwrite rows. Pass a separate array."
        )


def without_overlap(out: Any, batches: Iterator[Any]) -> Iterator[Any]:
    for batch in batches:
        refuse_overlap(out, batch)
        yield batch


def _meet(first: _Extent, second: _Extent) -> bool:
    if first.space != second.space or first.stop <= second.start or second.stop <= first.start:
        return False
    try:
        return first.array is None or np.shares_memory(first.array, second.array, max_work=_MOST_WORK)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def _extents(data: Any) -> Iterator[_Extent]:
    if isinstance(data, np.ndarray):
        yield from _of_numpy(data)
    elif is_array(data):
        yield from _of_array(data)
    elif is_instance(data, "h5py", "Dataset"):
        yield _Extent(data.id)  # Equal for one dataset, however often its file is opened.
    elif is_instance(data, "zarr", "Array"):
        # Given a path, Dask opens the store through fsspec.
        root = getattr(data.store, "root", None) or getattr(data.store, "path", None)
        yield _Extent(
            os.path.realpath(os.path.join(root, data.path)) if root else (str(data.store), data.path)
        )
    elif isinstance(data, Stored) and not is_instance(data.values, "h5py", "HLObject"):
        yield from (_Extent(_identity(file)) for file in data.files)
    else:
        for part in _parts(data):
            yield from _extents(part)


def _parts(data: Any) -> list[Any]:
    """What holds a container's values. A column that must be converted is a copy, and so overlaps nothing."""
    if isinstance(data, Stored):
        return [data.values]
    if is_annotated(data):
        return [data.X]
    if is_sparse(data):
        return [getattr(data, "data", None)]
    if is_stored_sparse(data):
        return [getattr(data, "group", data)["data"]]
    if is_instance(data, "pandas", "DataFrame"):
        return [column for _, column in data.items()]
    if is_instance(data, "pandas", "Series"):
        is_arrow_backed = (column := arrow_column(data)) is not data
        return [column] if is_arrow_backed else [np.asarray(data.array)] if data.dtype.kind == "f" else []
    if is_instance(data, "polars", "DataFrame"):
        return [*data.get_columns()]
    if is_instance(data, "polars", "Series"):  # Lists of any length are copied before they are read.
        is_fixed = data.dtype.is_float() or hasattr(data.dtype, "size")
        return [chunk.to_numpy() for chunk in data.get_chunks()] if is_fixed else []
    if is_instance(data, "xarray", "DataArray"):  # Asking for the data of one that is on disk would read it.
        return [data.data] if data.chunks or data.variable._in_memory else []  # noqa: SLF001
    if is_instance(data, "dask.array", "Array"):
        return [*_arrays_in(data.dask)]
    if is_arrow(data) or is_instance(data, "pyarrow", "ChunkedArray"):
        return [*(data.columns if is_arrow(data) else data.chunks)]
    if is_instance(data, "pyarrow", "Array"):
        return [np.frombuffer(buffer, np.uint8) for buffer in data.buffers() if buffer]
    return []


def _arrays_in(graph: Any) -> Iterator[Any]:
    """A stored array may be an entry of a Dask graph, or an argument of a task at any depth."""
    pending, seen = [graph], set()
    while pending:
        if id(each := pending.pop()) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, dict | list | tuple | partial) or type(each).__module__.startswith("dask."):
            pending += gc.get_referents(each)
        elif not isinstance(each, type) and hasattr(each, "shape"):
            yield each


def _of_numpy(array: Any) -> Iterator[_Extent]:
    if not array.size:
        return
    start, stop = byte_bounds(array)
    yield _Extent(HOST, start, stop, array)
    mapped = array
    while isinstance(mapped.base, np.ndarray):
        mapped = mapped.base
    if isinstance(mapped, np.memmap) and mapped.filename and os.path.exists(mapped.filename):
        shift = mapped.offset - byte_bounds(mapped)[0]
        yield _Extent(_identity(mapped.filename), start + shift, stop + shift)


def _of_array(array: Any) -> Iterator[_Extent]:
    if is_tensor(array):
        size, address = array.element_size(), array.data_ptr()
        steps = [step * size for step in array.stride()]
        if array.is_cpu:  # As integers, since NumPy lacks some of its types.
            integers = getattr(backend_of(array).xp, f"int{8 * min(size, 8)}")
            yield from _of_numpy(array.detach().resolve_conj().resolve_neg().view(integers).numpy())
            return
    elif compat.is_cupy_array(array):
        size, address, steps = array.itemsize, array.data.ptr, array.strides
    else:
        return
    reaches = [step * (length - 1) for step, length in zip(steps, array.shape, strict=True)]
    before, after = sum(min(0, reach) for reach in reaches), sum(max(0, reach) for reach in reaches)
    yield _Extent("device", address + before, address + after + size)


def _identity(path: Any) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino

"""Writing results, a block at a time, into an array of the caller's: in memory, on a device or on disk."""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np

from .._backends import HOST, Array, backend_of, dtype_name, is_array, move, namespace
from .._backends.transfer import is_tensor
from .containers import is_dask, is_frame, is_instance, is_sparse
from .readers.lazy import bytes_to_hold, chunk_shape

_KINDS = "Pass an array of floats, such as a memory map, an HDF5 dataset or a zarr array."


def narrowed(scores: Array, dtype: Any, first_row: int = 0) -> Array:
    """Scores in a type of their own library. One that is too large for it is an error, and NaN stays NaN."""
    if scores.dtype == dtype:
        return scores
    backend = backend_of(scores)
    with backend.active():
        xp = backend.xp
        result = xp.astype(scores, dtype)
        if not math.prod(scores.shape) or not (overflowed := _overflowed(scores, result)):
            return result
    row, column = overflowed
    raise ValueError(
        f"The score {float(scores[row, column]):.6g} at row {first_row + row}, component {column}, counting from 0, "
        f"is too large for {dtype_name(result)}. Write a wider type, or make the scores smaller by whitening or "
        "standardizing."
    )


def _overflowed(scores: Array, result: Array) -> tuple[int, int] | None:
    xp = namespace(scores)
    # Arithmetic in float16 is slow on a CPU, so its range is looked for in the wider type first.
    if dtype_name(result) == "float16" and float(xp.max(xp.abs(scores))) <= float(np.finfo("float16").max):
        return None
    faults = xp.isfinite(scores) & ~xp.isfinite(result)
    if not bool(xp.any(faults)):
        return None
    row, column = np.argwhere(move(faults, HOST))[0]
    return int(row), int(column)


def check_output(out: Any) -> None:
    """All but its shape."""
    kind = type(out).__name__
    if isinstance(out, list | dict) or is_frame(out) or is_sparse(out) or not hasattr(out, "__setitem__"):
        raise TypeError(f"out is a {kind}, which cannot be filled with rows. {_KINDS}")
    if is_dask(out) or is_instance(out, "jax", "Array"):
        raise TypeError(
            f"out is a {'Dask' if is_dask(out) else 'JAX'} array, which cannot be changed. {_KINDS}"
        )
    if hasattr(out, "dtype") and "float" not in dtype_name(out):
        raise TypeError(f"out holds {dtype_name(out)}, but scores are real numbers with fractions. {_KINDS}")
    if is_tensor(out) and out.requires_grad:
        raise ValueError("out requires a gradient, and none flows through transform. Pass out.detach().")
    if _is_read_only(out):
        raise ValueError('out is read-only. Open it for writing, as with mode="r+", or pass a copy.')
    if isinstance(out, np.memmap) and out.mode == "c":
        raise ValueError(
            'out is mapped with mode="c", so nothing would reach its file. Map it with mode="r+".'
        )
    steps = out.stride() if is_tensor(out) else getattr(out, "strides", ())
    if any(step == 0 and size > 1 for step, size in zip(steps, getattr(out, "shape", ()), strict=False)):
        raise ValueError("out is broadcast, so its rows or columns share their memory. Pass a copy.")


def _is_read_only(out: Any) -> bool:
    if is_instance(out, "h5py", "Dataset"):
        return bool(out.file.mode == "r")
    return (
        not out.flags.writeable if isinstance(out, np.ndarray) else getattr(out, "read_only", False) is True
    )


def check_output_shape(out: Any, leading: tuple[int | None, ...], width: int) -> None:
    """A length of None is not known until the rows have been read."""
    if not hasattr(out, "shape"):
        return
    shape, expected = tuple(out.shape), (*leading, width)
    if len(shape) != len(expected) or any(b not in (None, a) for a, b in zip(shape, expected, strict=True)):
        needed = ", ".join("rows" if size is None else str(size) for size in expected)
        raise ValueError(
            f"out has the shape {shape}, but the scores have ({needed}). Pass an array of that shape."
        )


def fill(out: Any, blocks: Generator[Array, None, None], leading: tuple[int | None, ...]) -> None:
    """`leading` is the shape of the scores, but for their last axis. The blocks run through those axes in order."""
    leading = tuple(out.shape[:-1]) if hasattr(out, "shape") else leading
    room, start = math.inf if None in leading else math.prod(leading), 0  # type: ignore[arg-type]
    with closing(blocks):
        try:
            for block in _whole_chunks(_in_type_of(out, blocks), out):
                if start + block.shape[0] > room:
                    raise ValueError(
                        f"out has {room:,} rows, but X has more. Pass an array with one for each."
                    )
                _write(out, block, start, leading)
                start += block.shape[0]
            if start < room < math.inf:
                raise ValueError(
                    f"out has {room:,} rows, but X had only {start:,}. Pass an array with one for each."
                )
        except Exception as error:
            error.add_note(
                f"The first {start:,} rows of out have been written, and the others are as they were."
            )
            raise
    if isinstance(out, np.memmap):
        out.flush()


def _in_type_of(out: Any, blocks: Iterable[Array]) -> Iterator[Array]:
    home, start = backend_of(out) if is_array(out) else HOST, 0
    for block in blocks:
        block = move(block, home, None if home.has_float64 else "float32")
        yield narrowed(block, getattr(out, "dtype", block.dtype), start)
        start += block.shape[0]


def _whole_chunks(blocks: Iterator[Array], out: Any) -> Iterator[Array]:
    """The same rows, cut where `out`'s chunks end, since writing part of one reads and encodes it all again."""
    chunks = getattr(out, "shards", None) or chunk_shape(out)
    if not chunks or len(chunks) != 2:
        yield from blocks
        return
    size = chunks[0] * out.shape[1] * out.dtype.itemsize
    step = chunks[0] if bytes_to_hold(size) == size else 1
    waiting, count = [], 0
    for block in blocks:
        waiting.append(block)
        if (count := count + len(block)) >= step:
            joined, whole = np.concatenate(waiting), count - count % step
            waiting, count = [joined[whole:].copy()], count - whole
            yield joined[:whole]
    if count:
        yield np.concatenate(waiting)


def _write(out: Any, block: Array, start: int, leading: tuple[Any, ...]) -> None:
    with backend_of(block).active():
        if len(leading) == 1:
            span = slice(start, start + block.shape[0])
            out[(span, ...) if is_array(out) else span] = block
            return
        done = 0
        while done < block.shape[0]:
            *item, row = map(int, np.unravel_index(start + done, leading))
            count = min(leading[-1] - row, block.shape[0] - done)
            out[(*item, slice(row, row + count), ...)] = block[done : done + count, ...]
            done += count

"""HDF5 files: plain ones, anndata's h5ad, and MATLAB's from version 7.3."""

from importlib import import_module
from typing import Any

import numpy as np

from ..._backends import Array
from ..containers import Columns, as_text, stored_sparse_layout
from .stored import File, Stored, choose, reading

h5py = import_module("h5py")


def open_hdf5(file: File, name: str | None) -> Stored:
    """An h5ad file stands for its X, as an `AnnData` does."""
    with reading(file, OSError):
        root = h5py.File(file.path, "r")
    is_annotated = "obs" in root and "var" in root
    name = "X" if name is None and is_annotated and "X" in root else name and name.strip("/")
    if name is None or name not in root or _shape_of(root[name]) is None:
        shapes: dict[str, Any] = {}
        root.visititems(lambda key, item: shapes.update({key: _shape_of(item)}))
        name = choose(file, {key: shape for key, shape in shapes.items() if shape}, name)
    if not is_annotated:
        return Stored(root[name], [file.path], name)
    genes = "raw/var" if name == "raw/X" else "var" if name == "X" or name.startswith("layers/") else None
    index = _index_of(root.get(genes)) if genes else None
    is_by_cell = genes or name.startswith(("obsm/", "obsp/"))
    columns = None if index is None else _columns([*map(as_text, index[:])])
    return Stored(root[name], [file.path], name, columns, _index_of(root["obs"]) if is_by_cell else None)


def _shape_of(item: Any) -> tuple[int, ...] | None:
    if isinstance(item, h5py.Dataset):
        return item.shape if item.dtype.kind in "biufc" else None
    layout = stored_sparse_layout(item)
    return layout and layout[1]


def _index_of(frame: Any) -> Any:
    """The names of a frame's rows. The oldest files hold a frame as records, and the newest add a mask to text."""
    if isinstance(frame, h5py.Dataset):
        return frame.fields("index") if "index" in (frame.dtype.names or ()) else None
    index = None if frame is None else frame.get(as_text(frame.attrs.get("_index", "_index")))
    return index.get("values") if isinstance(index, h5py.Group) else index


def _columns(names: list[str]) -> Columns:
    is_unique = len(set(names)) == len(names)
    return Columns(names, import_module("pandas").DataFrame(columns=names) if is_unique else None)


def open_mat(file: File, name: str | None) -> Stored:
    with reading(file, OSError):
        root = h5py.File(file.path, "r")
    name = choose(file, {key: _mat_shape(item) for key, item in root.items() if key[0] != "#"}, name)
    item = root[name]
    if isinstance(item, h5py.Dataset):
        return Stored(_Transposed(item), [file.path], name)
    # One with no values has only its columns' starts.
    arrays = (*(item[key][:] if key in item else np.zeros(0, int) for key in ("data", "ir")), item["jc"][:])
    return Stored(import_module("scipy.sparse").csc_array(arrays, _mat_shape(item)), [file.path], name)


def _mat_shape(item: Any) -> tuple[int, ...] | None:
    if "MATLAB_sparse" in item.attrs:
        return int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
    is_other = as_text(item.attrs.get("MATLAB_class", "")) == "char" or "MATLAB_empty" in item.attrs
    shape = None if is_other else _shape_of(item)
    return shape and shape[::-1]


class _Transposed:
    """MATLAB stores a matrix by columns, so HDF5 sees its transpose."""

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.shape, self.ndim, self.dtype = (
            dataset,
            dataset.shape[::-1],
            dataset.ndim,
            dataset.dtype,
        )
        self.chunks = dataset.chunks and dataset.chunks[::-1]

    def __getitem__(self, key: slice | tuple[slice, slice]) -> Array:
        return self.dataset[key[::-1] if isinstance(key, tuple) else (slice(None), key)].T

"""Telling what holds the data, and where, without importing a library for it."""

import sys
from typing import Any, NamedTuple

from .._backends import HOST, Backend, backend_of, is_array


class Columns(NamedTuple):
    names: list[Any]
    #: An empty frame with these names, if scikit-learn's rules are to apply. Those know no repeats.
    header: Any


def is_instance(data: object, module: str, name: str) -> bool:
    """``isinstance`` without importing: a library that is not loaded has made no objects."""
    kind = getattr(sys.modules.get(module), name, None)
    return kind is not None and isinstance(data, kind)


def is_sparse(data: object) -> bool:
    return (
        _is_sparse_in("scipy.sparse", data)
        or _is_sparse_in("cupyx.scipy.sparse", data)
        or _is_jax_sparse(data)
    )


def is_dask(data: object) -> bool:
    return is_instance(data, "dask.array", "Array") or is_instance(data, "dask.dataframe", "DataFrame")


def is_dask_table(data: object) -> bool:
    return is_instance(data, "dask.dataframe", "DataFrame") or is_instance(data, "dask.dataframe", "Series")


def is_arrow(data: object) -> bool:
    return is_instance(data, "pyarrow", "Table") or is_instance(data, "pyarrow", "RecordBatch")


def is_frame(data: object) -> bool:
    """Whether its columns have types of their own."""
    return (
        is_instance(data, "pandas", "DataFrame") or is_instance(data, "polars", "DataFrame") or is_arrow(data)
    )


def is_sharded(data: Any) -> bool:
    """Whether it is a JAX matrix on a mesh of several devices."""
    return (
        is_instance(data, "jax", "Array")
        and data.ndim == 2
        and len(data.devices()) > 1
        and hasattr(data.sharding, "mesh")
    )


def is_stored_sparse(data: Any) -> bool:
    """Whether it is a sparse matrix in a file as anndata writes one: its dataset, or the HDF5 or zarr group."""
    if is_instance(data, "h5py", "Group") or is_instance(data, "zarr", "Group"):
        return stored_sparse_layout(data) is not None
    return is_instance(data, "anndata.abc", "CSRDataset") or is_instance(data, "anndata.abc", "CSCDataset")


def stored_sparse_layout(group: Any) -> tuple[str, tuple[int, ...]] | None:
    """Such a group's "csr" or "csc", and its shape. Older files have other keys."""
    for layout_key, shape_key in (("encoding-type", "shape"), ("h5sparse_format", "h5sparse_shape")):
        if (layout := as_text(group.attrs.get(layout_key, "")).removesuffix("_matrix")) in ("csr", "csc"):
            return layout, tuple(map(int, group.attrs[shape_key]))
    return None


def as_text(value: Any) -> str:
    """HDF5 gives text as bytes, or in an array of one, depending on what wrote it."""
    value = value.item() if getattr(value, "size", None) == 1 else value
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def is_annotated(data: object) -> bool:
    """Whether it is an `AnnData`, or the `raw` of one."""
    return is_instance(data, "anndata", "AnnData") or is_instance(data, "anndata", "Raw")


def matrix_of(data: Any) -> Any:
    """The values of an `AnnData`, and anything else as it is."""
    if _is_jax_sparse(data):
        raise TypeError(
            "JAX's sparse matrices are not supported. Call .todense(), or pass a SciPy one; for a BCOO, "
            "scipy.sparse.coo_array((X.data, X.indices.T), X.shape)."
        )
    if not is_annotated(data):
        return data
    if (matrix := data.X) is None:
        raise ValueError("This AnnData has no X. Pass one of its layers, such as adata.layers['counts'].")
    return matrix


def index_of(data: Any, axis: int = 0) -> Any:
    """The pandas index that labels an axis of a pandas, xarray or anndata object; else None."""
    if is_annotated(data):
        return data.var_names if axis else data.obs_names
    if is_instance(data, "xarray", "DataArray"):
        return data.indexes.get(data.dims[axis]) if data.ndim > axis else None
    is_pandas = is_instance(data, "pandas", "DataFrame") or is_instance(data, "pandas", "Series")
    return data.axes[axis] if is_pandas and data.ndim > axis else None


def columns_of(data: Any) -> Columns | None:
    """Those of a container that is not a data frame."""
    if is_arrow(data):
        names = data.schema.names
        # scikit-learn reads the names of a table, but not those of a batch.
        return Columns(names, data.schema.empty_table() if len(set(names)) == len(names) else None)
    if is_instance(data, "pandas", "DataFrame") or (index := index_of(data, 1)) is None:
        return None
    has_header = is_annotated(data) and index.is_unique
    return Columns(index.tolist(), index.to_frame().iloc[:, :0].T if has_header else None)


def home_of(data: Any) -> Backend:
    """Where the values are."""
    if is_array(data):
        return backend_of(data)
    return backend_of(data.data) if _is_sparse_in("cupyx.scipy.sparse", data) else HOST


def sparse_on_host(matrix: Any) -> Any:
    """A SciPy matrix as it is, and a CuPy one as a SciPy copy."""
    home = home_of(matrix)
    with home.active():
        return matrix if home is HOST else matrix.get()


def _is_jax_sparse(data: object) -> bool:
    return is_instance(data, "jax.experimental.sparse", "JAXSparse")


def _is_sparse_in(module: str, data: object) -> bool:
    return is_instance(data, module, "sparray") or is_instance(data, module, "spmatrix")

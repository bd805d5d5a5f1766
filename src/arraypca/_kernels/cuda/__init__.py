"""The fused kernels for CuPy's dense rows. Imported only when there are such rows."""

from ..._backends.dtypes import dtype_name
from .. import extension
from ..rows import Rows
from .fused import FEW_COMPONENTS, moments, project
from .launching import PANEL, TYPES
from .self_check import passes

__all__ = ["moments", "offers_moments", "offers_projection", "project"]


def offers_moments(z: Rows) -> bool:
    values = z.values
    if z.is_sparse or z.residue is not None or not values.size or extension.portable_is_forced():
        return False
    aligned = not any(number % values.itemsize for number in (values.data.ptr, *values.strides))
    return aligned and dtype_name(values) in TYPES and passes(z.backend, dtype_name(values), z.precision)


def offers_projection(z: Rows, count: int) -> bool:
    return 0 < count <= FEW_COMPONENTS and z.n_columns <= PANEL and offers_moments(z)

"""The fused kernels, for dense CuPy arrays and CUDA tensors. Imported only when there are such rows."""

from ..._backends import dtype_name
from .. import extension
from ..block import Block
from .fused import FEW_COMPONENTS, moments, project
from .launching import PANEL, TYPES, memory_of
from .self_check import passes


def offers(kernel: str, z: Block, width: int) -> bool:
    projects = kernel == "project" and width <= FEW_COMPONENTS and z.n_columns <= PANEL
    if not (kernel == "moments" or projects) or z.is_sparse or extension.portable_is_forced():
        return False
    stored = dtype_name(z.values)
    return stored in TYPES and memory_of(z.values) is not None and passes(z.backend, stored, z.precision)

"""Arrays inside a model: under autograd, `jit`, `vmap` or export, where no value can be read or moved.

PyTorch's compiler follows these functions too, so they keep to what it understands.
"""

import math
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context
from importlib import import_module
from typing import Any, TypeVar, cast

import array_api_compat as compat
import numpy as np

from .base import TRACED, Array
from .choice import backend_of
from .dtypes import dtype_name, is_complex
from .transfer import as_numpy, is_tensor, move, namespace

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])

# Stacks fail from about 32,000 matrices.
_LONGEST_STACK = 2**14
_SINGLE = {"float64": "float32", "complex128": "complex64"}


def is_traced(data: Any) -> bool:
    """Whether the data only stands for values, so that what is done to it is recorded or batched."""
    if type(data) is np.ndarray:
        return False
    if not is_tensor(data):
        return "jax" in sys.modules and isinstance(data, sys.modules["jax"].core.Tracer)
    torch = sys.modules["torch"]
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or data.is_meta:
        return True
    try:
        data.data_ptr()  # The tensors of `vmap` and `grad` have no memory of their own.
    except RuntimeError:
        return bool(data.layout == torch.strided)
    return False


def require_untraced(data: Any) -> None:
    if (
        type(data) is not np.ndarray
        and uncompiled(is_traced)(data)
        and not (is_tensor(data) and data.is_meta)
    ):
        raise TypeError(TRACED)


def carries_gradient(data: Any) -> bool:
    return is_tensor(data) and data.requires_grad and sys.modules["torch"].is_grad_enabled()


def device_of(array: Array) -> Any:
    """None for a JAX tracer, which has none yet."""
    return getattr(array, "device", None)


def full_precision(array: Array) -> AbstractContextManager[Any]:
    """Keeps the array's library from multiplying with fewer bits than the type has, where a context can."""
    context: AbstractContextManager[Any] = nullcontext()
    if isinstance(array, np.ndarray):
        context = np.errstate(all="ignore")  # Overflow and NaN are found in the results.
    elif is_tensor(array):
        if array.device.type != "meta":
            context = sys.modules["torch"].autocast(array.device.type, enabled=False)
    elif compat.is_cupy_array(array):
        context = backend_of(array).active()  # Which also makes its device the current one.
    elif compat.is_jax_array(array):
        context = import_module(".jax_", __package__).standard_settings()
    return context


def within_library(function: F, array: Array) -> F:
    """The function, on a CuPy array's own device; and free to broadcast, which JAX can be set to refuse."""
    if type(array) is np.ndarray or is_tensor(array):
        return function
    if "jax" in sys.modules and isinstance(array, sys.modules["jax"].Array):
        return cast(F, sys.modules["jax"].numpy_rank_promotion("allow")(function))
    return backend_of(array).active()(function) if compat.is_cupy_array(array) else function


def rounds_products(array: Array) -> bool:
    """Whether PyTorch is set to multiply these float32 values with fewer bits, which no context undoes."""
    if not is_tensor(array) or not is_single(array) or sys.modules["torch"].compiler.is_compiling():
        return False
    return not backend_of(array).has_exact_float32


def is_single(array: Array) -> bool:
    """Whether it is float32, or complex with such parts."""
    xp = namespace(array)
    return bool(array.dtype == (xp.complex64 if is_complex(array) else xp.float32))


def conjugate(values: Array) -> Array:
    if not is_complex(values):
        return values
    # The array API's wrapper for PyTorch makes a copy, which `vmap` cannot batch.
    return values.conj() if is_tensor(values) else namespace(values).conj(values)


def in_double(array: Array) -> Array:
    xp = namespace(array)
    return xp.astype(array, xp.complex128 if is_complex(array) else xp.float64)


def in_single(array: Array) -> Array:
    xp = namespace(array)
    return xp.astype(array, xp.complex64 if is_complex(array) else xp.float32)


def stacked_eigh(matrices: Array) -> tuple[Array, ...]:
    """`eigh` over any leading axes, in float64 as NumPy's is: float32 would lose the small eigenvalues."""
    if isinstance(matrices, np.ndarray) or not is_single(matrices):
        return _grouped_eigh(matrices)
    if has_float64(matrices):
        return tuple(map(in_single, _grouped_eigh(in_double(matrices))))
    if is_traced(matrices) or carries_gradient(matrices):
        return _grouped_eigh(matrices)
    return tuple(beside(part, matrices) for part in np.linalg.eigh(as_numpy(matrices)))


def _grouped_eigh(matrices: Array) -> tuple[Array, ...]:
    """On CUDA it goes in groups, since cuSOLVER is reported to refuse a long stack."""
    xp, leading, size = namespace(matrices), matrices.shape[:-2], matrices.shape[-1]
    on_cuda = matrices.is_cuda if is_tensor(matrices) else compat.is_cupy_array(matrices)
    count = math.prod(leading)
    if not (on_cuda and isinstance(count, int) and count > _LONGEST_STACK):
        return tuple(xp.linalg.eigh(matrices))
    stack = xp.reshape(matrices, (count, size, size))
    groups = [xp.linalg.eigh(stack[first:][:_LONGEST_STACK]) for first in range(0, count, _LONGEST_STACK)]
    values, vectors = map(xp.concat, zip(*groups, strict=True))
    return xp.reshape(values, (*leading, size)), xp.reshape(vectors, matrices.shape)


def has_float64(array: Array) -> bool:
    if is_tensor(array):
        return bool(array.device.type != "mps")
    return (
        bool(sys.modules["jax"].config.jax_enable_x64) if is_traced(array) else backend_of(array).has_float64
    )


def beside(values: Any, like: Array, dtype: Any = None) -> Array:
    """Values in the library and on the device of `like`, which may be traced. A gradient through them is kept."""
    if is_tensor(like):
        values = values if is_tensor(values) else sys.modules["torch"].tensor(np.array(values))
        return values.to(like.device, dtype)
    xp = compat.array_namespace(like)
    if is_traced(like) or is_traced(values):
        return xp.asarray(values, dtype=dtype)
    home = backend_of(like)
    with home.active():
        values = values if compat.is_array_api_obj(values) else np.asarray(values)
        wanted = None if home.has_float64 else _SINGLE.get(dtype_name(values))
        values = move(values, home, wanted)
        return values if dtype is None else xp.astype(values, dtype, copy=False)


def uncompiled(function: F) -> F:
    """The function, run as it stands under `torch.compile`, which would rewrite its NumPy calls."""
    return sys.modules["torch"].compiler.disable(function) if "torch._dynamo" in sys.modules else function


def untraced(compute: Callable[[], T]) -> T:
    """The result of work on concrete arrays during a trace. Both libraries trace only the thread that asks."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(copy_context().run, compute).result()

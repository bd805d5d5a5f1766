"""Before a fused kernel sees a user's rows, it must agree with the portable one on this card and compiler."""

import threading

import numpy as np

from ..._backends.base import Array, Backend
from ..._backends.dtypes import EPSILON
from ..._backends.host import HOST
from ..._backends.transfer import move, move_all
from ..._errors import warn
from .. import portable
from ..block import Block
from . import fused
from .launching import PANEL

# Several stages with ragged edges: of many groups in column-major order, of a full panel in several spans,
# and of a wide block.
_BLOCKS = [((700, 10), True), ((2100, PANEL - 1), False), ((150, PANEL + 5), False)]
_COMPONENTS = 5
_ALLOWED_ROUNDINGS = 100

_lock = threading.Lock()
_passed: set[tuple[Backend, str, str]] = set()
_failed: set[Backend] = set()


def passes(backend: Backend, stored: str, precision: str) -> bool:
    """Each pair of types is compiled apart, so each is checked. One failure turns all off on that device."""
    with _lock:
        if backend not in _failed and (backend, stored, precision) not in _passed:
            if fault := _fault(backend, stored, precision):
                _failed.add(backend)
                warn(
                    f"The fused CUDA kernels {fault}, so {backend.name} runs the portable ones, which are as "
                    "accurate but slower. Set ARRAYPCA_KERNELS=portable to skip this check.",
                    RuntimeWarning,
                )
            else:
                _passed.add((backend, stored, precision))
        return backend not in _failed


def _fault(backend: Backend, stored: str, precision: str) -> str | None:
    try:
        agree = all(_agree(backend, _example(stored, *block), stored, precision) for block in _BLOCKS)
    except backend.memory_errors:
        raise
    except Exception as error:  # NVRTC, the driver and CuPy each have errors of their own.
        return f"cannot be compiled or run ({str(error).strip()[:300]})"
    return None if agree else "disagree with the portable ones on a test block"


def _example(stored: str, shape: tuple[int, int], by_column: bool) -> Block:
    rng = np.random.default_rng(0)
    numbers: Array = rng.uniform(-100, 100, shape) if "float" in stored else rng.integers(-100, 100, shape)
    anchor, offset = rng.integers(-8, 8, (2, shape[1])) / 4
    if stored == "bfloat16":  # NumPy has none, but these are float32 values that it holds exactly.
        numbers, stored = np.round(2 * numbers) / 2, "float32"
    values = numbers.astype(stored, "F" if by_column else "C")
    return Block(HOST, values, "float64", anchor, offset, rng.random(shape[0]))


def _agree(backend: Backend, z: Block, stored: str, precision: str) -> bool:
    values, anchor, offset = move_all((z.values, z.anchor, z.offset), backend)
    here = Block(backend, backend.cast(values, stored), precision, anchor, offset, z.roots)
    pairs: list[tuple[Array, Array]] = []
    for diagonal in (False, True):
        pairs += zip(fused.moments(here, diagonal)[:3], portable.moments(z, diagonal)[:3], strict=True)
    if z.n_columns <= PANEL:
        matrix = np.random.default_rng(1).standard_normal((z.n_columns, _COMPONENTS))
        pairs.append((fused.project(here, here.operand(matrix)), portable.project(z, matrix)))
    allowed = _ALLOWED_ROUNDINGS * EPSILON[precision]
    return all(
        np.allclose(move(found, HOST), right, 0, allowed * np.abs(right).max()) for found, right in pairs
    )

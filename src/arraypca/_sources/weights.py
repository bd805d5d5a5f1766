"""Row weights from any library, checked and held on the host."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._backends import EPSILON, Array, with_mask


def without_negative_zeros(weights: Array) -> NDArray[np.float64]:
    """With 0 for what rounding took just below it, as it does the cosine of 90° in float32."""
    slack = min(1e-3, 2 * EPSILON["float32"] * float(weights.max(initial=0)))
    return np.where((weights < 0) & (weights >= -slack), 0.0, weights)


def host_weights(sample_weight: Any, n_rows: int | None) -> Array | None:
    """One float64 weight for each row. With `n_rows` unknown, a single number stays one."""
    if sample_weight is None:
        return None
    try:
        values = with_mask(sample_weight)
        if values.dtype.kind == "c" or np.ma.is_masked(values):
            raise TypeError("it has complex or masked values")
        weights = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold one real number for each row: {error}.") from None
    if weights.ndim == 0 and n_rows is not None:
        weights = np.broadcast_to(weights, (n_rows,))
    if weights.ndim > 1 or (n_rows is not None and len(weights) != n_rows):
        expected = "one dimension" if n_rows is None else f"({n_rows},)"
        raise ValueError(f"sample_weight has shape {weights.shape}, expected {expected}: one for each row.")
    if weights.size and not (weights.min() >= 0 and weights.max() < np.inf):
        weights = without_negative_zeros(weights)
        if weights.min() >= 0 and weights.max() < np.inf:
            return weights
        row = int(np.argmin((weights >= 0) & (weights < np.inf)))
        raise ValueError(
            f"sample_weight is {weights.flat[row]} at row {row}, counting from 0. Weights "
            "must be finite and not negative; use 0 to leave a row out."
        )
    return weights

"""Count, mean and covariance: measured block by block, and merged exactly."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, Protocol, TypeVar

from .._backends import EPSILON, HOST, HUGE, TINY, Array, Backend, backend_of, move_all, namespace, spans
from .._sources import Block, Centre, Source

_ATTEMPTS = 4


class _Rechecked(Protocol):
    @property
    def needs_recheck(self) -> Array: ...


Rechecked = TypeVar("Rechecked", bound=_Rechecked)


class Summary(NamedTuple):
    """The weighted moments of some rows. Arrays are float64."""

    n_rows: int
    #: Rows with a positive weight, and the sum of the weights.
    n_used: int
    weight: float
    centre: Centre
    #: With the divisor `weight`: a matrix, or only its diagonal.
    covariance: Array
    #: False for a constant column.
    varies: Array
    #: The type of results, the rounding of the data, and whether the values were integers.
    precision: str
    epsilon: float
    exact: bool
    #: True when checks were skipped to keep a device busy, and would have failed.
    needs_recheck: Array = False
    #: The relative error of a product, as its kernel stated it, or 0 if that is not known.
    rounding: float = 0.0

    @property
    def n_columns(self) -> int:
        return int(self.varies.shape[0])

    @property
    def backend(self) -> Backend:
        return backend_of(self.varies)

    @property
    def variances(self) -> Array:
        return _diagonal(self.covariance)

    @property
    def product_error(self) -> float:
        """`rounding`, or that of the data's own type if it is not known."""
        return self.rounding or self.epsilon

    @property
    def has_wider_products(self) -> bool:
        """Whether they are float32 values that were multiplied in float64."""
        return self.product_error < self.epsilon

    def columns(self, numbers: Array) -> "Summary":
        """Of only these columns, from one that holds the whole matrix on the host."""
        return self._replace(
            centre=self.centre.columns(numbers),
            covariance=self.covariance[numbers[:, None], numbers],
            varies=self.varies[numbers],
        )

    def to(self, backend: Backend) -> "Summary":
        return self if self.backend is backend else move_all(self, backend)

    def divisor(self, ddof: float) -> float:
        """Σw − ddof, or an error if there is too little data for it."""
        if not self.n_rows:
            raise ValueError(
                f"Found array with 0 sample(s) (shape=(0, {self.n_columns})), but PCA needs two rows."
            )
        if not self.n_used:
            raise ValueError("All sample weights are zero. Give at least two rows a positive weight.")
        if self.weight > ddof:
            return self.weight - ddof
        if self.weight == self.n_used == 1:
            raise ValueError("Found 1 sample, but a variance needs at least two rows.")
        raise ValueError(
            f"The rows' weights sum to {self.weight:g}, which is not above ddof={ddof:g}. Weights are "
            "frequencies; if yours are shares or importances, use ddof=0."
        )


def empty(n_columns: int, precision: str, diagonal: bool = False) -> Summary:
    zeros = HOST.xp.zeros(n_columns)
    return Summary(
        n_rows=0,
        n_used=0,
        weight=0.0,
        centre=Centre(zeros, zeros),
        covariance=zeros if diagonal else HOST.xp.zeros((n_columns, n_columns)),
        varies=zeros != 0,
        precision=precision,
        epsilon=EPSILON[precision],
        exact=True,
    )


def covariance(source: Source, *, diagonal: bool = False, widened: bool = False) -> Summary:
    """The mean and the covariance matrix, or only its `diagonal`, in one pass: each block's, merged.

    `widened` multiplies in float64 whatever the data's type.
    """
    size = source.n_columns * (16 if diagonal else source.n_columns)
    work = partial(summarize_block, diagonal, widened)
    summary = measured(source, lambda defer_checks: source.reduce(partial(work, defer_checks), merge, size))
    if summary is None:
        summary = empty(source.n_columns, source.precision, diagonal)
    assert source.n_rows is not None
    return summary._replace(n_rows=source.n_rows, needs_recheck=False)


def measured(source: Source, read: Callable[[bool], Rechecked | None]) -> Rechecked | None:
    """``read(defer_checks)``. A queued device is not waited for between blocks, so its checks come at the end."""
    result = read(source.backend.queued and source.rereadable and source.density is None)
    return read(False) if result is not None and bool(result.needs_recheck) else result


def summarize_block(diagonal: bool, widened: bool, defer_checks: bool, block: Block) -> Summary:
    block = block.widened() if widened else block
    xp = block.backend.precise.xp
    anchor, offset = block.guess_mean(), None
    for attempt in range(1, _ATTEMPTS + 1):
        total, products, nonzero, rounding = block.sums(anchor, offset, diagonal)
        mean = total / block.n_rows
        products /= block.n_rows
        squares = _diagonal(products)
        varies = nonzero | (squares > 0)
        drifted = mean * mean > block.allowed_drift * squares
        out_of_range = ~xp.isfinite(squares)
        if block.precision == "float32":
            out_of_range |= varies & (squares < TINY["float32"] / EPSILON["float32"])
        needs_recheck = xp.any(drifted | out_of_range)
        centre = Centre(anchor, mean if offset is None else offset + mean)
        if defer_checks or not bool(needs_recheck):
            break
        if bool(xp.any(out_of_range)):
            block.refuse_nonfinite()
            if block.precision == "float32":
                return summarize_block(diagonal, True, defer_checks, block)
            raise out_of_range_error("float64")
        if attempt < _ATTEMPTS:
            anchor, offset = _moved_shift(block, centre, offset, drifted)
    for lines in _slabs(products):
        products[lines, ...] -= mean[lines] * mean[lines] if diagonal else mean[lines, None] * mean
    precision = block.result_precision
    return Summary(
        n_rows=block.n_rows,
        n_used=block.n_rows,
        weight=block.weight,
        centre=centre,
        covariance=products,
        varies=varies,
        precision=precision,
        epsilon=EPSILON[precision],
        exact=block.exact,
        needs_recheck=needs_recheck if defer_checks else False,
        rounding=rounding,
    )


def _moved_shift(block: Block, centre: Centre, offset: Array | None, drifted: Array) -> tuple[Array, Array]:
    """The mean as two values that the block can subtract exactly, for the columns that drifted."""
    xp = block.backend.precise.xp
    anchor = block.rounded(centre.mean)
    rest = block.rounded((centre.anchor - anchor) + centre.offset)
    # A remainder far below the spacing of the values is rounding. Dropping it makes a constant column 0.
    spacing = 1.0 if block.exact else EPSILON[block.precision] * xp.abs(anchor)
    rest = xp.where(xp.abs(rest) < spacing / 32, 0.0, rest)
    return xp.where(drifted, anchor, centre.anchor), xp.where(
        drifted, rest, 0.0 if offset is None else offset
    )


def merge(first: Summary, second: Summary, *, overwrites: bool = True) -> Summary:
    """The summary of both sets of rows, on the first one's backend and, if it `overwrites`, in its matrix."""
    n_rows = first.n_rows + second.n_rows
    if not (first.n_used and second.n_used):
        return (first if first.n_used else second)._replace(n_rows=n_rows)
    second = second.to(first.backend)
    # The heavier part keeps its anchor, so a light outlier cannot cost the mean its digits.
    heavy, light = (first, second) if first.weight >= second.weight else (second, first)
    count = heavy.weight + light.weight
    heavy_share, light_share = heavy.weight / count, light.weight / count
    gap = (light.centre.anchor - heavy.centre.anchor) + (light.centre.offset - heavy.centre.offset)
    spread = math.sqrt(heavy_share * light_share) * gap
    matrix = first.covariance if overwrites else namespace(spread).empty_like(first.covariance)
    for lines in _slabs(matrix):
        slab = spread[lines] * spread[lines] if matrix.ndim == 1 else spread[lines, None] * spread
        slab += heavy_share * heavy.covariance[lines, ...]
        slab += light_share * light.covariance[lines, ...]
        matrix[lines, ...] = slab
    return Summary(
        n_rows=n_rows,
        n_used=heavy.n_used + light.n_used,
        weight=count,
        centre=Centre(heavy.centre.anchor, heavy.centre.offset + light_share * gap),
        covariance=matrix,
        varies=heavy.varies | light.varies | (gap != 0),
        precision=max(heavy.precision, light.precision),
        epsilon=max(heavy.epsilon, light.epsilon),
        exact=heavy.exact and light.exact,
        needs_recheck=heavy.needs_recheck | light.needs_recheck,
        rounding=max(heavy.product_error, light.product_error),
    )


def side_by_side(parts: Sequence[Summary]) -> Summary:
    """The summary of the same rows over all these spans of columns. Each holds only a diagonal."""
    xp = parts[0].backend.xp
    fields = ((*part.centre, part.covariance, part.varies) for part in parts)
    anchor, offset, variances, varies = (xp.concat(field) for field in zip(*fields, strict=True))
    return parts[0]._replace(
        centre=Centre(anchor, offset), covariance=variances, varies=varies, needs_recheck=False
    )


def about_zero(summary: Summary) -> Summary:
    """The moments about 0, as those of rows whose mean is 0. Nothing cancels, since the mean's share is added."""
    mean = summary.centre.mean
    zeros = summary.backend.xp.zeros_like(mean)
    products = mean * mean if summary.covariance.ndim == 1 else mean[:, None] * mean
    products += summary.covariance
    return summary._replace(
        centre=Centre(zeros, zeros), covariance=products, varies=summary.varies | (mean != 0)
    )


def combine(first: Summary, second: Summary) -> Summary:
    """`merge` for summaries from anywhere: on the right device, and checked."""
    with (first if first.n_used else second).backend.active():
        merged = merge(first, second, overwrites=False)
        xp = merged.backend.xp
        if not (math.isfinite(merged.weight) and bool(xp.all(xp.isfinite(merged.variances)))):
            raise out_of_range_error("float64")
    return merged


def from_covariance(matrix: Array, count: float, mean: Array, ddof: float, precision: str) -> Summary:
    """A summary of the rows that had this float64 covariance matrix, with the divisor ``count - ddof``."""
    xp = namespace(matrix)
    variances = _diagonal(matrix)
    if not bool(xp.all(xp.isfinite(matrix)) & xp.all(xp.isfinite(mean))):
        raise ValueError("The matrix or the mean holds NaN or infinity. Fill in every entry.")
    if bool(xp.any(variances < 0)):
        raise ValueError("The matrix has a negative variance on its diagonal, so it is not a covariance.")
    deviations = xp.sqrt(xp.where(variances > 0, variances, 1.0))
    correlation = matrix / deviations[:, None] / deviations
    slack = math.sqrt(EPSILON[precision])
    if float(xp.max(xp.abs(correlation - correlation.T))) > slack:
        raise ValueError("The matrix is not symmetric. If only one triangle was published, mirror it first.")
    smallest = float(xp.linalg.eigvalsh(correlation)[0])
    if smallest < -slack:
        raise ValueError(
            f"No data has this covariance: as a correlation matrix it has the eigenvalue {smallest:.3g}. "
            "Check it for a mistyped entry, or use more decimals."
        )
    n_rows = math.ceil(count)
    symmetric = (matrix + matrix.T) * ((count - ddof) / count / 2)
    return Summary(
        n_rows=n_rows,
        n_used=n_rows,
        weight=count,
        centre=Centre(mean, xp.zeros_like(mean)),
        covariance=symmetric,
        varies=variances > 0,
        precision=precision,
        epsilon=EPSILON[precision],
        exact=False,
    )


def require_representable(summary: Summary, precision: str) -> None:
    """Refuse variances that would overflow, or lose their digits, in this precision."""
    xp, variances = summary.backend.xp, summary.variances
    with summary.backend.active():
        if not bool(
            xp.all((variances <= HUGE[precision] / 2) & ((variances >= TINY[precision]) | ~summary.varies))
        ):
            raise out_of_range_error(precision)


def out_of_range_error(precision: str, column: int | None = None) -> ValueError:
    subject = "The variances of the data are" if column is None else f"The variance of column {column} is"
    remedy = ", or pass float64" if precision == "float32" else ""
    return ValueError(
        f"{subject} too large or too small to fit {precision}. Change the units so that values are nearer 1{remedy}."
    )


def _diagonal(products: Array) -> Array:
    return products if products.ndim == 1 else namespace(products).linalg.diagonal(products)


def _slabs(products: Array) -> Iterator[slice]:
    """A few lines at a time, so that what is added to a large matrix is not formed whole, and stays in the cache."""
    height, line_bytes = products.shape[0], 8 * math.prod(products.shape[1:])
    return spans(height, backend_of(products).chunk_rows(line_bytes, 1))

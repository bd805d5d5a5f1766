"""Count, mean and covariance, which merge exactly."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from .._backends import HOST, Array, Backend, backend_of, move, move_all, namespace, spans
from .._backends.dtypes import EPSILON, HUGE, TINY, wider_dtype
from .._backends.resolution import coarser, resolution_of_columns, rounding_of
from .._kernels import Centre
from .request import no_rows_error

# Nearer to ddof than this share, the effective number of rows leaves a divisor that is mostly rounding.
LEAST_FREEDOM = 1e-4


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
    #: The products of the rows with each other, for the solver that measures those.
    gram: Array = None
    #: Σw²/Σw. Below 1, the weights are shares and not counts.
    typical_weight: float = 1.0
    #: `Source.resolution`; if there is one for each column, on the backend.
    resolution: Array = 0.0

    @property
    def n_columns(self) -> int:
        return int(self.varies.shape[0])

    @property
    def backend(self) -> Backend:
        return backend_of(self.varies)

    @property
    def variances(self) -> Array:
        return diagonal_of(self.covariance)

    @property
    def row_weight(self) -> float:
        """The weight that counts as one row."""
        return min(1.0, self.typical_weight)

    @property
    def sample_size(self) -> float:
        return self.weight / self.row_weight

    @property
    def product_error(self) -> float:
        """`rounding`, or that of the data's own type if it is not known."""
        return self.rounding or self.epsilon

    @property
    def has_wider_products(self) -> bool:
        """Whether they are float32 values that were multiplied in float64."""
        return self.product_error < self.epsilon

    def beyond_rounding(self) -> Array:
        """Which columns vary by more than the rounding of their type."""
        deviations = self.backend.xp.sqrt(self.variances)
        return self.varies & (deviations > rounding_of(self.resolution, self.centre.mean, deviations))

    def columns(self, numbers: Array) -> "Summary":
        """Of only these columns, from one that holds the whole matrix on the host."""
        centre = Centre(self.centre.anchor[numbers], self.centre.offset[numbers])
        matrix = self.covariance[numbers[:, None], numbers]
        resolution = resolution_of_columns(self.resolution, numbers)
        return self._replace(
            centre=centre, covariance=matrix, varies=self.varies[numbers], resolution=resolution
        )

    def with_resolution(self, resolution: Array) -> "Summary":
        """From a number, or a vector on the host."""
        return self._replace(
            resolution=resolution if isinstance(resolution, float) else move(resolution, self.backend)
        )

    def diagonal(self) -> "Summary":
        """With only the variances."""
        return self._replace(covariance=self.variances, gram=None)

    def to(self, backend: Backend) -> "Summary":
        return self if self.backend is backend else move_all(self, backend)

    def divisor(self, ddof: float) -> float:
        """Σw less `ddof` rows' weight, or an error if there is too little data for it."""
        if not self.n_rows:
            raise no_rows_error(self.n_columns)
        if not self.n_used:
            raise ValueError("All sample weights are zero. Give at least two rows a positive weight.")
        if self.sample_size * (1 - LEAST_FREEDOM) > ddof:
            return self.weight - ddof * self.row_weight
        if self.n_used == 1 and ddof <= 1:
            raise ValueError("Found 1 sample, but a variance needs at least two rows.")
        raise too_few_rows_error("The rows", self.sample_size, ddof)


def too_few_rows_error(subject: str, sample_size: float, ddof: float) -> ValueError:
    return ValueError(
        f"{subject} count as {sample_size:.5g} by their weights, which is not above ddof={ddof:g}. Add rows, "
        "spread the weight over more of them, or use ddof=0."
    )


def of_moments(count: float, mean: Array, covariance: Array, precision: str) -> Summary:
    """Of rows that were not seen: `count` of them had this mean, and this covariance with the divisor `count`."""
    n_rows, centre, varies = (
        math.ceil(count),
        Centre(mean, HOST.xp.zeros_like(mean)),
        diagonal_of(covariance) > 0,
    )
    return Summary(
        n_rows, n_rows, count, centre, covariance, varies, precision, EPSILON[precision], not count
    )


def empty(n_columns: int, precision: str, diagonal: bool = False) -> Summary:
    covariance = HOST.zeros(n_columns if diagonal else (n_columns, n_columns))
    return of_moments(0.0, HOST.zeros(n_columns), covariance, precision)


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
    for lines in slabs(matrix):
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
        precision=wider_dtype(heavy.precision, light.precision),
        epsilon=max(heavy.epsilon, light.epsilon),
        exact=heavy.exact and light.exact,
        typical_weight=heavy.typical_weight + light_share * (light.typical_weight - heavy.typical_weight),
        resolution=coarser(heavy.resolution, light.resolution),
        needs_recheck=heavy.needs_recheck | light.needs_recheck,
        rounding=max(heavy.product_error, light.product_error),
    )


def reweighted(summary: Summary, factor: float) -> Summary:
    """With every row's weight multiplied, which changes neither the mean nor the covariance."""
    weight, typical = summary.weight * factor, summary.typical_weight * factor
    if not summary.n_used or typical < TINY["float64"]:
        return empty(summary.n_columns, summary.precision)._replace(n_rows=summary.n_rows)
    if not math.isfinite(weight):
        raise ValueError(
            f"Weights that add up to {summary.weight:g} are too large to multiply by {factor:g}."
        )
    # The anchor follows the mean, or that of long-forgotten rows would limit its digits for good.
    with summary.backend.active():
        (anchor, offset), mean = summary.centre, summary.centre.mean
        centre = Centre(mean, (anchor - mean) + offset)
    return summary._replace(weight=weight, typical_weight=typical, centre=centre)


def about_zero(summary: Summary) -> Summary:
    """The moments about 0, as those of rows whose mean is 0. Nothing cancels, since the mean's share is added."""
    mean = summary.centre.mean
    zeros = summary.backend.xp.zeros_like(mean)
    products = mean * mean if summary.covariance.ndim == 1 else mean[:, None] * mean
    products += summary.covariance
    varies = summary.varies | (mean != 0)
    return summary._replace(centre=Centre(zeros, zeros), covariance=products, varies=varies)


def combine(first: Summary, second: Summary, defer_checks: bool = False) -> Summary:
    """`merge` for summaries from anywhere: on the right device, out of place, and checked."""
    with (first if first.n_used else second).backend.active():
        merged = merge(first, second, overwrites=False)
    if not math.isfinite(merged.weight):
        raise out_of_range_error("float64")
    return within_range(merged, HUGE["float64"], "float64", defer_checks)


def within_range(summary: Summary, largest: float, precision: str, defer_checks: bool) -> Summary:
    """A variance above `largest` is an error, or if checks are deferred, a reason to recheck."""
    with summary.backend.active():
        too_large = ~(summary.backend.xp.max(summary.variances) <= largest)
        if defer_checks:
            return summary._replace(needs_recheck=too_large | summary.needs_recheck)
    if move(too_large, HOST):
        raise out_of_range_error(precision)
    return summary


def from_covariance(matrix: Array, count: float, mean: Array, ddof: float, precision: str) -> Summary:
    """A summary of the rows that had this float64 covariance matrix, with the divisor ``count - ddof``."""
    xp = namespace(matrix)
    variances = diagonal_of(matrix)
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
    return of_moments(count, mean, (matrix + matrix.T) * ((count - ddof) / count / 2), precision)


def require_representable(summary: Summary) -> None:
    """Refuse variances that would overflow, or lose their digits, in the type of results."""
    precision, summary = summary.precision, summary.diagonal().to(HOST)
    underflows = summary.varies & (summary.variances < TINY[precision])
    if not HOST.xp.all(~underflows & (summary.variances <= HUGE[precision] / 2)):
        raise out_of_range_error(precision)


def out_of_range_error(precision: str, column: int | None = None) -> ValueError:
    subject = "The variances of the data are" if column is None else f"The variance of column {column} is"
    remedy = ", or pass float64" if precision == "float32" else ""
    return ValueError(
        f"{subject} too large or too small to fit {precision}. Change the units so that values are nearer 1{remedy}."
    )


def diagonal_of(products: Array) -> Array:
    return products if products.ndim == 1 else backend_of(products).diagonal(products)


def slabs(products: Array) -> Iterator[slice]:
    """A few lines at a time, so that what is added to a large matrix is not formed whole, and stays in the cache."""
    height, line_bytes = products.shape[0], 8 * math.prod(products.shape[1:])
    return spans(height, backend_of(products).chunk_rows(line_bytes, 1))

"""Sections on large fits of data that is on the card already."""

from itertools import product

from gpu_bench import COUNT, DTYPES, NARROW, WIDE, against, both_kernels, eigenvalue_error, title_of
from gpu_card import memory_rate
from gpu_data import exact_eigenvalues, resident_rows
from gpu_peers import dense_peers

from arraypca import PCA


def resident(bench):
    _fits(bench, NARROW, standardize=False)


def wide(bench):
    _fits(bench, WIDE, standardize=False)


def standardized(bench):
    _fits(bench, NARROW + WIDE, standardize=True)


def _fits(bench, shapes, standardize):
    rate = memory_rate(bench)
    bench.record("card", {"memory GB/s": rate})
    for dtype, shape in product(DTYPES, shapes):
        with bench.case(shape, dtype):
            _fit(bench, resident_rows(bench, *shape, dtype), standardize, rate, shape in NARROW)


def _fit(bench, rows, standardize, rate, is_narrow):
    title = title_of(rows)
    floor = max(rows.nbytes / rate / 1e6, bench.time(lambda: rows.T @ rows)[0])
    milliseconds = bench.compare(
        title,
        both_kernels(lambda: PCA(COUNT, standardize=standardize).fit(rows).explained_variance_),
        dense_peers(bench, rows, standardize),
        eigenvalue_error(exact_eigenvalues(bench, rows, standardize)),
        rows.dtype.name,
        target=2 if is_narrow else 1,
    )
    over_floor = against(milliseconds / floor, 2 if is_narrow else None, at_least=False)
    bench.record(title, {"floor ms": floor, "times the floor": over_floor})

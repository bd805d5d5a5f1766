"""The routines of cuBLAS and cuSOLVER that CuPy calls for us, with their arguments after the handle."""

from functools import partial

import numpy as np
from scipy.linalg import get_lapack_funcs, lu_solve

from .memory import is_on_a_device, matrices, matrix, scalar, vector
from .state import record, settings

#: By cudaDataType.
TYPES = {0: "float32", 1: "float64", 4: "complex64", 5: "complex128"}
_LOWER, _UPPER = 0, 1
_CONJUGATED = 2


def _operand(address, turned, shape, *layout):
    stack = matrices(address, shape[::-1], *layout).mT if turned else matrices(address, shape, *layout)
    return stack.conj() if turned == _CONJUGATED else stack


def _term_by_term(left, right):
    return np.cumsum(left[..., None] * right[:, None], axis=2)[:, :, -1]


def _multiply(
    dtype, turn_a, turn_b, m, n, k, alpha, a, lda, step_a, b, ldb, step_b, beta, c, ldc, step_c, count
):
    left = _operand(a, turn_a, (m, k), lda, dtype, count, step_a)
    right = _operand(b, turn_b, (k, n), ldb, dtype, count, step_b)
    result = matrices(c, (m, n), ldc, dtype, count, step_c)
    kept = scalar(beta, dtype) * result if scalar(beta, dtype) else 0
    product = _term_by_term(left, right) if settings.term_by_term else left @ right
    result[...] = scalar(alpha, dtype) * product + kept
    # Each operand is taken to be read once, as if the cache held whatever a tile needs again.
    record().bytes_moved += result.nbytes + (left.nbytes if a == b else left.nbytes + right.nbytes)
    record().multiplications += count * m * n * k
    record().longest_sum = max(record().longest_sum, k)


def _gemm(turn_a, turn_b, m, n, k, alpha, a, kind, lda, b, _b_kind, ldb, beta, c, _c_kind, ldc, *_):
    _multiply(TYPES[kind], turn_a, turn_b, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1)


def _gemm_batched(*arguments):
    kind, without_kinds = arguments[7], [value for i, value in enumerate(arguments) if i not in (7, 11, 16)]
    _multiply(TYPES[kind], *without_kinds[:17])


def _syrk(dtype, triangle, turned, n, k, alpha, a, lda, beta, c, ldc):
    factor, result = _operand(a, turned, (n, k), lda, dtype)[0], matrix(c, (n, n), ldc, dtype)
    half = np.tril_indices(n) if triangle == _LOWER else np.triu_indices(n)
    result[half] = scalar(alpha, dtype) * (factor @ factor.T)[half] + scalar(beta, dtype) * result[half]


def _geam(dtype, turn_a, _turn_b, m, n, _alpha, a, lda, _beta, _b, _ldb, c, ldc):
    """CuPy uses it only to change an array's order."""
    result = matrices(c, (m, n), ldc, dtype)
    result[...] = _operand(a, turn_a, (m, n), lda, dtype)
    record().bytes_moved += 2 * result.nbytes


def _lapack(name, status, *operands, **options):
    """The routine's results, without its workspace. As on a card, a failure only sets the status."""
    *results, vector(status, 1, "int32")[0] = get_lapack_funcs(name, operands[:1])(*operands, **options)
    return results


def _syevd(_parameters, _job, triangle, n, kind, a, lda, value_kind, w, *workspaces_and_status):
    values, square = vector(w, n, TYPES[value_kind]), matrix(a, (n, n), lda, TYPES[kind])
    name = "syevd" if kind == value_kind else "heevd"
    values[:], square[...] = _lapack(name, workspaces_and_status[-1], square, lower=triangle == _LOWER)


def _geqrf(dtype, m, n, a, lda, tau, _work, _work_size, status):
    rows = matrix(a, (m, n), lda, dtype)
    rows[...], vector(tau, min(m, n), dtype)[:], _ = _lapack("geqrf", status, rows)


def _orgqr(dtype, m, n, k, a, lda, tau, _work, _work_size, status):
    basis = matrix(a, (m, n), lda, dtype)
    basis[...], _ = _lapack("orgqr", status, basis, vector(tau, k, dtype))


def _potrf(dtype, triangle, n, a, lda, _work, _work_size, status):
    square = matrix(a, (n, n), lda, dtype)
    (square[...],) = _lapack("potrf", status, square, lower=triangle == _LOWER, clean=False)


def _getrf(dtype, m, n, a, lda, _work, pivots, status):
    square = matrix(a, (m, n), lda, dtype)
    square[...], from_zero = _lapack("getrf", status, square)
    vector(pivots, n, "int32")[:] = from_zero + 1


def _getrs(dtype, turned, n, count, a, lda, pivots, b, ldb, status):
    factors, sides = matrix(a, (n, n), lda, dtype), matrix(b, (n, count), ldb, dtype)
    sides[...] = lu_solve((factors, vector(pivots, n, "int32") - 1), sides, turned, check_finite=False)
    if is_on_a_device(status):
        vector(status, 1, "int32")[0] = 0


def _addresses(count, *lists):
    """A batched routine takes each operand as a list of addresses."""
    return enumerate(zip(*(vector(first, count, "int64").tolist() for first in lists), strict=True))


def _getrf_each(dtype, n, a, lda, pivots, statuses, count):
    for i, (square,) in _addresses(count, a):
        _getrf(dtype, n, n, square, lda, 0, pivots + 4 * n * i, statuses + 4 * i)


def _getrs_each(dtype, turned, n, width, a, lda, pivots, b, ldb, status, count):
    for i, (factors, sides) in _addresses(count, a, b):
        _getrs(dtype, turned, n, width, factors, lda, pivots + 4 * n * i, sides, ldb, status)


def _gemm_each(dtype, turn_a, turn_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, count):
    for _, (left, right, result) in _addresses(count, a, b, c):
        _multiply(dtype, turn_a, turn_b, m, n, k, alpha, left, lda, 0, right, ldb, 0, beta, result, ldc, 0, 1)


def _gesvd(dtype, left_job, right_job, m, n, a, lda, s, u, ldu, vt, ldvt, _work, _work_size, _rest, status):
    """A job is "A" for all vectors, "S" for n of them, "O" for those in the place of the matrix, or "N"."""
    rows, left_job, right_job = matrix(a, (m, n), lda, dtype), chr(left_job), chr(right_job)
    left, vector(s, n, dtype)[:], right = _lapack("gesvd", status, rows, full_matrices=left_job == "A")
    for job, vectors, address, leading in ((left_job, left, u, ldu), (right_job, right, vt, ldvt)):
        if job != "N":
            (rows[: len(vectors)] if job == "O" else matrix(address, vectors.shape, leading, dtype))[...] = (
                vectors
            )


def _in_both_types(*, are_complex=False, **routines):
    prefixes = {"c": "complex64", "z": "complex128"} if are_complex else {"s": "float32", "d": "float64"}
    return {
        prefix + name: partial(run, dtype)
        for name, run in routines.items()
        for prefix, dtype in prefixes.items()
    }


CUBLAS = {
    "gemmEx": _gemm,
    "gemmStridedBatchedEx": _gemm_batched,
    **_in_both_types(geam=_geam, syrk=_syrk, gemmStridedBatched=_multiply),
    **_in_both_types(gemmBatched=_gemm_each, getrfBatched=_getrf_each, getrsBatched=_getrs_each),
    **_in_both_types(are_complex=True, geam=_geam, gemmStridedBatched=_multiply, gemmBatched=_gemm_each),
}
CUBLAS_VALUES = {
    "CUBLAS_OP_N": 0,
    "CUBLAS_OP_T": 1,
    "CUBLAS_OP_C": _CONJUGATED,
    "CUBLAS_FILL_MODE_LOWER": _LOWER,
    "CUBLAS_FILL_MODE_UPPER": _UPPER,
    "getPointerMode": lambda _: 0,
    "getVersion": lambda _: 120901,
}
CUSOLVER = {
    "xsyevd": _syevd,
    **_in_both_types(geqrf=_geqrf, orgqr=_orgqr, potrf=_potrf, getrf=_getrf, getrs=_getrs, gesvd=_gesvd),
    **_in_both_types(are_complex=True, geqrf=_geqrf, ungqr=_orgqr),
}
CUSOLVER_VALUES = {
    # On the device and on the host. The first is LAPACK's two more matrices.
    "xsyevd_bufferSize": lambda _handle, _parameters, _job, _triangle, n, *_: (16 * n * n, 0),
}

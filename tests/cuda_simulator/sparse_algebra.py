"""The routines of cuSPARSE that CuPy calls for us, with their arguments after the handle."""

import numpy as np
import scipy.sparse

from .dense_algebra import TYPES
from .memory import matrix, scalar, vector
from .runtime import new_handle
from .state import Fault

#: By cusparseIndexType_t.
_INDEX_TYPES = {2: "int32", 3: "int64"}
_VERSION = 12510
_described = {}


def _describing(view):
    def describe(*arguments):
        handle = new_handle()
        _described[handle] = view(*arguments)
        return handle

    return describe


def _csr(rows, columns, count, indptr, indices, data, start_kind=2, index_kind=2, _base=0, kind=0):
    parts = vector(data, count, TYPES[kind]), vector(indices, count, _INDEX_TYPES[index_kind])
    result = scipy.sparse.csr_array(
        (*parts, vector(indptr, rows + 1, _INDEX_TYPES[start_kind])), (rows, columns)
    )
    try:
        result.check_format()
    except ValueError as error:
        raise Fault(f"cuSPARSE trusts its indices, and these are wrong: {error}") from error
    return result


def _dense(rows, columns, leading, address, kind, _order):
    return matrix(address, (rows, columns), leading, TYPES[kind])


def _multiply(turn_a, turn_b, alpha, a, b, _beta, c, kind, *_):
    left, right = _described[a], _described[b]
    product = (left.T if turn_a else left) @ (right.T if turn_b else right)
    _described[c][...] = scalar(alpha, TYPES[kind]) * product


def _transpose(rows, columns, count, data, indptr, indices, new_data, new_indptr, new_indices, kind, *_):
    turned = _csr(rows, columns, count, indptr, indices, data, kind=kind).tocsc()
    vector(new_data, count, TYPES[kind])[:] = turned.data
    vector(new_indptr, columns + 1, "int32")[:] = turned.indptr
    vector(new_indices, count, "int32")[:] = turned.indices


def _expand_rows(indptr, count, rows, numbers, _base):
    vector(numbers, count, "int32")[:] = np.repeat(
        np.arange(rows), np.diff(vector(indptr, rows + 1, "int32"))
    )


def _compress_rows(numbers, count, rows, indptr, _base):
    vector(indptr, rows + 1, "int32")[:] = np.searchsorted(
        vector(numbers, count, "int32"), np.arange(rows + 1)
    )


def _count_up(count, order):
    vector(order, count, "int32")[:] = np.arange(count)


def _sort_by_row(_rows, _columns, count, row_numbers, column_numbers, order, _buffer):
    parts = [vector(address, count, "int32") for address in (row_numbers, column_numbers, order)]
    moves = np.argsort(parts[0], kind="stable")
    for part in parts:
        part[:] = part[moves]


def _sparse_vector(_size, count, indices, data, index_kind, _base, kind):
    return vector(indices, count, _INDEX_TYPES[index_kind]), vector(data, count, TYPES[kind])


def _gather(dense, sparse):
    indices, values = _described[sparse]
    values[:] = _described[dense][indices]


CUSPARSE = {
    "spMM": _multiply,
    "csr2cscEx2": _transpose,
    "xcsr2coo": _expand_rows,
    "xcoo2csr": _compress_rows,
    "createIdentityPermutation": _count_up,
    "xcoosortByRow": _sort_by_row,
    "gather": _gather,
}
CUSPARSE_VALUES = {
    "CUSPARSE_INDEX_32I": 2,
    "CUSPARSE_INDEX_64I": 3,
    "CUSPARSE_OPERATION_NON_TRANSPOSE": 0,
    "CUSPARSE_OPERATION_TRANSPOSE": 1,
    "getVersion": lambda _: _VERSION,
    "get_build_version": lambda: _VERSION,
    "is_cuda_python_build": lambda: False,
    "createCsr": _describing(_csr),
    "createDnMat": _describing(_dense),
    "createSpVec": _describing(_sparse_vector),
    "createDnVec": _describing(lambda count, address, kind: vector(address, count, TYPES[kind])),
    **dict.fromkeys(["destroySpMat", "destroyDnMat", "destroySpVec", "destroyDnVec"], _described.pop),
}

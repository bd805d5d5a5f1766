"""The mathematics runs in any array library, and gives there what the other tests check in NumPy."""

import numpy as np
import pytest
from libraries import to_numpy
from numpy.testing import assert_allclose
from scipy.optimize import linear_sum_assignment
from wine_reference import wine

from arraypca._core import adequacy, imputation, limits, resampling, retention, rotation

CORRELATION = wine().corr().to_numpy()
VALUES, VECTORS = (np.flip(part, -1).copy() for part in np.linalg.eigh(CORRELATION))
LOADINGS = (VECTORS * np.sqrt(VALUES))[:, :3]
DRAWS = np.random.default_rng(0).random((41, 11, 4))
FILLER = imputation.Filler(np.full(4, 0.5), np.full(4, 2.0), 0.4 * np.array([[1, 1, 1, 1], [1, 1, -1, -1.0]]))


def promax(put):
    turn = rotation.promax(put(LOADINGS @ rotation.varimax(LOADINGS)[0]))
    return turn, rotation.component_variances(put(LOADINGS), turn)


def align(put):
    def assign(likeness):
        return put(linear_sum_assignment(to_numpy(likeness), maximize=True)[1].astype(np.int32))

    return resampling.align(put(VECTORS.T), put(-VECTORS.T[::-1] + 0.01), assign)


CASES = {
    "noise": lambda put: [retention.noise_ratios(put(DRAWS), put(DRAWS[:, 0] + 5), put(VALUES))],
    "rules": lambda put: [
        retention.leading_above(put(VALUES), 1.0),
        retention.fewest_exceeding(put(VALUES / 11), 0.8),
        retention.inseparable(put(VALUES), 178),
    ],
    "adequacy": lambda put: [
        adequacy.is_singular(put(CORRELATION)),
        *adequacy.kaiser_meyer_olkin(put(CORRELATION)),
        *adequacy.sphericity(put(CORRELATION), 178),
    ],
    "varimax": lambda put: rotation.varimax(put(LOADINGS)),
    "promax": promax,
    "limits": lambda put: [
        limits.t2_limit(put(VALUES), 3, 178, lambda a, b: 4.0),
        limits.q_limit(put(VALUES), 3, 178, lambda freedom: 3 * freedom, standardized=True),
    ],
    "align": align,
    "intervals": lambda put: [
        *resampling.ratio_interval(put(DRAWS[0]), put(DRAWS), 0.95),
        resampling.keeps_identity(put(DRAWS / 2.4)),
    ],
    "filling": lambda put: [imputation.complete(FILLER, put(np.where(DRAWS[0] < 0.3, np.nan, DRAWS[0])))],
}


@pytest.mark.parametrize("case", CASES)
def test_the_library_agrees_with_numpy(case, library, on_its_device):
    tolerance = 1e-10 if library.has_float64 else 2e-4
    for found, expected in zip(CASES[case](library.array), CASES[case](np.asarray), strict=True):
        if np.ndim(expected):
            assert library.holds(found)
        assert_allclose(to_numpy(found), expected, rtol=tolerance, atol=tolerance)

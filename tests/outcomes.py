"""What `analyze` makes of a table: its result, its notes, or its questions."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

from arraypca import analyze


def assert_is_of(result, clean):
    """That the analysis is that of this frame's correlations, and of all its rows."""
    assert_allclose(result.summary["eigenvalue"], np.linalg.eigvalsh(clean.corr())[::-1], atol=1e-10)
    assert len(result.scores) == len(clean)


def warned(data, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        analyze(data, 1, **options)
    return [str(warning.message) for warning in caught if "constant" not in str(warning.message)]


def asked(data, **options):
    """The message, and the options with the arguments that it ends with."""
    with pytest.raises(ValueError, match="To go on with the likeliest answers, pass:") as caught:
        analyze(data, **options)
    return str(caught.value), options | eval(f"dict({str(caught.value).splitlines()[-1]})")

"""Opening a saved file as whatever it holds."""

import os
import sys
from typing import Any

from . import _store

_CLASSES = {
    "analysis": "Analysis",
    "incremental_pca": "IncrementalPCA",
    "moments": "Moments",
    "pca": "PCA",
    "truncated_svd": "TruncatedSVD",
}


def load(path: _store.PathLike) -> Any:
    """Open a file written by the ``save`` of an estimator, a `Moments` or an `Analysis`.

    Nothing in the file is executed, and arrays come back as NumPy arrays.

    Raises
    ------
    ValueError
        If the file is damaged, was not written by arraypca, or needs a newer release.
    """
    saved = _store.read(path)
    # Imported on demand, since most of them bring in scikit-learn or pandas.
    kind = getattr(sys.modules["arraypca"], _CLASSES[saved.kind])
    try:
        return kind._restored(saved)  # noqa: SLF001
    except (KeyError, TypeError, ValueError, IndexError) as error:  # The schema does not look inside lists.
        raise ValueError(f"{os.fspath(path)} is damaged ({error!r}). Copy or save it again.") from error

"""Opening a saved file as whatever it holds."""

import os
from collections.abc import Callable
from typing import Any

from . import _store


def load(path: _store.PathLike) -> Any:
    """Open a file written by the ``save`` of an estimator, a `Moments` or an `Analysis`.

    Nothing in the file is executed, and arrays come back as NumPy arrays.

    Raises
    ------
    ValueError
        If the file is damaged, was not written by arraypca, or needs a newer release.
    """
    saved = _store.read(path)
    # Imported on demand, since two of them bring in scikit-learn or pandas.
    if saved.kind == "moments":
        from ._moments import restore_moments

        restore: Callable[[_store.Saved], Any] = restore_moments
    elif saved.kind == "analysis":
        from ._analysis.analysis import restore_analysis

        restore = restore_analysis
    else:
        from ._estimator import restore_estimator

        restore = restore_estimator
    try:
        return restore(saved)
    except (KeyError, TypeError, ValueError, IndexError) as error:  # The schema does not look inside lists.
        raise ValueError(f"{os.fspath(path)} is damaged ({error!r}). Copy or save it again.") from error

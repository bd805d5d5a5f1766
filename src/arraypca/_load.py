"""Opening a saved file as whatever it holds."""

import os
from importlib import import_module
from typing import Any

from . import _store

# Each module has `restore(saved)`. They load on demand, since some import scikit-learn or pandas.
_MODULES = {"pca": "._estimator.saved", "moments": "._moments", "analysis": "._analysis.saved"}


def load(path: _store.PathLike) -> Any:
    """Open a file written by the ``save`` of a `PCA`, `Moments` or `Analysis`.

    Nothing in the file is executed, and arrays come back as NumPy arrays.

    Raises
    ------
    ValueError
        If the file is damaged, was not written by arraypca, or needs a newer release.
    """
    saved = _store.read(path)
    if saved.kind not in _MODULES:
        raise ValueError(
            f"{os.fspath(path)} holds a {saved.kind!r}, unknown to this release. Upgrade arraypca."
        )
    restore = import_module(_MODULES[saved.kind], __package__).restore
    try:
        return restore(saved)
    except (KeyError, TypeError, ValueError, IndexError) as error:
        raise ValueError(f"{os.fspath(path)} is damaged ({error!r}). Copy or save it again.") from error

"""The scikit-learn faces. No mathematics lives here."""

from typing import Any

from .. import _store
from .incremental_pca import IncrementalPCA
from .pca import PCA
from .truncated_svd import TruncatedSVD

__all__ = ["PCA", "IncrementalPCA", "TruncatedSVD", "restore_estimator"]


def restore_estimator(saved: _store.Saved) -> Any:
    kinds: dict[str, Any] = {"pca": PCA, "incremental_pca": IncrementalPCA, "truncated_svd": TruncatedSVD}
    return kinds[saved.kind]._restored(saved)  # noqa: SLF001

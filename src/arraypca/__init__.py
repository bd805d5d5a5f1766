"""Fast, exact principal component analysis on NumPy, CuPy, PyTorch and JAX."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._config import config_context, get_config, set_config
from ._errors import AccuracyWarning, BackendUnavailableError
from ._version import __version__ as __version__

if TYPE_CHECKING:
    from ._analysis.analysis import Analysis
    from ._analysis.analyze import analyze
    from ._backends import available_backends
    from ._estimator.decompose import Decomposition, decompose
    from ._estimator.incremental_pca import IncrementalPCA
    from ._estimator.moments import Moments
    from ._estimator.patching import patch_sklearn, unpatch_sklearn
    from ._estimator.pca import PCA
    from ._estimator.projection import Projection
    from ._estimator.truncated_svd import TruncatedSVD
    from ._load import load

__all__ = [
    "PCA",
    "AccuracyWarning",
    "Analysis",
    "BackendUnavailableError",
    "Decomposition",
    "IncrementalPCA",
    "Moments",
    "Projection",
    "TruncatedSVD",
    "analyze",
    "available_backends",
    "config_context",
    "decompose",
    "get_config",
    "load",
    "patch_sklearn",
    "set_config",
    "unpatch_sklearn",
]

# Loaded on first use: scikit-learn and pandas take seconds to import, and few programs need both.
_MODULES = {
    "Analysis": "._analysis.analysis",
    "Decomposition": "._estimator.decompose",
    "IncrementalPCA": "._estimator.incremental_pca",
    "Moments": "._estimator.moments",
    "PCA": "._estimator.pca",
    "Projection": "._estimator.projection",
    # Pickles of networks name it. It is not in __all__, since it needs PyTorch.
    "ProjectionModule": "._estimator.torch_module",
    "TruncatedSVD": "._estimator.truncated_svd",
    "analyze": "._analysis.analyze",
    "available_backends": "._backends",
    "decompose": "._estimator.decompose",
    "load": "._load",
    "patch_sklearn": "._estimator.patching",
    "unpatch_sklearn": "._estimator.patching",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

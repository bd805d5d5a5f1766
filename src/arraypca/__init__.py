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
    from ._decompose import Decomposition, decompose
    from ._estimator import PCA, IncrementalPCA, TruncatedSVD
    from ._estimator.patching import patch_sklearn, unpatch_sklearn
    from ._load import load
    from ._moments import Moments
    from ._projection import Projection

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
    "Decomposition": "._decompose",
    "IncrementalPCA": "._estimator",
    "Moments": "._moments",
    "PCA": "._estimator",
    "Projection": "._projection",
    "TruncatedSVD": "._estimator",
    "analyze": "._analysis.analyze",
    "available_backends": "._backends",
    "decompose": "._decompose",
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

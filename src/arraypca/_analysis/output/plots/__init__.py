"""The plots. Each takes an optional `Axes`, returns the one it drew on, and leaves global settings alone."""

from .contributions import contributions
from .gallery import FILE_NAMES, save_all
from .influence import influence
from .pattern import Pattern
from .rows import Look, biplot, scores
from .scree import scree
from .variables import circle, loadings

__all__ = [
    "FILE_NAMES",
    "Look",
    "Pattern",
    "biplot",
    "circle",
    "contributions",
    "influence",
    "loadings",
    "save_all",
    "scores",
    "scree",
]

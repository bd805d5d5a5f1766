"""The plots. Each takes an optional `Axes`, returns the one it drew on, and leaves global settings alone."""

from .gallery import FILE_NAMES, save_all
from .influence import influence
from .rows import biplot, scores
from .spectrum import scree
from .variables import circle, loadings

__all__ = ["FILE_NAMES", "biplot", "circle", "influence", "loadings", "save_all", "scores", "scree"]

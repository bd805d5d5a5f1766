"""The plots. Each takes an optional `Axes`, returns the one it drew on, and leaves global settings alone."""

from arraypca._analysis.plots.gallery import FILE_NAMES, save_all
from arraypca._analysis.plots.rows import biplot, scores
from arraypca._analysis.plots.spectrum import scree
from arraypca._analysis.plots.variables import circle, loadings

__all__ = ["FILE_NAMES", "biplot", "circle", "loadings", "save_all", "scores", "scree"]

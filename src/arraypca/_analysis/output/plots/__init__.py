"""The plots. Each takes an optional `Axes`, returns the one it drew on, and leaves global settings alone."""

from .gallery import FILE_NAMES, PLOTS, Paper, save_all
from .look import Look

__all__ = ["FILE_NAMES", "PLOTS", "Look", "Paper", "save_all"]

"""The scikit-learn face. No mathematics lives here."""

from .pca import PCA

__all__ = ["PCA"]

"""The report: one HTML file that needs no network."""

from .page import render

__all__ = ["render"]

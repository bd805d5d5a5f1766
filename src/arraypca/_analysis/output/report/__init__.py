"""The report: one HTML file that needs no network."""

from .page import render, write

__all__ = ["render", "write"]

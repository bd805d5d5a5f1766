"""The report: one HTML file that needs no network."""

from arraypca._analysis.report.page import render

__all__ = ["render"]

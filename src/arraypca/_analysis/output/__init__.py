"""The plain record as text, JSON, CSV, plots and a report."""

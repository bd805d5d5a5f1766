"""The mathematics, written once against the array API. Start at `fit.py`."""

"""The mathematics, written once against the array API. Nothing here imports an array library."""

"""What only analyses use, in plain NumPy and SciPy. Arrays are float64 and on the host.

SciPy is imported inside the functions that need it, since that takes longer than a small analysis does.
"""

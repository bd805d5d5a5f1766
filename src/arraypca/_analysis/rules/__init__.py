"""Rules that find what is legal in a table, but no measurement. Each only says what it found, and how sure it is.

Certainty is a bound on the chance that ordinary data would look so. `benchmarks/rules.py` measures how well it holds.
"""

CERTAIN, SUSPECT = 1e-5, 3e-3

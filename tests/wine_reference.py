"""The wine data, and what R makes of it. The JSON file gives each figure's origin."""

import json
from pathlib import Path

import numpy as np
from sklearn.datasets import load_wine

R = json.loads((Path(__file__).parent / "reference" / "diagnostics.json").read_text())


def wine():
    return load_wine(as_frame=True).data.iloc[:, :11].copy()


def matching(theirs, ours):
    """The signed permutation that puts the columns of `theirs` in the order and signs of `ours`."""
    theirs, ours = (np.asarray(table) / np.linalg.norm(table, axis=0) for table in (theirs, ours))
    cosines = theirs.T @ ours
    return np.sign(cosines) * (np.abs(cosines) == np.abs(cosines).max(axis=0))


def matched(theirs, ours):
    return np.asarray(theirs) @ matching(theirs, ours)

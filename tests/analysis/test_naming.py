"""Components with the user's names and signs, and a rotation that has all that the components have."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal
from sklearn.datasets import load_wine

from arraypca import analyze, load
from arraypca._cli import main

WINE = load_wine(as_frame=True).data.assign(kind=[f"c{target}" for target in load_wine().target])
ROLES = {"supplementary": ["proline", "kind"], "supplementary_rows": [3]}
USED = WINE.drop(3)
SIGNED = [
    "loadings",
    "scores",
    "supplementary_loadings",
    "supplementary_scores",
    "category_scores",
    "category_v_tests",
]
UNSIGNED = ["variable_cos2", "variable_contributions", "row_contributions", "supplementary_eta2"]
NAMES = ["Body", "=Shade $x$"]


@pytest.mark.parametrize("method", [None, "varimax", "oblimin"])
def test_every_table_and_figure_follows(method):
    plain = analyze(WINE, 3, orient="hue", **ROLES)
    if method is None:
        named, names = analyze(WINE, 3, orient="hue", flip=[2], names=NAMES, **ROLES), [*NAMES, "PC3"]
    else:
        plain, named, names = plain.rotate(method), plain.rotate(method, flip=2, names=NAMES), [*NAMES, "RC3"]
    for table in (*SIGNED, *UNSIGNED):
        expected = getattr(plain, table) * ([1, -1, 1] if table in SIGNED else 1)
        assert_frame_equal(getattr(named, table), expected.set_axis(names, axis=1))
    assert list(named.summary.index[:3]) == list(named.bootstrap(40).ratios.index) == names
    assert NAMES[1] in repr(named)
    for each in (named, pickle.loads(pickle.dumps(named))):
        assert_frame_equal(each.transform(USED), named.scores)
    ax = named.plot_biplot(Figure().add_subplot())
    assert ax.get_ylabel().startswith(f"{NAMES[1]} (")
    assert_allclose(ax.collections[0].get_offsets(), named.scores[NAMES])


@pytest.mark.parametrize("method", ["varimax", "promax"])
def test_the_tables_of_a_rotation_are_those_of_its_scores(method):
    rotated = analyze(WINE.assign(kind=WINE["kind"].mask(WINE.index % 9 == 0)), 3, **ROLES).rotate(method)
    scores, kinds = rotated.scores, USED["kind"].mask(USED.index % 9 == 0)
    means, sizes, rows = scores.groupby(kinds).mean(), kinds.value_counts().sort_index(), len(scores)
    assert_allclose(rotated.category_scores, means)
    errors = np.sqrt(np.outer((rows - sizes) / (rows - 1) / sizes, scores.var(ddof=0)))
    assert_allclose(rotated.category_v_tests, means / errors)
    known = scores[kinds.notna()]
    assert_allclose(
        rotated.supplementary_eta2.iloc[0], known.groupby(kinds).transform("mean").var() / known.var()
    )
    assert_allclose(rotated.variable_cos2, scores.apply(USED[rotated.loadings.index].corrwith) ** 2)
    assert_allclose(rotated.variable_contributions.sum(), 1)
    assert_allclose(rotated.communalities, analyze(WINE, 3, **ROLES).communalities)


def test_the_intervals_of_a_rotation_hold_the_truth(rng):
    # The two components have the same size, so only after rotation can they be told apart.
    pattern = np.kron(np.eye(2), np.full((4, 1), 0.7))
    truth = np.kron(np.eye(2), np.full((4, 1), np.sqrt((1 + 3 * 0.49) / 4)))
    held = []
    for _ in range(12):
        result = analyze(rng.normal(size=(200, 2)) @ pattern.T + rng.normal(0, 0.51**0.5, (200, 8)), 2)
        found = result.rotate().bootstrap(80).loadings
        expected = truth[:, :: 1 if found["estimate"].iloc[0] > 0.5 else -1].T.ravel()
        held += [*((found["lower"] <= expected) & (expected <= found["upper"]))]
        assert found["reliable"].all()
    assert 0.9 < np.mean(held) < 1


def test_a_saved_rotation_keeps_its_names_and_signs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    WINE.to_csv("t.csv", index=False)
    result = analyze("t.csv", 3)
    rotated = result.rotate("oblimin", normalize=False, flip=[1, 3], names=["A", "B"])
    result.save("python.npz", rotate=rotated)
    flags = ["-k", "3", "--rotate", "oblimin", "--no-normalize", "--flip", "1,3", "--names", "A", "B"]
    assert main(["analyze", "t.csv", *flags, "--save", "command.npz"]) == 0
    for name in ("python.npz", "command.npz"):
        capsys.readouterr()
        main(["transform", name, "t.csv", "--rotate"])
        assert_frame_equal(pd.read_csv(io.StringIO(capsys.readouterr().out), index_col=0), rotated.scores)
        assert_frame_equal(load(name).transform("t.csv"), result.scores.join(rotated.scores))
        assert_frame_equal(load(name).rotate("oblimin").loadings, rotated.loadings)


def test_refused(tmp_path):
    result = analyze(WINE, 2, names=["Body"])
    for attempt, message in [
        (lambda: analyze(WINE, 2, flip=3), "reaches component 3, and 2 are kept"),
        (lambda: analyze(WINE, 2, flip=0), "numbers of components"),
        (lambda: analyze(WINE, 2, names=list("abc")), "reaches component 3"),
        (lambda: analyze(WINE, 2, names=["PC5"]), "would be called 'PC5'"),
        (lambda: analyze(WINE, 2, names=["a", 2]), "takes a text"),
        (lambda: analyze(WINE, column_labels={"hew": "Hue"}), "Did you mean 'hue'"),
        (lambda: analyze(WINE, column_labels=True), "has no labels"),
        (lambda: result.rotate(names=["Body"]), "would be called 'Body'"),
        (lambda: result.save(tmp_path / "m", rotate=analyze(WINE, 3).rotate()), "of another analysis"),
    ]:
        with pytest.raises(ValueError, match=message):
            attempt()

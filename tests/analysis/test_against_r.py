"""The statistics equal those that R computed, on every backend."""

import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine

import arraypca
from arraypca._analysis.tables import table

R = json.loads((Path(__file__).parents[1] / "reference" / "factominer.json").read_text())
SUPPLEMENTARY = ["od280/od315_of_diluted_wines", "proline", "cultivar"]
RUNS = {
    "factominer": {},
    "factominer_unscaled": {"standardize": False},
    "factominer_weighted": {"weights": np.arange(1, 179), "weight_kind": "counts"},
}


@pytest.fixture(scope="module")
def wine():
    data = load_wine(as_frame=True)
    return data.data.assign(cultivar=data.target_names[data.target])


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)


def check_factominer(result, expected):
    signs = np.sign((result.loadings.to_numpy() * expected["var.cor"]).sum(axis=0))
    close(result.summary["eigenvalue"], expected["eigenvalue"])
    close(100 * result.summary["ratio"], expected["percent"])
    close(100 * result.summary["cumulative"], expected["cumulative_percent"])
    close(result.loadings * signs, expected["var.cor"])
    close(result.variable_cos2, expected["var.cos2"])
    close(result.communalities, np.sum(expected["var.cos2"], axis=1))
    close(100 * result.variable_contributions, expected["var.contrib"])
    close(result.scores[:10] * signs, expected["ind.coord"])
    close(result.row_cos2[:10], expected["ind.cos2"])
    close(100 * result.row_contributions[:10], expected["ind.contrib"])
    close(result.supplementary_loadings * signs, expected["quanti.sup.cor"])
    close(result.category_scores * signs, expected["quali.sup.coord"])
    close(result.category_v_tests * signs, expected["quali.sup.v.test"])


@pytest.mark.parametrize("cells_per_block", [300, 1 << 19])
@pytest.mark.parametrize("run", RUNS)
def test_factominer(wine, run, cells_per_block, monkeypatch):
    monkeypatch.setattr(table, "CELLS_PER_BLOCK", cells_per_block)
    check_factominer(arraypca.analyze(wine, 3, ddof=0, supplementary=SUPPLEMENTARY, **RUNS[run]), R[run])


def test_on_each_backend(wine, target):
    options = {
        "ddof": 0,
        "supplementary": SUPPLEMENTARY,
        "backend": target.backend,
        **RUNS["factominer_weighted"],
    }
    if not target.has_float64:
        with pytest.raises((TypeError, ValueError), match="float64"):
            arraypca.analyze(wine, 3, **options)
        return
    result = arraypca.analyze(wine, 3, **options)
    check_factominer(result, R["factominer_weighted"])
    assert f"backend {target.backend}" in repr(result)


def test_arrays_of_each_library(wine, library):
    rows, weights = library.array(wine.iloc[:, :11]), library.array(np.arange(1.0, 179))
    result = arraypca.analyze(rows, 3, ddof=0, weights=weights)
    expected, tolerance = np.abs(R["factominer_weighted"]["ind.coord"]), 1e-9 if library.has_float64 else 1e-5
    for scores in (result.scores, result.transform(rows)):
        np.testing.assert_allclose(scores[:10].abs(), expected, rtol=0, atol=tolerance)


@pytest.mark.parametrize("standardize", [True, False])
def test_prcomp(wine, standardize):
    expected = R["prcomp_scaled" if standardize else "prcomp_unscaled"]
    result = arraypca.analyze(wine.iloc[:, :11], 3, standardize=standardize)
    signs = np.sign((result.eigenvectors.to_numpy() * expected["rotation"]).sum(axis=0))
    close(np.sqrt(result.summary["eigenvalue"]), expected["sdev"])
    close(result.eigenvectors * signs, expected["rotation"])
    close(result.scores[:10] * signs, expected["scores"])


@pytest.mark.parametrize("run", RUNS)
def test_contributions_and_v_tests_do_not_depend_on_ddof(wine, run):
    result = arraypca.analyze(wine, 3, ddof=1, supplementary=SUPPLEMENTARY, **RUNS[run])
    close(100 * result.row_contributions[:10], R[run]["ind.contrib"])
    close(100 * result.variable_contributions, R[run]["var.contrib"])
    close(result.category_v_tests.abs(), np.abs(R[run]["quali.sup.v.test"]))

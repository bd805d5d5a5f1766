import numpy as np
import pytest
from numpy.testing import assert_allclose
from simulations import filling_angle, sample, with_blocks
from wine_reference import R, wine

import arraypca
from arraypca import AccuracyWarning, analyze
from arraypca._analysis.statistics import imputation


def holed():
    table = wine()
    return table.mask(np.arange(table.size).reshape(table.shape) % 7 == 0)


def as_filled(result):
    return np.concatenate([block.active for block in result._fitted.rows.blocks()])


def test_the_subspace_is_within_a_degree_of_the_complete_datas(rng):
    assert max(filling_angle("iterative", rng) for _ in range(5)) < 1


@pytest.mark.parametrize(("standardize", "key"), [(True, "scaled"), (False, "unscaled")])
def test_filled_values_equal_missmda(standardize, key):
    table = holed()
    result = analyze(table, 3, missing="iterative", standardize=standardize)
    filled = as_filled(result)
    assert_allclose(filled[table.isna()][:12], R["imputed"][key], rtol=1e-5)
    assert_allclose(filled[table.notna()], table.to_numpy()[table.notna()], rtol=0)


def test_it_reports_what_it_did_and_leaves_the_table_alone():
    table = holed()
    result = analyze(table, 3, missing="iterative")
    done = result.imputation
    assert (done.filled, done.share, done.n_components, done.converged) == (280, 280 / 1958, 3, True)
    assert "280 (14.3% of the values)" in repr(result)
    assert f"converged in round {done.rounds}" in result.notes[0]
    assert "The checks go by the observed values alone" in result.notes[0]
    assert table.equals(holed())
    assert analyze(wine()).imputation is None


@pytest.mark.parametrize("n_components", [None, 12, 0.9, "parallel"])
def test_without_a_usable_count_parallel_analysis_chooses_one(n_components, rng):
    data = sample(with_blocks([4] * 3, [0.8] * 3), 200, rng)
    data[rng.random(data.shape) < 0.15] = np.nan
    result = analyze(data, n_components, missing="iterative")
    assert result.imputation.n_components == 3
    assert_allclose(result.summary, analyze(data, 3, missing="iterative").summary)


def test_new_rows_are_filled_the_same_way_after_loading(tmp_path):
    result = analyze(holed(), 3, missing="iterative", log10="magnesium")
    result.save(tmp_path / "wine.npz")
    loaded = arraypca.load(tmp_path / "wine.npz")
    with pytest.warns(UserWarning, match="filled from the components"):
        assert_allclose(loaded.transform(holed().head(7)), result.scores.head(7))
    assert loaded.imputation == result.imputation


def test_weights_count_as_rows():
    weights = np.arange(178) % 3
    weighted = analyze(holed(), 2, missing="iterative", weights=weights)
    repeated = analyze(holed().loc[np.arange(178).repeat(weights)], 2, missing="iterative")
    assert_allclose(weighted.loadings, repeated.loadings, atol=1e-9)


def test_exact_data_with_an_empty_row_and_a_constant_column(rng):
    complete = np.column_stack(
        [rng.standard_normal((60, 2)) @ rng.standard_normal((2, 8)), np.full(60, 1e9 + 0.1)]
    )
    data = np.where(rng.random(complete.shape) < 0.1, np.nan, complete)
    data[0] = np.nan
    with pytest.warns(UserWarning, match="constant") as caught:
        result = analyze(data, 2, missing="iterative")
    assert len(caught) == 1
    assert result.scores.iloc[0].isna().all()
    assert_allclose(as_filled(result), complete[1:], atol=1e-4)


def test_no_convergence_is_reported(monkeypatch):
    monkeypatch.setattr(imputation, "MOST_ROUNDS", 2)
    with pytest.warns(AccuracyWarning, match=r"did not converge in 2 rounds.*fewer than 3 components"):
        result = analyze(holed(), 3, missing="iterative")
    assert not result.imputation.converged
    assert "did not converge" in result.notes[0]


def test_an_empty_column_is_named():
    table = holed().assign(nothing=np.nan)
    with pytest.warns(UserWarning, match=r"empty column cannot be filled.*'nothing'"):
        analyze(table, 2, missing="iterative")
    with pytest.raises(ValueError, match=r"no value.*'nothing'"):
        analyze(table, 2, missing="iterative", columns=list(table))


def test_refusals():
    with pytest.raises(ValueError, match="two columns that vary"):
        analyze(holed()[["ash"]], missing="iterative")
    with pytest.raises(ValueError, match="Only an analysis made with"):
        analyze(wine()).transform(holed(), missing="iterative")
    with pytest.raises(ValueError, match="more components than there are"):
        analyze(holed(), 12, missing="iterative")

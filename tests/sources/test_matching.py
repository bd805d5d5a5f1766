"""Columns and rows are matched by one rule, whatever their names' type or container."""

import datetime
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from oracle import correlated, svd_pca

import arraypca
from arraypca import PCA, IncrementalPCA, Moments, TruncatedSVD, analyze, decompose
from arraypca._cli import main

DATA, WEIGHTS = correlated(12, 3), np.arange(1.0, 13)
NAMES = {
    "text": ["a", "b", "c"],
    "default": [0, 1, 2],
    "years": [2019, 2020, 2021],
    "fractions": np.float32([0.1, 0.2, 0.3]),
    "dates": pd.date_range("2020-01-01", periods=3),
    "tuples": pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
}


def held_in(container, values, names):
    if container == "pandas":
        return pd.DataFrame(values, columns=names)
    if container == "arrow":
        return pytest.importorskip("pyarrow").table(list(values.T), names=[*map(str, names)])
    if container == "xarray":
        return pytest.importorskip("xarray").DataArray(pd.DataFrame(values, columns=names))
    data = pytest.importorskip("anndata").AnnData(values.copy())
    data.var_names = [*map(str, names)]
    return data


def copies(thing, folder):
    thing.save(folder / "saved.npz")
    return thing, arraypca.load(folder / "saved.npz"), pickle.loads(pickle.dumps(thing))


@pytest.mark.parametrize("container", ["pandas", "arrow", "xarray", "anndata"])
@pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
def test_reordered_columns_are_an_error_or_the_same_scores(container, names, tmp_path):
    table, reordered = held_in(container, DATA, names), held_in(container, DATA[:, ::-1], names[::-1])
    for kind in (PCA, IncrementalPCA, TruncatedSVD):
        expected = kind(2).fit_transform(DATA)
        for fitted in copies(kind(2).fit(table), tmp_path):
            assert_allclose(fitted.transform(table), expected)
            for method in ("transform", "partial_fit"):
                if hasattr(fitted, method):
                    with pytest.raises(ValueError, match="same order"):
                        getattr(fitted, method)(reordered)
    for moments in copies(Moments.of(table), tmp_path):
        assert (moments + Moments.of(table)).count == 24
        with pytest.raises(ValueError, match="same order"):
            moments + Moments.of(reordered)
    for analysis in copies(analyze(table, 2), tmp_path):
        assert_allclose(analysis.transform(reordered), PCA(2, standardize=True).fit_transform(DATA))


def test_a_repeated_gene_name_does_not_turn_the_check_off():
    pca = PCA(2).fit(held_in("anndata", DATA, "aab"))
    with pytest.raises(ValueError, match="same order"):
        pca.transform(held_in("anndata", DATA, "baa"))


def test_columns_that_are_only_numbered_are_taken_on_trust():
    pca = PCA(2).fit(pd.DataFrame(DATA, columns=NAMES["years"]))
    assert_allclose(pca.transform(pd.DataFrame(DATA)), pca.transform(DATA))


@pytest.mark.parametrize("names", NAMES.values(), ids=NAMES)
def test_column_weights_keep_their_labels(names, tmp_path):
    table = pd.DataFrame(DATA, columns=names)
    for pca in copies(PCA(2, column_weights=pd.Series([1.0, 4, 9], table.columns)).fit(table), tmp_path):
        assert_allclose(pca.fit(table).explained_variance_, svd_pca(DATA * [1, 2, 3])[0][:2])
        with pytest.raises(ValueError, match="in their order"):
            pca.fit(table.iloc[:, ::-1])


@pytest.mark.parametrize("convert", [pd.Series, pd.Categorical])
def test_times_with_a_zone_are_refused(convert):
    table = (
        pd.DataFrame(DATA)
        .assign(at=convert(pd.date_range("2020-01-01", periods=12, tz="UTC")))
        .add_prefix("x")
    )
    for data in (table, pytest.importorskip("pyarrow").table(table)):
        with pytest.raises(ValueError, match=r"'xat'.* holds times"):
            PCA().fit(data)


def test_a_repeated_label_is_never_looked_up():
    table = pd.DataFrame(DATA, [*range(6)] * 2)
    expected = svd_pca(DATA, WEIGHTS, standardize=True)[0]
    for weights in (pd.Series(WEIGHTS), pd.Series(WEIGHTS, table.index)):
        assert_allclose(analyze(table, weights=weights).summary["eigenvalue"], expected)
    placed = analyze(table, supplementary_rows=pd.Series(np.arange(12) == 1))
    assert_allclose(placed.summary["eigenvalue"], svd_pca(np.delete(DATA, 1, 0), standardize=True)[0])
    with pytest.raises(ValueError, match="repeats a label"):
        analyze(table, weights=pd.Series(WEIGHTS[:6], range(5, -1, -1)))


def test_weights_in_another_order_are_looked_up_or_refused(tmp_path):
    table = pd.DataFrame(DATA, [*"abcdefghijkl"], [*"xyz"])
    weights, expected = pd.Series(WEIGHTS, table.index)[::-1], svd_pca(DATA, WEIGHTS, standardize=True)[0]
    table.to_csv(tmp_path / "table.csv")
    for data in (table, tmp_path / "table.csv"):
        assert_allclose(analyze(data, weights=weights).summary["eigenvalue"], expected)
    lazy = pytest.importorskip("dask.dataframe").from_pandas(table, 2)
    for fit, data in (
        (PCA().fit, table),
        (PCA().fit, lazy),
        (PCA().fit, iter([table[:5], table[5:]])),
        (decompose, table),
    ):
        with pytest.raises(ValueError, match="another order"):
            fit(data, sample_weight=weights)
    assert_allclose(analyze(DATA[::-1], weights=weights).summary["eigenvalue"], expected)


def test_one_grid_computed_in_two_ways():
    pca = PCA(2).fit(pd.DataFrame(DATA, columns=np.arange(3) * 0.1 + 0.1))
    assert_allclose(pca.transform(pd.DataFrame(DATA, columns=[0.1, 0.2, 0.3])), pca.transform(DATA))


def test_a_decomposition_takes_no_names_on_trust():
    with pytest.raises(TypeError, match="to_numpy"):
        decompose(DATA).transform(pd.DataFrame(DATA))


def test_categories_with_commas_stay_as_written():
    table = pd.DataFrame(DATA, columns=[*"xyz"]).assign(ticked=["1,2", "1.2", "1,234"] * 4)
    assert len(analyze(table, categorical="ticked").category_scores) == 3


def test_dask_weights_from_another_collection():
    dd = pytest.importorskip("dask.dataframe")
    expected = svd_pca(DATA, WEIGHTS)[0]
    table = pd.DataFrame(DATA, [*range(6)] * 2, [*"xyz"])
    rows, weights = (dd.from_pandas(each, 2, sort=False) for each in (table, pd.Series(WEIGHTS, table.index)))
    assert_allclose(PCA().fit(rows, sample_weight=weights).explained_variance_, expected)
    with pytest.raises(ValueError, match=r"one is repeated|lacks a label"):
        PCA().fit(rows, sample_weight=dd.from_pandas(pd.Series(WEIGHTS), 2))
    rows, weights = dd.from_pandas(table.reset_index(drop=True), 2), dd.from_pandas(pd.Series(WEIGHTS), 3)
    assert_allclose(PCA().fit(rows, sample_weight=weights).explained_variance_, expected)
    with pytest.raises(ValueError, match="order of its rows is not fixed"):
        PCA().fit(rows.shuffle("x"), sample_weight=WEIGHTS)


CONTAINERS = {
    "array": lambda rows: rows,
    "pandas": lambda rows: pd.DataFrame(rows, copy=False),
    "polars": lambda rows: pytest.importorskip("polars").DataFrame(dict(zip("xyz", rows.T, strict=True))),
    "arrow": lambda rows: held_in("arrow", rows, "xyz"),
    "xarray": lambda rows: pytest.importorskip("xarray").DataArray(rows, {"x": [*"xyz"]}, ("row", "x")),
    "anndata": lambda rows: pytest.importorskip("anndata").AnnData(rows),
    "sparse": scipy.sparse.csr_array,
    "torch": lambda rows: pytest.importorskip("torch").from_numpy(rows),
}


@pytest.mark.filterwarnings("ignore:Observation names are not unique")
@pytest.mark.parametrize("container", CONTAINERS)
def test_analyze_agrees_with_pca_even_on_a_buffer_that_is_refilled(container):
    def batches():
        buffer = np.empty((4, 3), order="F")
        for buffer[:] in np.split(DATA, 3):
            yield CONTAINERS[container](buffer)

    expected = svd_pca(DATA, standardize=True)[0]
    for data in (batches, lambda: CONTAINERS[container](DATA)):
        pca, analysis = PCA(standardize=True).fit(data()), analyze(data())
        assert_allclose(np.asarray(pca.explained_variance_), expected)
        assert_allclose(analysis.summary["eigenvalue"], expected)
        assert_allclose(analysis.transform(data()), pca.transform(data()))


def test_polars_batches_of_integers_and_then_floats():
    pl = pytest.importorskip("polars")
    rows = np.vstack([np.round(10 * DATA), DATA])
    batches = (pl.DataFrame(part) for part in (rows[:12].astype(int), rows[12:]))
    assert_allclose(analyze(batches).summary["eigenvalue"], svd_pca(rows, standardize=True)[0])


def test_repeated_sparse_entries_add_up_in_the_descriptives():
    rows = scipy.sparse.csr_array(([1.0, 2, 5, 4, 1, 1], [0, 0, 1, 1, 1, 0], [0, 3, 5, 6]), (3, 2))
    expected = pd.DataFrame([[3.0, 5], [0, 5], [1, 0]]).agg(["min", "max"]).T
    assert_allclose(analyze(rows).descriptives[["minimum", "maximum"]], expected)


def test_filling_with_supplementary_rows_beyond_the_first_block(monkeypatch):
    monkeypatch.setattr("arraypca._analysis.tables.table.CELLS_PER_BLOCK", 16)
    rows = correlated(60, 4)
    rows[[3, 40], 1] = np.nan
    result = analyze(rows, 2, missing="iterative", supplementary_rows=[50])
    assert_allclose(result.supplementary_scores, result.transform(rows[50:51]))


def test_a_header_of_numbers_that_the_analysis_knows(tmp_path, capfd):
    table = pd.DataFrame(100 * DATA, columns=[400, 500, 600])
    analyze(table, 2).save(tmp_path / "model.npz")
    table[[600, 400, 500]].to_csv(tmp_path / "new.csv", index=False)
    expected = PCA(2, standardize=True).fit_transform(DATA)
    assert_allclose(arraypca.load(tmp_path / "model.npz").transform(tmp_path / "new.csv"), expected)
    assert main(["transform", str(tmp_path / "model.npz"), str(tmp_path / "new.csv")]) == 0
    assert_allclose(np.loadtxt(capfd.readouterr().out.splitlines()[1:], delimiter=",")[:, 1:], expected)


@pytest.mark.parametrize(
    "values", [[True, False], [0.5, 1.0], [datetime.date(2020, 1, 1), datetime.date(2021, 5, 6)]], ids=str
)
def test_a_category_is_one_however_each_file_holds_it(values, tmp_path):
    table = pd.DataFrame(DATA, columns=[*"xyz"]).assign(group=values * 6)
    table[:6].to_parquet(tmp_path / "a.parquet")
    table[6:].to_csv(tmp_path / "b.csv", index=False, sep=";", decimal=",")
    result = analyze([tmp_path / "a.parquet", tmp_path / "b.csv"], categorical="group")
    assert_allclose(result.category_scores, result.scores.groupby(table["group"].to_numpy()).mean())

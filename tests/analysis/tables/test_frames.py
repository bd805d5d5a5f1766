import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from arraypca import analyze

pl = pytest.importorskip("polars")


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize("kind", [pl.Categorical, pl.Enum(["10", "2", "x"])])
@pytest.mark.parametrize("groups", [["x", "2", None], ["10", "2", None]])
def test_polars_categories(rng, tmp_path, kind, groups, as_file):
    plain = {"a": rng.random(30), "b": rng.random(30), "group": groups * 10}
    table = pl.DataFrame(plain, schema_overrides={"group": kind})
    if as_file:
        table.write_parquet(tmp_path / "t.parquet")
    result = analyze(tmp_path / "t.parquet" if as_file else table, supplementary=["group"])
    assert_allclose(
        result.summary["eigenvalue"], np.linalg.eigvalsh(np.corrcoef(plain["a"], plain["b"]))[::-1]
    )
    expected = result.scores.groupby(pd.Series(plain["group"]).to_numpy()).mean()
    assert list(result.category_scores.loc["group"].index) == list(expected.index)
    assert_allclose(result.category_scores, expected)

import pandas as pd
import pytest

from arraypca._analysis.tables import table


@pytest.fixture(params=[1 << 19, 256], ids=["one block", "many blocks"])
def frame(request, rng, monkeypatch):
    """Three ordinary columns of 200 rows."""
    monkeypatch.setattr(table, "CELLS_PER_BLOCK", request.param)
    return pd.DataFrame(rng.normal(50, 9, (200, 3)).round(2), columns=list("abc"))

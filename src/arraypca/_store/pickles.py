"""What a pickle holds: the keys and arrays of a saved file, as plain data that names no private class.

The pickles of the first releases hold the records themselves. For those to load, these must stay where they are:
`_estimator.state.State`, `_core.model.Model`, `_backends.host.HOST` and `Moments._holding`; and the named tuples
`_core.problem.Request`, `_core.moments.Summary` and `_sources.block.Centre`, whose fields must keep their order.
"""

from typing import Any

from .._core.model import Model
from .._core.preparation import Preparation
from .formats import FORMAT
from .schema import Saved, require_known


def as_plain(saved: Saved) -> dict[str, Any]:
    return {"arraypca_format": FORMAT, "kind": saved.kind, "header": saved.header, "arrays": saved.arrays}


def from_plain(plain: dict[str, Any]) -> Saved:
    try:
        require_known(plain["kind"], plain["arraypca_format"])
    except ValueError as error:
        raise ValueError(f"This pickle {error}") from None
    return Saved(plain["kind"], plain["header"], plain["arrays"])


def upgraded_model(pickled: Model) -> Model:
    """From a model that one of the first releases pickled, which has the fields of that time."""
    fields = vars(pickled)
    return Model(
        preparation=Preparation(fields["centre"], fields["scale"]),
        components=fields["components"],
        eigenvalues=fields["eigenvalues"],
        column_variances=fields["column_variances"],
        noise_variance=fields["noise_variance"],
        noise_resolved=fields["noise_resolved"],
        rank=fields["rank"],
        n_rows=fields["n_rows"],
        weight=fields["weight"],
        divisor=fields["divisor"],
        precision=fields["precision"],
        solver=fields["solver"],
    )

"""The whole spectrum of an analysis, which the rules for the number of components and the limits need."""

from ..core import Request, fit_model
from ..fitted import Fitted, remembered, rows_of
from ..how_many import RULES, Scree
from ..not_applicable import NotApplicableError
from ..prepare.sources import as_source, choose_backend

SUGGESTING_RULES = (*RULES, "80%")
# d·min(n, d)² up to which a plot or a report finds all the eigenvalues, and the noise, without being asked.
_UNASKED_COST = 2e9


@remembered
def scree_of(fitted: Fitted) -> Scree:
    """A wide analysis computed only the components that it keeps, so its rows are fitted again."""
    provenance, eigenvalues, factors = fitted.provenance, fitted.eigenvalues, len(fitted.provenance.levels)
    if fitted.moments is None and len(eigenvalues) < min(
        provenance.rows_used, fitted.model.n_columns - factors
    ):
        source = as_source(rows_of(fitted), choose_backend(fitted.backend))
        weights = fitted.column_weights
        request = Request(None, provenance.standardize, provenance.ddof, column_weights=weights)
        eigenvalues = fit_model(source, request).eigenvalues
    return Scree.of(fitted.model, eigenvalues, provenance.sample, factors)


@remembered
def observed_scree(fitted: Fitted) -> Scree:
    """The one that the rules for the number of components go by."""
    if fitted.observed is None:
        return scree_of(fitted)
    return fitted.observed.scree(fitted.model, fitted.provenance.sample)


def require_cheap_spectrum(fitted: Fitted) -> None:
    provenance = fitted.provenance
    d, rows = fitted.model.n_columns, max(provenance.rows_used, provenance.total_weight)
    if provenance.rule is None and d * min(d, rows) ** 2 > _UNASKED_COST:
        raise NotApplicableError("costly")


def suggested_components(fitted: Fitted) -> dict[str, int]:
    """Without parallel analysis, if there are categories."""
    rules = [rule for rule in SUGGESTING_RULES if rule != "parallel" or not fitted.provenance.levels]
    return {rule: observed_scree(fitted).count(rule) for rule in rules}

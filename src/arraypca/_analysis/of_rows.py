"""The analysis of a table of rows."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from .._backends import HOST, resolve
from .._errors import warn
from .core import Model, Request
from .findings import Finding, Policy
from .fitted import Fitted
from .fitting import fit, fit_moments, guide_for, oriented, orienting_column, recorded, rule_of
from .how_many import Observed, Sample, Scree
from .naming import Naming
from .prepare import roles
from .prepare.census import blank_counts
from .prepare.direct import direct_table
from .prepare.encoding import settle_encoding
from .prepare.filling import fit_filler, observed_share, present_means, unfillable
from .prepare.labelling import column_labels, scale_ends
from .prepare.pairs import pairwise_moments
from .prepare.placed import placed_offsets
from .prepare.review import Review
from .prepare.rows import PreparedTable
from .prepare.shaping import transposed
from .provenance import Imputation, Provenance
from .row_results import RowResults
from .supplement import relate
from .tables.cells import is_number
from .tables.codes import MissingCodes
from .tables.messages import fingerprint, listed, quoted
from .tables.table import ReadOptions, Table

_ROW_ACTS = ("summaries", "remarks")


class RowAnalysis:
    """One attempt, with the options and the decisions that `policy` holds now."""

    def __init__(
        self,
        table: Table,
        reading: ReadOptions,
        policy: Policy,
        request: Request,
        backend: str,
        *,
        needs_size: bool,
    ) -> None:
        self._options = options = policy.options
        self._reading, self._policy, self._request, self._backend = reading, policy, request, backend
        self._codes = codes = reading.codes.among(table.names, strict=True)
        self._transposition, label, exclude = None, options["label"], options["exclude"]
        if is_transposed := options["transpose"]:
            turned, self._transposition = transposed(table, label, exclude, reading, policy)
            if not (reading.as_is or policy.acts_on("groups", transposed=True)):
                policy.review(
                    Finding("groups", quoted(name), columns=(name,), is_transposed=True)
                    for name in turned.groups
                )
            table, label, exclude, codes = turned, None, None, MissingCodes(codes.texts)
        self._acts = policy.acts_on(*_ROW_ACTS, *roles.COLUMN_ACTS, transposed=is_transposed)
        recipe = roles.plan(table, options | {"label": label, "exclude": exclude}, codes, self._acts)
        recipe = replace(recipe, placed=placed_offsets(options["supplementary_rows"], table, recipe))
        self._table, self._orient = table, orienting_column(options["orient"], table, recipe)
        chosen = {*recipe.logged, self._orient, *(recipe.active if options["columns"] is not None else ())}
        chosen |= {
            *recipe.supplementary,
            *recipe.excluded,
            *(recipe.log1p if options["log1p"] is not True else ()),
        }
        needs_size = needs_size or rule_of(request) == "parallel" or recipe.missing == "iterative"
        review = Review(
            policy, table, chosen, as_is=reading.as_is, is_transposed=is_transposed, needs_size=needs_size
        )
        self._labels = column_labels(options["column_labels"], table)
        self._naming = Naming.of(options["flip"], options["names"])
        self._direct = None if options["ranks"] else direct_table(table, recipe, backend, review)
        self._rows = self._direct or PreparedTable(table, recipe, review)
        self._observed_share = 1.0
        self._observed: Observed | None = None

    def fitted(self) -> Fitted:
        rows, request, table = self._rows, self._request, self._table
        settle_encoding(rows, ranks=self._options["ranks"])
        imputation, is_smoothed = None if self._direct else self._fill(), False
        if rows.recipe.missing == "pairwise" and not self._direct:
            summary, repairs = pairwise_moments(rows, request)
            self._policy.review(repairs)
            is_smoothed = bool(repairs)
            found = fit_moments(summary, rows.recipe, request, resolve(self._backend, HOST), self._scree)
            rows.recipe = replace(rows.recipe, fill=summary.centre.mean)
        else:
            found = fit(rows, request, self._backend, self._scree)
        self._name_rows()
        model, recipe, census, seen = found.model, rows.recipe, rows.census, rows.inspection
        assert census is not None
        assert seen is not None
        self._policy.review(unfillable(table, recipe, chosen=self._options["columns"] is not None))
        notes = self._policy.notes
        for note in notes:
            warn(note)
        # The fit has warned of these.
        constant = [
            quoted(name)
            for name, size in zip(recipe.encoded, model.column_variances, strict=True)
            if not size
        ]
        if constant and request.standardize:
            notes.append(f"Constant, and so without influence: {listed(constant)}.")

        numbers = set(recipe.numbers)
        texts = [name for name in recipe.supplementary if name not in numbers]
        guide = guide_for(self._orient, recipe)
        results = RowResults(rows, model, found.backend)
        supplement, blanks = relate(results, recipe.numbers + guide, texts, self._sample)
        model, supplement = oriented(model, supplement, self._orient, self._naming, recipe)
        descriptives = seen.described(request.ddof)

        provenance = Provenance(
            source=table.source,
            readings=[(name, facts) for name, facts in table.readings if facts],
            rows_read=census.rows,
            rows_used=census.used,
            total_weight=results.totals[0],
            roles=roles.roles_of(table, recipe),
            active=recipe.active,
            label=recipe.label,
            named_columns=table.named,
            named_rows=recipe.label is not None or table.has_index,
            logged=recipe.logged,
            missing=recipe.missing,
            missing_counts=blank_counts(census, recipe.active),
            supplementary_blanks={name: count for name, count in blanks.items() if name not in guide},
            standardize=request.standardize,
            ddof=request.ddof,
            orient=self._orient,
            backend=found.backend,
            notes=notes,
            rule=rule_of(request),
            imputation=imputation,
            log1p=recipe.log1p,
            transposition=self._transposition,
            skips=table.skips,
            descriptions=table.descriptions,
            supplementary_rows=len(recipe.placed),
            sample=self._sample,
            rows_left_out=census.left_out,
            levels={each.name: [*zip(each.levels or (), each.rows, strict=True)] for each in recipe.factors},
            smoothed=is_smoothed,
            ranks=bool(recipe.ranks),
            naming=self._naming,
            column_labels=self._labels,
            scales=scale_ends(table, seen.names, descriptives),
            **self._decisions(),
        )
        return recorded(
            found._replace(model=model),
            provenance,
            supplement,
            descriptives,
            rows,
            table.files,
            self._observed,
        )

    def _fill(self) -> Imputation | None:
        rows, imputation = self._rows, None
        if rows.recipe.missing in ("mean", "iterative"):
            present = present_means(rows)
            if rows.census and rows.census.incomplete_rows:
                self._observed_share = observed_share(rows, present)
            filler = None
            if rows.recipe.missing == "iterative":
                filler, imputation, self._observed = fit_filler(
                    rows, present.means, self._request, self._backend, self._sample
                )
            rows.recipe = replace(rows.recipe, fill=present.means, filler=filler)
        return imputation

    @property
    def _sample(self) -> Sample:
        """After the first pass."""
        kind = self._options["weight_kind"] or (None if self._reading.as_is else self._rows.weighing.kind)
        return Sample(kind, self._observed_share)

    def _scree(self, whole: Model) -> Scree:
        if self._observed is not None:
            return self._observed.scree(whole, self._sample)
        return Scree.of(whole, whole.eigenvalues, self._sample, len(self._rows.recipe.factors))

    def _name_rows(self) -> None:
        """By a leading column that tells them apart, unless they have names. That changes nothing in the fit."""
        recipe, seen, table = self._rows.recipe, self._rows.inspection, self._table
        if seen is None or recipe.label is not None or table.is_indexed or self._reading.as_is:
            return
        names: list[Hashable] = [name for act in self._acts if act.names_rows for name in act.columns]
        labels = seen.first_labels
        if None not in labels and len(set(labels)) == len(labels):
            names.insert(0, recipe.known_by)
        taken = {*recipe.supplementary, *recipe.excluded, recipe.weights_column}
        if free := [name for name in names if name not in taken]:
            self._rows.recipe = replace(recipe, label=free[0])
            self._policy.review([Finding("label", quoted(free[0]))])

    def _decisions(self) -> Mapping[str, Any]:
        """What `transform` repeats."""
        reading, policy = self._reading, self._policy
        acts = [act for turned in (False, True) for act in policy.acts_on(*_ROW_ACTS, transposed=turned)]
        left_out = sorted(
            {fingerprint(label) for act in acts for label in act.labels if not is_number(label)}
        )
        own_file = f"{self._table.source}, " if len(self._table.readings) == 1 else ""
        return {
            "acts": [(kind, subject.replace(own_file, "")) for kind, subject in policy.acts],
            "as_is": reading.as_is,
            "na_values": self._codes.texts,
            "column_codes": self._codes.by_column,
            "below_limit": reading.below_limit,
            "units": self._table.units,
            "decimal": reading.decimal,
            "left_out": left_out,
            "left_out_by": self._rows.recipe.known_by if left_out else None,
        }

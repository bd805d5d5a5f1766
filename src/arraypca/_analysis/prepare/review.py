"""The rules, in the order in which each needs those before it to be settled."""

from collections.abc import Container, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from ..findings import Finding, Policy
from ..rules import codes, keys, shape
from ..tables.table import Table
from .census import Census, blank_questions
from .inspection import Inspection
from .weighing import Weighing

_MOST_NOTES = 5


class Review:
    """Reports what the first pass over a table has found to the policy, which may stop that pass.

    `chosen` are the columns that the user has named, and so has judged already. `needs_size` says that something
    was asked for that depends on the size of the sample.
    """

    def __init__(
        self,
        policy: Policy,
        table: Table,
        chosen: Container[Hashable],
        *,
        as_is: bool,
        is_transposed: bool = False,
        needs_size: bool = False,
    ) -> None:
        self.as_is, self._needs_size = as_is, needs_size
        self._policy, self._table, self._chosen, self._is_transposed = policy, table, chosen, is_transposed

    def of_first_rows(self, seen: Inspection) -> None:
        """A long table need not be read to its end for these."""
        if not self.as_is:
            self._report(finding for finding in self._of_columns(seen) if finding.is_certain)

    def before_transposing(self, seen: Inspection) -> None:
        self._report(self._table.findings, only_certain=True)
        if not self.as_is:
            self._of_rows_and_columns(seen)

    def of_all(self, seen: Inspection, census: Census, missing: str, weighing: Weighing) -> None:
        table = self._table
        self._report(table.findings)
        if not self.as_is:
            if census.rows == len(seen.first_rows) and not self._is_transposed:
                self._report(shape.matrix(seen.first_rows))
            self._of_rows_and_columns(seen)
            self._report(codes.labelled_codes(table.value_labels, seen.ends, seen.names))
            is_bare = bool(table.options) and not table.named
            found = codes.missing_codes(seen.ends, seen.names, is_bare=is_bare)
            self._report(_for_all_columns(found) if self._is_transposed else found)
            self._report(shape.sums_of_columns(seen.active, seen.first_rows))
        if self._needs_size and not self.as_is and self._policy.options["weight_kind"] is None:
            self._report(weighing.questions())
        if missing == "error" and census.incomplete_rows:
            spare = [name for name in seen.active if name not in self._chosen and not self._is_transposed]
            self._report(blank_questions(census, seen.active, table.source, spare))
        self._policy.conclude()

    def _of_rows_and_columns(self, seen: Inspection) -> None:
        # A total hides that a column counts, and a counter hides that a row is a mean.
        stray, columns = seen.stray.findings(), [*self._of_columns(seen)]
        self._report(finding for finding in stray if finding.is_act)
        self._report([*columns, *stray])

    def _of_columns(self, seen: Inspection) -> Iterator[Finding]:
        table, fields = self._table, [n for n, name in enumerate(seen.active) if name not in self._chosen]
        names, rows = [seen.active[field] for field in fields], seen.first_rows[:, fields]
        ends = np.concatenate(seen.ends.values[:, fields], axis=1).T if seen.ends.rows > len(rows) else None
        found = [
            *keys.non_measurements(names, rows, table.names[0], ends),
            *keys.declared_nominal(table, names),
        ]
        certain = {finding.columns: finding for finding in found if finding.is_certain}
        if len(seen.active) - len(certain) >= 2:
            yield from certain.values()
        else:  # Nothing else is there to analyse, so these may be what was meant.
            yield from (keys.suspected(name, finding.kind) for (name,), finding in certain.items())
        yield from islice((finding for finding in found if not finding.is_certain), _MOST_NOTES)
        if not (
            certain
            or self._is_transposed
            or self._policy.options["transpose"]
            or len(names) < len(seen.active)
        ):
            yield from shape.variables_in_rows(table, names, rows)

    def _report(self, findings: Iterable[Finding], *, only_certain: bool = False) -> None:
        self._policy.review(
            replace(finding, is_transposed=self._is_transposed)
            for finding in findings
            if not only_certain or (finding.is_certain and not finding.is_act)
        )


def _for_all_columns(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Codes are named by the columns of the table as it was, so those of a transposed one hold for all."""
    for finding in findings:
        own = [
            next(iter(code.values())) if isinstance(code, dict) else code
            for code in finding.answer.get("na_values", ())
        ]
        yield replace(finding, answer={"na_values": own}) if own else finding

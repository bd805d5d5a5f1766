"""Results for each row, computed a block at a time from a table that is read again."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from .._backends import as_numpy
from .._core.model import Model, hotelling_t2, project, reconstruction_error
from .._errors import warn
from .._sources import Source, open_local
from .._statistics import interpretation
from .._tables.codes import MissingCodes
from .._tables.messages import listed, quoted, require_column
from .._tables.table import Floats
from .fitted import Fitted, remembered
from .frames import component_names
from .not_applicable import NotApplicableError
from .prepare.census import blank_counts
from .prepare.direct import DirectTable, direct_table
from .prepare.roles import repeat
from .prepare.rows import Prepared, PreparedTable
from .prepare.shaping import open_as_analysed
from .prepare.sources import choose_backend

Measure = Callable[[Model, Source], Any]
ROW_TABLES = ("scores", "row_cos2", "row_contributions")
_FATES = {
    "drop": "have no score",
    "mean": "are filled with the analysed table's means",
    "iterative": "are filled from the components",
}


class RowResults:
    def __init__(self, prepared: PreparedTable, model: Model, backend: str) -> None:
        self.prepared = prepared
        self.model = model
        self._backend = backend
        self._whole: dict[Measure, Floats] = {}

    @property
    def header(self) -> list[Hashable]:
        label = self.prepared.recipe.label
        return ["row" if label is None else label, *component_names(self.model.n_components)]

    def scores(self, block: Prepared) -> Floats:
        return self._compute(block, ["scores"])[0]

    def labelled_blocks(self, tables: Sequence[str]) -> Iterator[tuple[Any, list[Floats]]]:
        """For each block, its labels or row numbers, and its part of each of these tables."""
        for block in self.prepared.further_columns(labels=True):
            labels = self.prepared.table.row_labels(block.offsets) if block.labels is None else block.labels
            yield labels, self._compute(block, tables)

    def joined_blocks(self) -> tuple[list[Hashable], Iterator[tuple[list[Any], Floats]]]:
        """A header, and for each block: the rows' numbers, labels and supplementary columns; and their scores."""
        recipe = self.prepared.recipe
        names = [name for name in dict.fromkeys([recipe.label, *recipe.supplementary]) if name is not None]
        numbers = [name for name in recipe.numbers if name != recipe.label]
        texts = [name for name in names if name not in numbers]

        def own(name: str) -> str:
            return own(f"{name}_") if name in names else name

        def blocks() -> Iterator[tuple[list[Any], Floats]]:
            for block in self.prepared.further_columns(numbers, texts):
                cells = dict(zip([*numbers, *texts], [*block.written.T, *block.texts], strict=True))
                yield [block.offsets + 1, *(cells[name] for name in names)], self.scores(block)

        return [own("row"), *names, *map(own, component_names(self.model.n_components))], blocks()

    def collect(self, table: str, components: Sequence[int] | None = None) -> tuple[Any, Floats]:
        """The pandas index of the rows, and one table, or some of its columns."""
        chosen = slice(None) if components is None else list(components)
        names, parts = [], [np.empty((0, self.model.n_components))[:, chosen]]
        for block in self.prepared.further_columns(labels=True):
            names.append((block.offsets, block.labels))
            parts.append(self._compute(block, [table])[0][:, chosen])
        return self.prepared.index(names), np.concatenate(parts)

    def frame(self, table: str) -> Any:
        import pandas as pd

        index, values = self.collect(table)
        return pd.DataFrame(values, index, component_names(values.shape[1]), copy=False)

    def influence(self) -> Any:
        """Each row's T² and Q, as a pandas frame."""
        import pandas as pd

        names, parts = [], [np.empty((0, 2))]
        for block in self.prepared.further_columns(labels=True):
            names.append((block.offsets, block.labels))
            parts.append(
                np.column_stack([self._of(block, hotelling_t2), self._of(block, reconstruction_error)])
            )
        return pd.DataFrame(np.concatenate(parts), self.prepared.index(names), ["t2", "q"], copy=False)

    def column(self, name: Hashable) -> Any:
        """Any column of the table, for the rows used, as a pandas series."""
        import pandas as pd

        table = self.prepared.table
        name = require_column(name, table.names, "to colour by")
        recipe = self.prepared.recipe
        is_category = name in recipe.categorical or name in table.coded
        is_number = name in recipe.active or (table.kinds[name] == "number" and not is_category)
        names, parts = [], []
        numbers, texts = ([name], []) if is_number else ([], [name])
        for block in self.prepared.further_columns(numbers, texts, labels=True):
            names.append((block.offsets, block.labels))
            parts.append(block.numbers[:, 0].copy() if is_number else block.texts[0])
        values = np.concatenate(parts)
        return pd.Series(values, self.prepared.index(names), dtype=values.dtype, name=name)

    def warn_of_blanks(self) -> None:
        """After a pass over new rows: no summary says what became of their blanks, or what else was doubtful."""
        for doubt in self.prepared.table.doubts:
            warn(doubt)
        census, recipe = self.prepared.census, self.prepared.recipe
        if census and census.incomplete_rows:
            fate = _FATES[recipe.missing]
            names = listed([*map(quoted, blank_counts(census, recipe.active))])
            warn(
                f"{census.incomplete_rows:,} of {census.rows:,} rows have missing values ({names}), and {fate}."
            )

    def _compute(self, block: Prepared, tables: Sequence[str]) -> list[Floats]:
        scores = self._of(block, project)
        formulas: dict[str, Callable[[], Floats]] = {
            "scores": lambda: scores,
            "row_cos2": lambda: interpretation.row_cos2(scores, self._of(block, reconstruction_error)),
            "row_contributions": lambda: interpretation.row_contributions(
                scores, block.frequencies, interpretation.score_squares(self.model)
            ),
        }
        return [formulas[table]() for table in tables]

    def _of(self, block: Prepared, measure: Measure) -> Any:
        prepared = self.prepared
        if not isinstance(prepared, DirectTable):
            return measure(
                self.model, open_local(block.active, None, self._backend, width=self.model.n_components)
            )
        if measure not in self._whole:
            prepared.require_unchanged()
            self._whole[measure] = as_numpy(measure(self.model, prepared.source()))
        return self._whole[measure][block.offsets]


def own_rows(fitted: Fitted) -> RowResults:
    if fitted.rows is None:
        raise NotApplicableError("no_rows")
    return RowResults(fitted.rows, fitted.model, choose_backend(fitted.backend))


def new_rows(
    fitted: Fitted,
    data: Any,
    missing: str | None = None,
    backend: str | None = None,
    codes: MissingCodes | None = None,
) -> RowResults:
    """Other rows, prepared as the analysed ones were."""
    provenance, means = fitted.provenance, fitted.model.preparation.centre.mean
    codes = codes or MissingCodes(provenance.na_values)
    table = open_as_analysed(data, provenance, codes)
    recipe = repeat(provenance, table, codes, missing or provenance.missing, means, fitted.filler)
    backend = choose_backend(backend or fitted.backend)
    return RowResults(
        direct_table(table, recipe, backend) or PreparedTable(table, recipe), fitted.model, backend
    )


@remembered
def scores_on(fitted: Fitted, components: tuple[int, ...]) -> tuple[Any, Floats]:
    """The rows' labels, and their scores on these components, counted from 0, without holding the others."""
    return own_rows(fitted).collect("scores", components)

"""Results for each row, computed a block at a time from a table that is read again."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import filterfalse
from typing import Any

import numpy as np

from .._backends import as_numpy
from .._errors import warn
from .._sources import Source, open_local
from .core import Model, hotelling_t2, reconstruction_error, score_blocks, transform
from .fitted import Fitted, remembered, rows_of
from .naming import Naming
from .prepare.direct import DirectTable
from .prepare.rows import Prepared, PreparedTable
from .prepare.sources import choose_backend
from .statistics import interpretation
from .tables.messages import require_column
from .tables.table import Floats

Measure = Callable[[Model, Source], Any]
ROW_TABLES = ("scores", "row_cos2", "row_contributions")
_USUALLY_PLOTTED = 5


class RowResults:
    def __init__(
        self, prepared: PreparedTable, model: Model, backend: str, names: list[str] | None = None
    ) -> None:
        self.prepared = prepared
        self.model = model
        self.names = names or Naming().of_first(model.n_components)
        self._backend = backend
        self._whole: dict[Measure, Floats] = {}

    @property
    def header(self) -> list[Hashable]:
        label = self.prepared.recipe.label
        return ["row" if label is None else label, *self.names]

    @cached_property
    def totals(self) -> tuple[float, Floats]:
        """Σw, and Σ w·F² for each component."""
        squares = interpretation.score_squares(self.model)
        if self.prepared.recipe.missing != "pairwise":
            return self.model.weight, squares
        # Scores with filled blanks vary less than the eigenvalues say.
        sums = [(b.frequencies.sum(), b.frequencies @ self.scores(b) ** 2) for b in self.prepared.blocks()]
        return float(sum(weight for weight, _ in sums)), sum(part for _, part in sums) * (squares > 0)

    def scores(self, block: Prepared) -> Floats:
        return self._compute(block, ["scores"])[0]

    def labelled_blocks(self, tables: Sequence[str]) -> Iterator[tuple[Any, list[Floats]]]:
        """For each block, its labels or row numbers, and its part of each of these tables."""
        for block in self.prepared.listed_rows(labels=True):
            labels = self.prepared.table.row_labels(block.offsets) if block.labels is None else block.labels
            yield labels, self._compute(block, tables)

    def labelled_scores(self) -> Iterator[tuple[Any, Floats]]:
        """For one pass. It holds only a block of scores, even of a matrix that the core reads by itself."""
        prepared = self.prepared
        if not isinstance(prepared, DirectTable):
            yield from ((labels, scores) for labels, (scores,) in self.labelled_blocks(["scores"]))
            return
        named = [(block.offsets, block.labels) for block in prepared.listed_rows(labels=True)]
        labels, start = prepared.index(named).to_numpy(), 0
        for scores in score_blocks(self.model, prepared.source()):
            yield labels[start : (start := start + scores.shape[0])], as_numpy(scores)

    def joined_blocks(self) -> tuple[list[Hashable], Iterator[tuple[list[Any], Floats]]]:
        """A header, and for each block: the rows' numbers, labels and supplementary columns; and their scores."""
        recipe, table = self.prepared.recipe, self.prepared.table
        names = [name for name in dict.fromkeys([recipe.label, *recipe.supplementary]) if name is not None]
        numbers = [name for name in recipe.numbers if name != recipe.label]
        texts = [*filterfalse(set(numbers).__contains__, names)]

        def own(name: str) -> str:
            return own(f"{name}_") if name in names else name

        def blocks() -> Iterator[tuple[list[Any], Floats]]:
            for block in self.prepared.listed_rows(numbers, texts):
                cells = dict(zip([*numbers, *texts], [*block.written.T, *block.texts], strict=True))
                places = (
                    table.row_labels(block.offsets)
                    if recipe.label is None
                    else block.offsets + bool(table.files)
                )
                yield [places, *(cells[name] for name in names)], self.scores(block)

        return [own("row"), *names, *map(own, self.names)], blocks()

    def collect(self, table: str, components: Sequence[int] | None = None) -> tuple[Any, Floats]:
        """The pandas index of the rows, and one table; or for a plot, some of its columns in the rows used."""
        chosen = slice(None) if components is None else list(components)
        names, parts = [], [np.empty((0, self.model.n_components))[:, chosen]]
        blocks = self.prepared.listed_rows if components is None else self.prepared.further_columns
        for block in blocks(labels=True):
            names.append((block.offsets, block.labels))
            parts.append(self._compute(block, [table])[0][:, chosen])
        return self.prepared.index(names), np.concatenate(parts)

    def frame(self, table: str) -> Any:
        import pandas as pd

        index, values = self.collect(table)
        return pd.DataFrame(values, index, self.names, copy=False)

    def influence(self, *, with_empty: bool = False) -> Any:
        """Each row's T² and Q, as a pandas frame."""
        import pandas as pd

        names, parts = [], [np.empty((0, 2))]
        for block in (self.prepared.listed_rows if with_empty else self.prepared.further_columns)(
            labels=True
        ):
            names.append((block.offsets, block.labels))
            measures = np.column_stack([self._of(block, hotelling_t2), self._of(block, reconstruction_error)])
            parts.append(_blanked(measures, block))
        return pd.DataFrame(np.concatenate(parts), self.prepared.index(names), ["t2", "q"], copy=False)

    def column(self, name: Hashable) -> Any:
        """Any column of the table, for the rows used, as a pandas series."""
        import pandas as pd

        table = self.prepared.table
        name = require_column(name, table.names, "to colour by")
        recipe = self.prepared.recipe
        is_category = name in recipe.categorical or name in table.coded
        is_number = name in recipe.numeric or (table.kinds[name] == "number" and not is_category)
        names, parts = [], []
        numbers, texts = ([name], []) if is_number else ([], [name])
        for block in self.prepared.further_columns(numbers, texts, labels=True):
            names.append((block.offsets, block.labels))
            parts.append(block.numbers[:, 0].copy() if is_number else block.texts[0])
        values = np.concatenate(parts)
        return pd.Series(values, self.prepared.index(names), dtype=values.dtype, name=name)

    def _compute(self, block: Prepared, tables: Sequence[str]) -> list[Floats]:
        scores = self._of(block, transform)
        formulas: dict[str, Callable[[], Floats]] = {
            "scores": lambda: scores,
            "row_cos2": lambda: interpretation.row_cos2(scores, self._of(block, reconstruction_error)),
            "row_contributions": lambda: interpretation.row_contributions(
                scores, block.frequencies, self.totals[1]
            ),
        }
        return [_blanked(formulas[table](), block) for table in tables]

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


def _blanked(results: Floats, block: Prepared) -> Floats:
    return results if block.empty is None else np.where(block.empty[:, None], np.nan, results)


def own_rows(fitted: Fitted) -> RowResults:
    return RowResults(rows_of(fitted), fitted.model, choose_backend(fitted.backend), fitted.names)


@remembered
def placed_scores(fitted: Fitted) -> Any:
    """Those of the supplementary rows, as a pandas frame."""
    import pandas as pd

    if not fitted.provenance.supplementary_rows:
        return pd.DataFrame(np.empty((0, fitted.kept)), columns=fitted.names)
    scores = (
        RowResults(rows_of(fitted).placed(), fitted.model, choose_backend(fitted.backend), fitted.names)
        .frame("scores")
        .dropna()
    )
    if lost := fitted.provenance.supplementary_rows - len(scores):
        warn(f"Supplementary rows that have missing values, and so no score: {lost:,}.")
    return scores


def scores_on(fitted: Fitted, components: Sequence[int]) -> tuple[Any, Floats]:
    """The rows' labels, and their scores on these components, counted from 0, without holding all the others."""
    held = sorted({*components, *range(min(fitted.kept, _USUALLY_PLOTTED))})
    labels, scores = _held_scores(fitted, tuple(held))
    return labels, scores[:, [*map(held.index, components)]]


@remembered
def _held_scores(fitted: Fitted, components: tuple[int, ...]) -> tuple[Any, Floats]:
    return own_rows(fitted).collect("scores", components)


@remembered
def offsets_and_weights(fitted: Fitted) -> tuple[Any, Floats]:
    """Of the rows used."""
    rows, provenance = rows_of(fitted), fitted.provenance
    if (
        provenance.rows_used == provenance.rows_read
        and rows.recipe.weights is rows.recipe.weights_column is None
    ):
        return np.arange(provenance.rows_used), np.ones(provenance.rows_used)
    parts = [(block.offsets, block.frequencies.copy()) for block in rows.further_columns()]
    return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])

"""What the report says, section by section."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ... import frames
from ...diagnostics import adequacy
from ...diagnostics.requested import RequestedChecks
from ...diagnostics.rotation import with_eta2
from ...fitted import Fitted, rows_of
from ...language import joined, translate
from ...not_applicable import NotApplicableError
from ...row_results import placed_scores
from ...tables.messages import printable
from .. import account
from ..document import Cell, Element, Facts, Grid, Paragraph, Section, figure, loading_cell
from ..explanation import Explanation, Room, attempt
from ..notes import separation_notes
from ..plots import Look
from ..plots.groups import color_values
from ..plots.pattern import ordered_axis
from ..public import for_readers
from ..wording.report import PHRASES
from .figures import Figures

_MOST_COMPONENTS, _MOST_INTERVALS, _MOST_ROWS, _MOST_CORRELATED, _MOST_GROUPS = 10, 6, 300, 40, 12


class Contents:
    """The sections of one analysis's report, in one language. `solution` below is the analysis, or its rotation."""

    def __init__(self, fitted: Fitted, checks: RequestedChecks, look: Look) -> None:
        self.words = translate(PHRASES, look.lang)
        self._fitted, self._checks, self._lang = fitted, checks, look.lang
        self._has_axis = ordered_axis(fitted.provenance.active) is not None
        self._look = look = look._replace(sort=not self._has_axis) if look.sort is None else look
        room = Room(
            _MOST_ROWS, _MOST_COMPONENTS, _MOST_INTERVALS, bool(look.sort), look.cutoff, is_wordy=True
        )
        self._explained = Explanation(fitted, checks, look.lang, room)
        self._figures = Figures(fitted, checks, look)

    def sections(self) -> list[Section]:
        fitted, words, (intervals, *rotated_intervals) = self._fitted, self.words, self._explained.intervals()
        described = [] if fitted.provenance.from_matrix else attempt(self._descriptives, self._lang)
        sections = [
            Section(words["methods"], [account.methods_paragraph(fitted, self._checks, self._lang)]),
            Section(words["data"], [*account.data(fitted, self._lang), *described]),
            Section(words["correlation_matrix"], attempt(self._correlations, self._lang)),
            self._explained.adequacy(),
            Section(words["components"], self._components()),
            Section(words["loadings"], self._loadings() if fitted.provenance.numeric else []),
            Section(words["categories"], self._active_categories() if fitted.provenance.levels else []),
            Section(words["contributions_and_cos2"], self._contributions(fitted, "")),
            Section(words["scores"], attempt(partial(self._scores, ""), self._lang)),
            Section(words["supplementary"], self._supplementary(fitted)),
            Section(
                words["supplementary_rows"], attempt(partial(self._supplementary_rows, fitted), self._lang)
            ),
            intervals,
            *self._rotation(),
            *rotated_intervals,
            self._outliers(),
        ]
        return [
            Section(section.title, [for_readers(element, fitted.provenance) for element in section.elements])
            for section in sections
            if section.elements
        ]

    def _descriptives(self) -> list[Element]:
        table, words = frames.descriptives(self._fitted), self.words
        rows = [
            (
                self._explained.name(name),
                [
                    *(Cell(f"{number:,}") for number in (count, blanks)),
                    *(Cell(figure(value)) for value in (mean, deviation)),
                    *(
                        Cell(f"{value:,.0f}" if abs(value) < 1e12 and not value % 1 else figure(value))
                        for value in ends
                    ),
                ],
            )
            for name, count, blanks, mean, deviation, *ends in table.iloc[:_MOST_ROWS].itertuples(name=None)
        ]
        header = [words[key] for key in ("column", *table.columns)]
        return [Grid(header, rows, self._caption(words["descriptives"], len(table)))] * bool(rows)

    def _components(self) -> list[Element]:
        summary, words, kept = frames.summary(self._fitted), self.words, self._fitted.kept
        rows = [
            (
                name,
                [
                    Cell(text, strong=number < kept < len(summary))
                    for text in (figure(e), f"{r:.1%}", f"{c:.1%}")
                ],
            )
            for number, (name, e, r, c) in enumerate(summary.iloc[:_MOST_ROWS].itertuples())
        ]
        header = [words[key] for key in ("component", "eigenvalue", "ratio", "cumulative")]
        return [
            Paragraph(words["kept"].format(kept=kept, share=summary["cumulative"].iloc[kept - 1])),
            *self._explained.how_many().elements,
            *separation_notes(self._fitted, self._lang),
            self._figures.one("scree"),
            Grid(header, rows, self._caption("", len(summary))),
        ]

    def _correlations(self) -> list[Element]:
        if len(self._fitted.provenance.active) > _MOST_CORRELATED:
            raise NotApplicableError("many_correlations", most=_MOST_CORRELATED)
        table = frames.as_shown(self._fitted, adequacy.correlations(self._fitted))
        # Numbered, as journals do it, since the names would make the columns too wide.
        rows = [
            (f"{number}. {printable(name, 250)}", [loading_cell(value, 2) for value in values[:number]])
            for number, (name, *values) in enumerate(table.itertuples(name=None), 1)
        ]
        return [Grid([self.words["column"], *map(str, range(1, len(rows) + 1))], rows)]

    def _loadings(self) -> list[Element]:
        fitted, words, loadings = self._fitted, self.words, frames.loadings(self._fitted)
        elements: list[Element] = [Paragraph(words["about_loadings"]), *self._key_to_loadings()]
        if fitted.kept > _MOST_COMPONENTS:
            elements.append(
                Paragraph(words["first_components"].format(shown=_MOST_COMPONENTS, total=fitted.kept))
            )
        table = self._explained.loadings(loadings.iloc[:, :_MOST_COMPONENTS], words["loadings"])
        table.header.append(words["communality"])
        communalities = frames.communalities(fitted).iloc[self._explained.order(loadings)]
        for (_, cells), communality in zip(table.rows, communalities, strict=True):
            cells.append(Cell(f"{communality:.3f}"))
        return [
            *elements,
            table,
            *([self._figures.one("loadings")] if self._has_axis else self._by_pair("circle")),
        ]

    def _key_to_loadings(self) -> list[Element]:
        cutoff, scales = self._look.cutoff, account.scales(self._fitted, self._lang)
        small = self.words["faded"] if cutoff is None else self.words["cutoff"].format(size=cutoff)
        return [
            *[Paragraph(small + ("。" if self._lang == "ja" else "."))] * (cutoff != 0),
            *[scales] * bool(scales.items),
        ]

    def _active_categories(self) -> list[Element]:
        fitted = self._fitted
        return [
            Paragraph(self.words["about_active_categories"]),
            self._grid(frames.eta2(fitted), "eta2", "{:.3f}".format),
            *self._categories(fitted, range(sum(fitted.provenance.level_counts))),
            *self._by_pair("categories", "eta2"),
        ]

    def _contributions(self, solution: Fitted, prefix: str) -> list[Element]:
        cos2 = frames.variable_cos2(solution)
        order = self._explained.order(cos2 if solution.provenance.levels else solution.loadings)
        tables = [
            self._grid(table.iloc[order], key, form, total=len(cos2))
            for key, table, form in (
                ("contributions", frames.variable_contributions(solution), "{:z.1%}".format),
                ("cos2", cos2, "{:.3f}".format),
            )
        ]
        figure = (
            attempt(lambda: [self._figures.one(f"{prefix}contributions")], self._lang)
            if self._has_pair(solution)
            else []
        )
        keys = [
            "about_contributions",
            *(["about_overlap"] if solution.turn and solution.turn.is_oblique else []),
        ]
        return [*(Paragraph(self.words[key]) for key in keys), *tables, *figure]

    def _has_pair(self, solution: Fitted) -> bool:
        return solution is self._fitted or max(self._look.components) <= solution.kept

    def _scores(self, prefix: str) -> list[Element]:
        rows_of(self._fitted)
        keys = ["about_scores", "about_pointing"] if self._figures.names_points else ["about_scores"]
        return [
            Paragraph(joined((self.words[key] for key in keys), self._lang)),
            *self._groups(),
            *self._figures.by_pair(self.words["choose_pair"], f"{prefix}scores", f"{prefix}biplot"),
        ]

    def _groups(self) -> list[Element]:
        values = color_values(self._fitted, self._look.color)
        if values is None or len(counts := values.value_counts(sort=False)) > _MOST_GROUPS:
            return []
        counts = counts.sort_index(
            key=lambda levels: levels.astype(str) if levels.dtype == object else levels
        )
        sizes = [f"{level:g}" if isinstance(level, float) else printable(level, 80) for level in counts.index]
        text = ", ".join(
            f"{name} (n = {count:,})"
            for name, count in zip(sizes, counts, strict=True)
            if count > (not self._look.names_all)
        )
        return [Facts([(printable(values.name or self.words["groups"], 80), text)])] if text else []

    def _supplementary(self, solution: Fitted) -> list[Element]:
        words, supplement = self.words, solution.supplement
        elements: list[Element] = []
        if supplement.numbers:
            loadings = frames.supplementary_loadings(solution).iloc[:, :_MOST_COMPONENTS]
            elements.append(self._explained.loadings(loadings, words["loadings"]))
        if supplement.categories:
            first = sum(solution.provenance.level_counts)
            elements += attempt(
                lambda: [self._grid(frames.supplementary_eta2(with_eta2(solution)), "eta2", "{:.3f}".format)],
                self._lang,
            )
            elements += self._categories(solution, range(first, first + len(supplement.categories)))
        return elements and [Paragraph(words["about_supplementary"]), *elements]

    def _categories(self, solution: Fitted, places: range) -> list[Element]:
        found, words = frames.categories_of(solution), self.words
        shown = [place for place in places if self._look.names_all or place not in found.revealing]
        sizes = (
            [[Cell(f"{size:,}")] for size in found.sizes]
            if len(found.sizes) == len(found.categories)
            else None
        )
        rows = [
            (
                printable(
                    f"{solution.provenance.shown(found.categories[place][0])}: {found.categories[place][1]}",
                    250,
                ),
                [
                    *(sizes[place] if sizes else ()),
                    *map(_category_cell, found.scores[place, :_MOST_COMPONENTS], found.v_tests[place]),
                ],
            )
            for place in shown[:_MOST_ROWS]
        ]
        header = [words["category"], *["n"] * bool(sizes), *solution.names[:_MOST_COMPONENTS]]
        hidden = [Paragraph(words["single_rows_left_out"].format(len(places) - len(shown)))] * (
            len(shown) < len(places)
        )
        if not rows:
            return [*hidden]
        key = attempt(lambda: [Paragraph(words["about_categories"])] * bool(solution.sample_size), self._lang)
        return [Grid(header, rows, self._caption(words["mean_scores"], len(shown))), *key, *hidden]

    def _supplementary_rows(self, solution: Fitted) -> list[Element]:
        scores = placed_scores(solution)
        return [self._grid(scores, "scores", figure, heading="row")] if len(scores) else []

    def _rotation(self) -> list[Section]:
        section, words = self._explained.rotation(), self.words
        if self._checks.rotated is None:
            return [section]
        solution = self._checks.rotated.solution
        section.elements[:0] = self._key_to_loadings()
        section.elements.append(self._figures.one("rotated_loadings"))
        section.elements.extend(self._by_pair("rotated_circle"))
        parts = {
            "contributions_and_cos2": self._contributions(solution, "rotated_"),
            "scores": [] if solution.rows is None else self._scores("rotated_"),
            "supplementary": self._supplementary(solution),
            "supplementary_rows": attempt(partial(self._supplementary_rows, solution), self._lang),
        }
        return [section, *(Section(words["rotated"].format(words[key]), part) for key, part in parts.items())]

    def _outliers(self) -> Section:
        section = self._explained.outliers()
        if any(isinstance(element, Grid) for element in section.elements):
            section.elements.insert(0, Paragraph(self.words["about_outliers"]))
            section.elements.insert(-1, self._figures.one("influence"))
        return section

    def _by_pair(self, *names: str) -> list[Element]:
        return attempt(lambda: self._figures.by_pair(self.words["choose_pair"], *names), self._lang)

    def _grid(
        self, table: Any, title: str, form: Callable[[float], str], heading: str = "column", total: int = 0
    ) -> Grid:
        table, name_of = (
            table.iloc[:, :_MOST_COMPONENTS],
            self._explained.name if heading == "column" else printable,
        )
        rows = [
            (name_of(name), [Cell(form(value)) for value in values])
            for name, *values in table.iloc[:_MOST_ROWS].itertuples(name=None)
        ]
        return Grid(
            [self.words[heading], *table.columns], rows, self._caption(self.words[title], total or len(table))
        )

    def _caption(self, title: str, rows: int) -> str:
        if rows <= _MOST_ROWS:
            return title
        return f"{title} ({self.words['first_rows'].format(shown=_MOST_ROWS, total=rows)})".strip()


def _category_cell(mean: float, v_test: float) -> Cell:
    test = "–" if np.isnan(v_test) else f"{v_test:z.1f}"
    return Cell(f"{mean:z,.3f} ({test})", strong=abs(v_test) > 2)

"""What the report says, section by section."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ... import frames
from ...diagnostics import adequacy
from ...diagnostics.requested import RequestedChecks
from ...diagnostics.rotation import Rotated
from ...fitted import Fitted, rows_of
from ...language import translate
from ...not_applicable import NotApplicableError
from ...provenance import SET_ASIDE, file_name
from ...row_results import placed_scores
from ...tables.messages import printable
from ...tables.table import ROW_NAMES
from ..document import Cell, Element, Facts, Grid, Paragraph, Section, figure, loading_cell
from ..explanation import Explanation, Room, attempt
from ..notes import filling_notes, findings, separation_notes
from ..plots import Look
from ..plots.pattern import ordered_axis
from ..wording.report import PHRASES
from ..wording.terms import counted_rows, reading, weights
from .figures import Figures
from .public import for_readers

_MOST_COMPONENTS, _MOST_INTERVALS, _MOST_ROWS, _MOST_NAMES = 10, 6, 300, 60
_MOST_CORRELATED, _MOST_FILES = 40, 10
_SUFFIXES = re.compile(r"\.[A-Za-z]+(\.gz)?$")
_NAMELESS = ("the table", "the array", "the moments", "standard input")


class Contents:
    """The sections of one analysis's report, in one language."""

    def __init__(self, fitted: Fitted, checks: RequestedChecks, look: Look) -> None:
        self.words = translate(PHRASES, look.lang)
        self._fitted, self._lang, self._names_all = fitted, look.lang, look.labels == "all"
        self._checks = checks
        self._has_axis = ordered_axis(fitted.provenance.active) is not None
        room = Room(_MOST_ROWS, _MOST_COMPONENTS, _MOST_INTERVALS, sorts=not self._has_axis)
        self._explained = Explanation(fitted, checks, look.lang, room)
        self._figures = Figures(fitted, checks, look)
        self._shown = frames.component_names(min(fitted.kept, _MOST_COMPONENTS))

    @property
    def title(self) -> str:
        provenance = self._fitted.provenance
        is_named = len(provenance.readings) < 2 and provenance.source not in _NAMELESS
        name = _SUFFIXES.sub("", file_name(provenance.source)) if is_named else ""
        return printable(f"{self.words['analysis']}: {name}".removesuffix(": "))

    def sections(self) -> list[Section]:
        words = self.words
        sections = [
            Section(words["data"], self._data()),
            Section(words["correlation_matrix"], attempt(self._correlations, self._lang)),
            self._explained.adequacy(),
            Section(words["components"], self._components()),
            Section(words["loadings"], self._loadings()),
            Section(words["contributions_and_cos2"], self._contributions()),
            Section(words["scores"], attempt(self._scores, self._lang)),
            Section(words["supplementary"], self._supplementary()),
            Section(words["supplementary_rows"], attempt(self._supplementary_rows, self._lang)),
            self._rotation(),
            self._explained.intervals(),
            self._outliers(),
        ]
        return [
            Section(
                section.title, [for_readers(element, self._fitted.provenance) for element in section.elements]
            )
            for section in sections
            if section.elements
        ]

    def _data(self) -> list[Element]:
        provenance, words = self._fitted.provenance, self.words
        rows = ", ".join(counted_rows(provenance, self._lang))
        if provenance.total_weight != provenance.rows_used:
            rows += ", " + words["total_weight"].format(provenance.total_weight)
        blanks = self._listed([f"{name} {count:,}" for name, count in provenance.missing_counts.items()])
        set_aside = [
            f"{name} ({words[role]})" for name, role in provenance.roles.items() if role in SET_ASIDE
        ]
        facts = [
            *(
                (words["source"], printable(f"{file_name(name)}: {reading(how, self._lang)}"))
                for name, how in provenance.readings[:_MOST_FILES]
            ),
            (
                "",
                words["and_more"].format(unlisted)
                if (unlisted := len(provenance.readings[_MOST_FILES:]))
                else "",
            ),
            (words["rows"], rows),
            (words["active"], self._listed([*map(provenance.shown, provenance.active)])),
            (
                words["supplementary"],
                self._listed([*map(provenance.shown, provenance.named("supplementary"))]),
            ),
            (words["label"], self._listed([name for name in provenance.named("label") if name != ROW_NAMES])),
            (words["weights"], ", ".join(weights(self._fitted, self._lang))),
            (words["set_aside"], self._listed(set_aside)),
            (words["logged"], self._listed(provenance.logged)),
            (words["log1p"], self._listed(provenance.log1p)),
            (words["na_values"], self._listed(provenance.codes)),
            (words["below_limit"], words.get(f"below_{provenance.below_limit}", "")),
            (words["missing"], blanks and words[f"missing_{provenance.missing}"].format(blanks)),
            (
                words["method"],
                f"{words['standardized' if provenance.standardize else 'centred']}, ddof {provenance.ddof:g}"
                + ("" if provenance.transposition is None else f", {words['transposed']}")
                + f", {words['as_is']}" * provenance.as_is,
            ),
            (words["orient"], "" if provenance.orient is None else printable(provenance.orient)),
        ]
        return [
            Facts([(name, value) for name, value in facts if value]),
            *findings(self._fitted, self._lang),
            *filling_notes(self._fitted, self._lang),
            *([] if provenance.from_matrix else attempt(self._descriptives, self._lang)),
        ]

    def _descriptives(self) -> list[Element]:
        table, words, labels = (
            frames.descriptives(self._fitted),
            self.words,
            self._fitted.provenance.descriptions,
        )
        rows = [
            (
                printable(f"{name}: {labels[name]}" if name in labels else name, 100),
                [Cell(f"{count:,}"), Cell(f"{blanks:,}"), *(Cell(figure(value)) for value in others)],
            )
            for name, count, blanks, *others in table.iloc[:_MOST_ROWS].itertuples(name=None)
        ]
        header = [words[key] for key in ("column", *table.columns)]
        return [Grid(header, rows, self._caption(words["descriptives"], len(table)))]

    def _components(self) -> list[Element]:
        summary, words = frames.summary(self._fitted), self.words
        kept = self._fitted.kept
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
            (f"{number}. {printable(name, 60)}", [loading_cell(value, 2) for value in values[:number]])
            for number, (name, *values) in enumerate(table.itertuples(name=None), 1)
        ]
        return [Grid([self.words["column"], *map(str, range(1, len(rows) + 1))], rows)]

    def _loadings(self) -> list[Element]:
        fitted, words, loadings = self._fitted, self.words, frames.loadings(self._fitted)
        elements: list[Element] = [Paragraph(words["about_loadings"])]
        if len(self._shown) < (kept := fitted.kept):
            elements.append(Paragraph(words["first_components"].format(shown=len(self._shown), total=kept)))
        table = self._explained.loadings(loadings[self._shown], words["loadings"])
        table.header.append(words["communality"])
        communalities = frames.communalities(fitted).iloc[self._explained.order(loadings)]
        for (_, cells), communality in zip(table.rows, communalities, strict=True):
            cells.append(Cell(f"{communality:.3f}"))
        if self._has_axis:
            return [*elements, table, self._figures.one("loadings")]
        return [
            *elements,
            table,
            *attempt(lambda: [self._figures.by_pair(words["choose_pair"], "circle")], self._lang),
        ]

    def _contributions(self) -> list[Element]:
        fitted, words = self._fitted, self.words
        order = self._explained.order(frames.loadings(fitted))
        tables = [
            self._grid(
                frames.as_shown(fitted, make(fitted).iloc[order]), key, form, total=len(fitted.loadings)
            )
            for key, make, form in (
                ("contributions", frames.variable_contributions, "{:.1%}".format),
                ("cos2", frames.variable_cos2, "{:.3f}".format),
            )
        ]
        return [Paragraph(words["about_contributions"]), *tables, self._figures.one("contributions")]

    def _scores(self) -> list[Element]:
        rows_of(self._fitted)
        keys = ["about_scores", "about_pointing"] if self._figures.names_points else ["about_scores"]
        return [
            Paragraph(("" if self._lang == "ja" else " ").join(self.words[key] for key in keys)),
            self._figures.by_pair(self.words["choose_pair"], "scores", "biplot"),
        ]

    def _supplementary(self) -> list[Element]:
        fitted, words = self._fitted, self.words
        elements: list[Element] = []
        if (hidden := len(fitted.supplement.revealing)) and not self._names_all:
            fitted = replace(fitted, supplement=fitted.supplement.shareable())
            elements.append(Paragraph(words["single_rows_left_out"].format(hidden)))
        if fitted.supplement.numbers:
            elements.append(
                self._explained.loadings(
                    frames.supplementary_loadings(fitted)[self._shown], words["loadings"]
                )
            )
        if fitted.supplement.categories:
            means = frames.category_scores(fitted)[self._shown].iloc[:_MOST_ROWS]
            rows = [
                (printable(f"{column}: {category}", 80), list(map(_category_cell, mean, test)))
                for (column, category), mean, test in zip(
                    means.index, means.to_numpy(), fitted.supplement.v_tests, strict=False
                )
            ]
            caption = self._caption(words["categories"], len(fitted.supplement.categories))
            elements += [
                Grid([words["category"], *self._shown], rows, caption),
                *attempt(
                    lambda: [self._grid(frames.supplementary_eta2(fitted), "eta2", "{:.3f}".format)],
                    self._lang,
                ),
                *attempt(
                    lambda: [Paragraph(words["about_categories"])] * bool(fitted.sample_size), self._lang
                ),
            ]
        return elements and [Paragraph(words["about_supplementary"]), *elements]

    def _supplementary_rows(self) -> list[Element]:
        scores = placed_scores(self._fitted)
        return [self._grid(scores, "scores", figure, heading="row")] if len(scores) else []

    def _rotation(self) -> Section:
        section = self._explained.rotation()
        if isinstance(self._checks.rotation, Rotated):
            if self._has_axis:
                section.elements.append(self._figures.one("rotated_loadings"))
            if names := self._figures.planes_of_rotation():
                section.elements.append(self._figures.by_pair(self.words["choose_pair"], *names))
        return section

    def _outliers(self) -> Section:
        section = self._explained.outliers()
        if any(isinstance(element, Grid) for element in section.elements):
            section.elements.insert(0, Paragraph(self.words["about_outliers"]))
            section.elements.insert(-1, self._figures.one("influence"))
        return section

    def _grid(
        self, table: Any, title: str, form: Callable[[float], str], heading: str = "column", total: int = 0
    ) -> Grid:
        rows = [
            (printable(name, 60), [Cell(form(value)) for value in values])
            for name, *values in table[self._shown].iloc[:_MOST_ROWS].itertuples(name=None)
        ]
        return Grid(
            [self.words[heading], *self._shown], rows, self._caption(self.words[title], total or len(table))
        )

    def _caption(self, title: str, rows: int) -> str:
        if rows <= _MOST_ROWS:
            return title
        return f"{title} ({self.words['first_rows'].format(shown=_MOST_ROWS, total=rows)})".strip()

    def _listed(self, names: Sequence[object]) -> str:
        shown = [printable(name, 80) for name in names[:_MOST_NAMES]]
        if len(names) > _MOST_NAMES:
            shown.append(self.words["and_more"].format(len(names) - _MOST_NAMES))
        return ", ".join(shown)


def _category_cell(mean: float, v_test: float) -> Cell:
    test = "–" if v_test != v_test else f"{v_test:z.1f}"
    return Cell(f"{mean:z,.3f} ({test})", strong=abs(v_test) > 2)

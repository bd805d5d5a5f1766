"""What the report says, section by section."""

from collections.abc import Hashable, Sequence
from typing import Any

from ...._tables.messages import printable
from ... import frames
from ...diagnostics import outliers
from ...diagnostics.requested import RequestedChecks
from ...diagnostics.rotation import Rotated
from ...fitted import Fitted
from ...language import translate
from ...provenance import SET_ASIDE
from ...row_results import scores_on
from ..document import Cell, Element, Facts, Grid, Paragraph, Section, figure
from ..explanation import Explanation, Room, attempt, shaded_rows
from ..notes import filling_notes, separation_notes
from ..plots.gallery import drawings
from ..plots.influence import influence_points
from ..wording.report import PHRASES
from ..wording.terms import reading
from .pictures import picture

_MOST_COMPONENTS, _MOST_INTERVALS, _MOST_ROWS, _MOST_NAMES = 10, 6, 300, 60


class Contents:
    """The sections of one analysis's report, in one language."""

    def __init__(self, fitted: Fitted, checks: RequestedChecks, color: Hashable | None, lang: str) -> None:
        self.words = translate(PHRASES, lang)
        self._fitted, self._lang = fitted, lang
        self._checks = checks
        self._explained = Explanation(
            fitted, checks, lang, Room(_MOST_ROWS, _MOST_COMPONENTS, _MOST_INTERVALS)
        )
        self._drawings = drawings(fitted, checks, color, lang)
        self._shown = frames.component_names(min(fitted.kept, _MOST_COMPONENTS))

    def sections(self) -> list[Section]:
        words = self.words
        sections = [
            Section(words["data"], self._data()),
            Section(words["components"], self._components()),
            Section(words["loadings"], self._loadings()),
            Section(words["scores"], attempt(self._scores, self._lang)),
            Section(words["supplementary"], self._supplementary()),
            self._rotation(),
            self._explained.adequacy(),
            self._explained.intervals(),
            self._outliers(),
        ]
        return [section for section in sections if section.elements]

    def _data(self) -> list[Element]:
        provenance, words = self._fitted.provenance, self.words
        rows = words["rows_used_of"].format(used=provenance.rows_used, read=provenance.rows_read)
        if provenance.total_weight != provenance.rows_used:
            rows += ", " + words["total_weight"].format(provenance.total_weight)
        blanks = self._listed([f"{name} {count:,}" for name, count in provenance.missing_counts.items()])
        set_aside = [
            f"{name} ({words[role]})" for name, role in provenance.roles.items() if role in SET_ASIDE
        ]
        facts = [
            *(
                (words["source"], printable(f"{name}: {reading(how, self._lang)}"))
                for name, how in provenance.readings
            ),
            (words["rows"], rows),
            (words["active"], self._listed(provenance.named("active"))),
            (words["supplementary"], self._listed(provenance.named("supplementary"))),
            (words["label"], self._listed(provenance.named("label"))),
            (words["weights"], self._listed(provenance.named("weights"))),
            (words["set_aside"], self._listed(set_aside)),
            (words["logged"], self._listed(provenance.logged)),
            (words["log1p"], self._listed(provenance.log1p)),
            (words["na_values"], self._listed(provenance.na_values)),
            (words["missing"], blanks and words[f"missing_{provenance.missing}"].format(blanks)),
            (
                words["method"],
                f"{words['standardized' if provenance.standardize else 'centred']}, ddof {provenance.ddof:g}"
                + ("" if provenance.transposition is None else f", {words['transposed']}"),
            ),
            (words["orient"], "" if provenance.orient is None else printable(provenance.orient)),
        ]
        notes = [Paragraph(printable(note), caution=True) for note in provenance.notes]
        return [
            Facts([(name, value) for name, value in facts if value]),
            *notes,
            *filling_notes(provenance, self._lang),
            *attempt(self._descriptives, self._lang),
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
            picture(self._drawings["scree"]()),
            Grid(header, rows, self._caption("", len(summary))),
        ]

    def _loadings(self) -> list[Element]:
        fitted, words = self._fitted, self.words
        elements: list[Element] = [Paragraph(words["about_loadings"])]
        if len(self._shown) < (kept := fitted.kept):
            elements.append(Paragraph(words["first_components"].format(shown=len(self._shown), total=kept)))
        table = self._loadings_table(frames.loadings(fitted)[self._shown])
        table.header.append(words["communality"])
        for (_, cells), communality in zip(table.rows, frames.communalities(fitted), strict=False):
            cells.append(Cell(f"{communality:.3f}"))
        elements += [table, *attempt(lambda: [picture(self._drawings["circle"]())], self._lang)]
        if self._checks.intervals is None and fitted.rows is not None:
            elements.append(Paragraph(words["no_intervals"]))
        return elements

    def _scores(self) -> list[Element]:
        plots = [self._drawings[name]() for name in ("scores", "biplot")]
        names, points = scores_on(self._fitted, (0, 1))
        return [
            Paragraph(self.words["about_scores"]),
            *(picture(ax, points, names) for ax in plots),
        ]

    def _supplementary(self) -> list[Element]:
        fitted, words = self._fitted, self.words
        elements: list[Element] = []
        if fitted.supplement.numbers:
            elements.append(self._loadings_table(frames.supplementary_loadings(fitted)[self._shown]))
        if fitted.supplement.categories:
            means, tests = (
                table[self._shown].iloc[:_MOST_ROWS]
                for table in (frames.category_scores(fitted), frames.category_v_tests(fitted))
            )
            rows = [
                (printable(f"{column}: {category}", 80), list(map(_category_cell, mean, test)))
                for (column, category), mean, test in zip(
                    means.index, means.to_numpy(), tests.to_numpy(), strict=True
                )
            ]
            caption = self._caption(words["categories"], len(fitted.supplement.categories))
            elements += [
                Grid([words["category"], *self._shown], rows, caption),
                Paragraph(words["about_categories"]),
            ]
        return elements and [Paragraph(words["about_supplementary"]), *elements]

    def _rotation(self) -> Section:
        section = self._explained.rotation()
        if isinstance(self._checks.rotation, Rotated):
            section.elements.append(picture(self._drawings["rotated_circle"]()))
        return section

    def _outliers(self) -> Section:
        fitted, section = self._fitted, self._explained.outliers()
        if any(isinstance(element, Grid) for element in section.elements):
            points = influence_points(fitted, outliers.control_limits(fitted, outliers.USUAL_CONFIDENCE))
            section.elements.insert(0, Paragraph(self.words["about_outliers"]))
            section.elements.insert(
                -1, picture(self._drawings["influence"](), points, outliers.influence(fitted).index)
            )
        return section

    def _loadings_table(self, table: Any) -> Grid:
        rows = shaded_rows(table.iloc[:_MOST_ROWS])
        caption = self._caption(self.words["loadings"], len(table))
        return Grid([self.words["column"], *table.columns], rows, caption)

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
    return Cell(f"{mean:z.3g} ({test})", strong=abs(v_test) > 2)

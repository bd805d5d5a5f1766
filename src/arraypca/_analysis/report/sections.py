"""What the report says, section by section."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

from ..account import SET_ASIDE
from ..blocks import Block, Cell, Facts, Paragraph, Section, Table, figure
from ..language import reading, translate
from ..messages import printable
from ..plots.gallery import drawings
from ..plots.influence import influence_points
from ..trust import outliers
from ..trust.explanation import CONFIDENCE, Explanation, Extras, Room, attempt, shaded_rows
from ..trust.notes import filling_notes, separation_notes
from ..trust.rotation import Rotation
from .phrases import PHRASES
from .pictures import picture

if TYPE_CHECKING:
    from ..result import Analysis

_MOST_COMPONENTS, _MOST_INTERVALS, _MOST_ROWS, _MOST_NAMES = 10, 6, 300, 60


class Contents:
    """The sections of one analysis's report, in one language."""

    def __init__(self, analysis: "Analysis", extras: Extras, color: Hashable | None, lang: str) -> None:
        self.words = translate(PHRASES, lang)
        self._analysis, self._lang = analysis, lang
        self._extras = extras
        self._explained = Explanation(
            analysis, extras, lang, Room(_MOST_ROWS, _MOST_COMPONENTS, _MOST_INTERVALS)
        )
        self._drawings = drawings(analysis, extras, color, lang)
        self._shown = list(analysis.loadings.columns[:_MOST_COMPONENTS])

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
        return [section for section in sections if section.blocks]

    def _data(self) -> list[Block]:
        account, words = self._analysis._account, self.words
        rows = words["rows_used_of"].format(used=account.rows_used, read=account.rows_read)
        if account.total_weight != account.rows_used:
            rows += ", " + words["total_weight"].format(account.total_weight)
        blanks = self._listed([f"{name} {count:,}" for name, count in account.missing_counts.items()])
        set_aside = [f"{name} ({words[role]})" for name, role in account.roles.items() if role in SET_ASIDE]
        facts = [
            *(
                (words["source"], printable(f"{name}: {reading(how, self._lang)}"))
                for name, how in account.readings
            ),
            (words["rows"], rows),
            (words["active"], self._listed(account.named("active"))),
            (words["supplementary"], self._listed(account.named("supplementary"))),
            (words["label"], self._listed(account.named("label"))),
            (words["weights"], self._listed(account.named("weights"))),
            (words["set_aside"], self._listed(set_aside)),
            (words["logged"], self._listed(account.logged)),
            (words["missing"], blanks and words[f"missing_{account.missing}"].format(blanks)),
            (
                words["method"],
                f"{words['standardized' if account.standardize else 'centred']}, ddof {account.ddof:g}",
            ),
            (words["orient"], "" if account.orient is None else printable(account.orient)),
        ]
        notes = [Paragraph(printable(note), caution=True) for note in account.notes]
        return [
            Facts([(name, value) for name, value in facts if value]),
            *notes,
            *filling_notes(account, self._lang),
        ]

    def _components(self) -> list[Block]:
        summary, words = self._analysis.summary, self.words
        kept = self._analysis.loadings.shape[1]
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
            *self._explained.how_many().blocks,
            *separation_notes(self._analysis._account, self._analysis._findings, self._lang),
            picture(self._drawings["scree"]()),
            Table(header, rows, self._caption("", len(summary))),
        ]

    def _loadings(self) -> list[Block]:
        analysis, words = self._analysis, self.words
        blocks: list[Block] = [Paragraph(words["about_loadings"])]
        if len(self._shown) < (kept := analysis.loadings.shape[1]):
            blocks.append(Paragraph(words["first_components"].format(shown=len(self._shown), total=kept)))
        table = self._loadings_table(analysis.loadings[self._shown])
        table.header.append(words["communality"])
        for (_, cells), communality in zip(table.rows, analysis.communalities, strict=False):
            cells.append(Cell(f"{communality:.3f}"))
        blocks += [table, *attempt(lambda: [picture(self._drawings["circle"]())], self._lang)]
        if self._extras.intervals is None and analysis._has_rows:
            blocks.append(Paragraph(words["no_intervals"]))
        return blocks

    def _scores(self) -> list[Block]:
        plots = [self._drawings[name]() for name in ("scores", "biplot")]
        points, names = self._analysis._scores_of([0, 1]), self._analysis._row_labels
        return [
            Paragraph(self.words["about_scores"]),
            *(picture(ax, points, names) for ax in plots),
        ]

    def _supplementary(self) -> list[Block]:
        analysis, words = self._analysis, self.words
        blocks: list[Block] = []
        if len(analysis.supplementary_loadings):
            blocks.append(self._loadings_table(analysis.supplementary_loadings[self._shown]))
        if len(analysis.category_scores):
            means, tests = (
                table[self._shown].iloc[:_MOST_ROWS]
                for table in (analysis.category_scores, analysis.category_v_tests)
            )
            rows = [
                (printable(f"{column}: {category}", 80), list(map(_category_cell, mean, test)))
                for (column, category), mean, test in zip(
                    means.index, means.to_numpy(), tests.to_numpy(), strict=True
                )
            ]
            caption = self._caption(words["categories"], len(analysis.category_scores))
            blocks += [
                Table([words["category"], *self._shown], rows, caption),
                Paragraph(words["about_categories"]),
            ]
        return blocks and [Paragraph(words["about_supplementary"]), *blocks]

    def _rotation(self) -> Section:
        section = self._explained.rotation()
        if isinstance(self._extras.rotation, Rotation):
            section.blocks.append(picture(self._drawings["rotated_circle"]()))
        return section

    def _outliers(self) -> Section:
        analysis, section = self._analysis, self._explained.outliers()
        if any(isinstance(block, Table) for block in section.blocks):
            points = influence_points(analysis, outliers.control_limits(analysis, CONFIDENCE))
            section.blocks.insert(0, Paragraph(self.words["about_outliers"]))
            section.blocks.insert(
                -1, picture(self._drawings["influence"](), points, analysis._influence.index)
            )
        return section

    def _loadings_table(self, table: Any) -> Table:
        rows = shaded_rows(table.iloc[:_MOST_ROWS])
        caption = self._caption(self.words["loadings"], len(table))
        return Table([self.words["column"], *table.columns], rows, caption)

    def _caption(self, title: str, rows: int) -> str:
        if rows <= _MOST_ROWS:
            return title
        return f"{title} ({self.words['first_rows'].format(shown=_MOST_ROWS, total=rows)})".strip()

    def _listed(self, names: Sequence[object]) -> str:
        more = [self.words["and_more"].format(len(names) - _MOST_NAMES)] * (len(names) > _MOST_NAMES)
        return ", ".join([printable(name, 80) for name in names[:_MOST_NAMES]] + more)


def _category_cell(mean: float, v_test: float) -> Cell:
    test = "–" if v_test != v_test else f"{v_test:z.1f}"
    return Cell(f"{mean:z.3g} ({test})", strong=abs(v_test) > 2)

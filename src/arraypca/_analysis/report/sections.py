"""What the report says, section by section."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

from ..blocks import Block, Cell, Facts, Paragraph, Section, Table, figure, loading_cell
from ..language import reading, translate
from ..messages import printable
from ..obstacles import NotApplicableError
from ..plots.gallery import drawings
from .phrases import PHRASES
from .pictures import picture

if TYPE_CHECKING:
    from ..result import Analysis

_MOST_COMPONENTS, _MOST_ROWS, _MOST_NAMES = 10, 300, 60
_SET_ASIDE = ("text", "date", "empty", "unused")


class Contents:
    """The sections of one analysis's report, in one language."""

    def __init__(self, analysis: "Analysis", color: Hashable | None, lang: str) -> None:
        self.words = translate(PHRASES, lang)
        self._analysis, self._lang = analysis, lang
        self._drawings = drawings(analysis, color, lang)
        self._shown = list(analysis.loadings.columns[:_MOST_COMPONENTS])

    def sections(self) -> list[Section]:
        words = self.words
        sections = [
            Section(words["data"], self._data()),
            Section(words["components"], self._components()),
            Section(words["loadings"], self._loadings()),
            Section(words["scores"], self._attempt(self._scores)),
            Section(words["supplementary"], self._supplementary()),
        ]
        return [section for section in sections if section.blocks]

    def _attempt(self, blocks: Callable[[], Sequence[Block]]) -> list[Block]:
        """The blocks, or in their place the reason why there are none."""
        try:
            return list(blocks())
        except NotApplicableError as obstacle:
            return [Paragraph(obstacle.in_language(self._lang))]

    def _data(self) -> list[Block]:
        account, words = self._analysis._account, self.words
        rows = words["rows_used_of"].format(used=account.rows_used, read=account.rows_read)
        if account.total_weight != account.rows_used:
            rows += ", " + words["total_weight"].format(account.total_weight)
        blanks = self._listed([f"{name} {count:,}" for name, count in account.missing_counts.items()])
        set_aside = [f"{name} ({words[role]})" for name, role in account.roles.items() if role in _SET_ASIDE]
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
        return [Facts([(name, value) for name, value in facts if value]), *notes]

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
        return [*blocks, table, *self._attempt(lambda: [picture(self._drawings["circle"]())])]

    def _scores(self) -> list[Block]:
        plots = [self._drawings[name]() for name in ("scores", "biplot")]
        scores = self._analysis.scores
        return [
            Paragraph(self.words["about_scores"]),
            *(picture(ax, scores.iloc[:, :2].to_numpy(), scores.index) for ax in plots),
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

    def _loadings_table(self, table: Any) -> Table:
        rows = [
            (printable(name, 80), [loading_cell(value) for value in values])
            for name, *values in table.iloc[:_MOST_ROWS].itertuples()
        ]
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
    return Cell(f"{figure(mean)} ({test})", strong=abs(v_test) > 2)

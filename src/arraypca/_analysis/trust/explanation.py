"""The checks of an analysis in words and tables, for the terminal and the report alike."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ..blocks import Block, Cell, Facts, Paragraph, Section, Table, figure, loading_cell
from ..language import translate
from ..messages import printable
from ..obstacles import NotApplicableError
from . import outliers
from .bootstrap import Bootstrap
from .phrases import PHRASES
from .rotation import Rotation
from .spectrum import RULES

if TYPE_CHECKING:
    from ..result import Analysis

T = TypeVar("T")

CONFIDENCE = 0.99
_LOWEST_KMO, _MOST_UNUSUAL = 5, 10


class Room(NamedTuple):
    """How large a table may be."""

    rows: int
    components: int
    intervals: int


class Extras:
    """What was asked for beyond the analysis, worked out once for all the outputs.

    The rotation and the intervals are None if they were not asked for, and the reason if they do not apply.
    """

    def __init__(
        self, analysis: "Analysis", rotate: str | None, resamples: int | None, diagnostics: bool = False
    ) -> None:
        self.method, self.diagnostics = rotate, diagnostics
        self.rotation = None if rotate is None else outcome(lambda: analysis.rotate(rotate))
        self.intervals = None if resamples is None else outcome(lambda: analysis.bootstrap(resamples))


def outcome(compute: Callable[[], T]) -> T | NotApplicableError:
    try:
        return compute()
    except NotApplicableError as obstacle:
        return obstacle


def attempt(blocks: Callable[[], Sequence[Block]], lang: str) -> list[Block]:
    """The blocks, or in their place the reason why there are none."""
    found = outcome(blocks)
    return [Paragraph(found.in_language(lang))] if isinstance(found, NotApplicableError) else list(found)


class Explanation:
    def __init__(self, analysis: "Analysis", extras: Extras, lang: str, room: Room) -> None:
        self._analysis, self._extras, self._lang, self._room = analysis, extras, lang, room
        self._words = translate(PHRASES, lang)

    def how_many(self) -> Section:
        return self._section("how_many", self._counts)

    def adequacy(self) -> Section:
        return self._section("adequacy", self._adequacy)

    def outliers(self) -> Section:
        return self._section("outliers", self._outliers)

    def rotation(self) -> Section:
        return self._extra(self._extras.method or "varimax", self._extras.rotation, self._rotation)

    def intervals(self) -> Section:
        return self._extra("intervals", self._extras.intervals, self._intervals)

    def _section(self, title: str, blocks: Callable[[], Sequence[Block]]) -> Section:
        return Section(self._words[title], attempt(blocks, self._lang))

    def _extra(
        self, title: str, result: T | NotApplicableError | None, blocks: Callable[[T], list[Block]]
    ) -> Section:
        if isinstance(result, NotApplicableError):
            return Section(self._words[title], [Paragraph(result.in_language(self._lang), caution=True)])
        return Section(self._words[title], [] if result is None else blocks(result))

    def _require_affordable(self) -> None:
        if not self._extras.diagnostics:
            self._analysis._require_cheap_spectrum()

    def _counts(self) -> list[Block]:
        analysis, words = self._analysis, self._words
        self._require_affordable()
        spectrum = analysis._spectrum

        def count(rule: str) -> str:
            found = outcome(lambda: spectrum.count(rule))
            if isinstance(found, NotApplicableError):
                return found.in_language(self._lang)
            return words["used"].format(found) if rule == analysis._account.rule else str(found)

        blocks: list[Block] = [Facts([(words[rule], count(rule)) for rule in (*RULES, "80%")])]
        if outcome(lambda: spectrum.is_noise) is True:
            blocks.append(Paragraph(words["only_noise"], caution=True))
        return blocks + self._filling_caution()

    def _filling_caution(self) -> list[Block]:
        done = self._analysis.imputation
        return [Paragraph(self._words["filled_flatter"], caution=True)] if done and done.filled else []

    def _adequacy(self) -> list[Block]:
        kmo, test, words = self._analysis.kmo, self._analysis.bartlett, self._words
        lowest = kmo.per_variable.dropna().nsmallest(_LOWEST_KMO)
        pvalue = "< 0.0001" if test.pvalue < 1e-4 else f"= {test.pvalue:.4f}"
        facts = [
            (words["kmo"], words["kmo_value"].format(kmo.overall)),
            (
                words["kmo_lowest"],
                ", ".join(f"{printable(name, 60)} {value:.2f}" for name, value in lowest.items()),
            ),
            (words["bartlett"], words["bartlett_value"].format(test.statistic, test.df, pvalue)),
        ]
        return [Facts(facts), *self._filling_caution()]

    def _outliers(self) -> list[Block]:
        analysis, words = self._analysis, self._words
        self._require_affordable()
        limits, table = outliers.control_limits(analysis, CONFIDENCE), analysis._influence
        multiples = outliers.excess(table, limits)
        facts = [
            (
                words[key],
                words["no_q"]
                if math.isnan(limit)
                else words["beyond"].format(limit=figure(limit), count=beyond.sum(), share=beyond.mean()),
            )
            for key, limit, beyond in zip(("t2_limit", "q_limit"), limits, multiples.T > 1, strict=True)
        ]
        titles = ["T²"] if math.isnan(limits.q) else ["T²", "Q"]
        rows = [
            (
                printable(table.index[row], 60),
                [
                    Cell("* " * bool(multiple > 1) + figure(value), strong=multiple > 1)
                    for value, multiple, _ in zip(table.iloc[row], multiples[row], titles, strict=False)
                ],
            )
            for row in outliers.most_unusual(multiples, _MOST_UNUSUAL)
        ]
        cautions = [Paragraph(words[key], caution=True) for key in outliers.doubts(analysis)]
        # A row inflates the eigenvalues that measure it, so its own T² has a ceiling.
        ceiling = analysis._model.divisor * (1 - 1 / analysis._model.weight)
        if limits.t2 >= max(ceiling, table["t2"].max()):
            cautions.append(Paragraph(words["t2_out_of_reach"], caution=True))
        return [Facts(facts), *cautions, Table([words["row"], *titles], rows, words["most_unusual"])]

    def _rotation(self, rotation: Rotation) -> list[Block]:
        words, room = self._words, self._room
        loadings = rotation.loadings
        names = list(loadings.columns[: room.components])
        summary = [
            (name, [Cell(figure(variance)), Cell(f"{ratio:.1%}"), Cell(f"{cumulative:.1%}")])
            for name, variance, ratio, cumulative in rotation.summary.loc[names].itertuples()
        ]
        blocks: list[Block] = [
            Table([words[key] for key in ("component", "variance", "ratio", "cumulative")], summary),
            Table(
                [words["column"], *names],
                shaded_rows(loadings[names].iloc[: room.rows]),
                self._caption(words["loadings"], loadings.shape, len(names)),
            ),
        ]
        if rotation.method == "promax":
            between = shaded_rows(rotation.correlations.loc[names, names])
            blocks.append(Table([words["component"], *names], between, words["correlations"]))
            blocks.insert(0, Paragraph(words["pattern"]))
        if loadings.shape[1] == loadings.shape[0]:
            blocks.insert(0, Paragraph(words["all_rotated"], caution=True))
        return blocks

    def _intervals(self, intervals: Bootstrap) -> list[Block]:
        words, room = self._words, self._room
        ratios = intervals.ratios.iloc[: room.intervals]
        titles = [name + " ?" * (not reliable) for name, reliable in ratios["reliable"].items()]
        shares = [Cell(f"{e:.1%} [{low:.1%}, {high:.1%}]") for _, e, low, high, _ in ratios.itertuples()]
        active = self._analysis._account.active
        values = intervals.loadings.iloc[:, :3].to_numpy().reshape(-1, len(active), 3)[: room.intervals]
        rows = [
            (
                printable(name, 60),
                [
                    Cell(
                        f"{e:z.2f} [{low:z5.2f}, {high:z5.2f}]",
                        shade=e,
                        strong=low * high > 0 and abs(e) >= 0.5,
                    )
                    for e, low, high in values[:, column]
                ],
            )
            for column, name in enumerate(active[: room.rows])
        ]
        caption = self._caption(
            f"{words['ratio']}, {words['loadings']}", (len(active), len(intervals.ratios)), len(ratios)
        )
        table = Table(["", *titles], [(f"({words['ratio']})", shares), *rows], caption)
        return [table] if ratios["reliable"].all() else [Paragraph(words["unreliable"], caution=True), table]

    def _caption(self, title: str, shape: tuple[int, int], components: int) -> str:
        cuts = [
            self._words[key].format(shown, total)
            for key, shown, total in (
                ("some_columns", self._room.rows, shape[0]),
                ("some_components", components, shape[1]),
            )
            if shown < total
        ]
        return f"{title} ({', '.join(cuts)})" if cuts else title


def shaded_rows(table: Any) -> list[tuple[str, list[Cell]]]:
    return [
        (printable(name, 60), [loading_cell(value) for value in values])
        for name, *values in table.itertuples()
    ]

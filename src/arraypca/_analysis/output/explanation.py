"""The checks of an analysis in words and tables, for the terminal and the report alike."""

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from .. import frames
from ..diagnostics import adequacy, outliers
from ..diagnostics.bootstrap import Bootstrap
from ..diagnostics.requested import SEED, RequestedChecks
from ..diagnostics.retention import SUGGESTING_RULES, observed_scree, require_cheap_spectrum
from ..diagnostics.rotation import Rotated
from ..fitted import Fitted
from ..frames import as_shown
from ..language import translate
from ..not_applicable import NotApplicableError, outcome
from ..statistics.interpretation import by_component
from ..tables.messages import printable
from .document import Cell, Element, Facts, Grid, Paragraph, Section, figure, loading_cell
from .wording.checks import PHRASES

T = TypeVar("T")

_LOWEST_KMO, _MOST_UNUSUAL, _LONGEST_NAME = 5, 10, 250


class Room(NamedTuple):
    """How large a table may be."""

    rows: int
    components: int
    intervals: int
    sorts: bool = False
    """Whether loadings are sorted by component."""
    cutoff: float | None = None
    """The size below which they are blank."""
    is_wordy: bool = False
    """Whether a column's label from its file stands beside its name."""


def attempt(elements: Callable[[], Sequence[Element]], lang: str) -> list[Element]:
    """The elements, or in their place the reason why there are none."""
    found = outcome(elements)
    return [Paragraph(found.in_language(lang))] if isinstance(found, NotApplicableError) else list(found)


class Explanation:
    def __init__(self, fitted: Fitted, checks: RequestedChecks, lang: str, room: Room) -> None:
        self._fitted, self._checks, self._lang, self._room = fitted, checks, lang, room
        self._words = translate(PHRASES, lang)

    def how_many(self) -> Section:
        return self._section("how_many", self._counts)

    def adequacy(self) -> Section:
        return self._section("adequacy", self._adequacy)

    def outliers(self) -> Section:
        return self._section("outliers", self._outliers)

    def rotation(self) -> Section:
        return self._requested(self._method, self._checks.rotation, self._rotation)

    def intervals(self) -> list[Section]:
        """Of the components, and then of their rotation."""
        found = self._checks.intervals
        results: Sequence[Any] = found if isinstance(found, list) else [found]
        return [
            self._requested(title, result, self._intervals)
            for title, result in zip(("intervals", "rotated_intervals"), results, strict=False)
        ]

    def reasons(self) -> list[Section]:
        """For what was asked for and does not apply."""
        asked = ((self._method, self._checks.rotation), ("intervals", self._checks.intervals))
        return [self._requested(title, result, lambda _: []) for title, result in asked]

    def name(self, column: Hashable) -> str:
        provenance = self._fitted.provenance
        return printable(
            provenance.worded(column) if self._room.is_wordy else provenance.shown(column), _LONGEST_NAME
        )

    @property
    def _method(self) -> str:
        return self._checks.choice.method if self._checks.choice else "varimax"

    def loadings(self, table: Any, title: str, like: Any = None) -> Grid:
        """A table with a row for each column. The loadings in `like` set its order, if not its own."""
        names = list(table.columns[: self._room.components])
        order = self.order(table if like is None else like)
        rows = shaded_rows(as_shown(self._fitted, table.iloc[order][names], self.name), self._room.cutoff)
        return Grid([self._words["column"], *names], rows, self._caption(title, table.shape, len(names)))

    def order(self, loadings: Any) -> Any:
        """Of the rows that there is room for: by the component on which each loads most, then by how much."""
        values = np.asarray(loadings)[: self._room.rows, : self._room.components]
        return by_component(values) if self._room.sorts else np.arange(len(values))

    def _section(self, title: str, elements: Callable[[], Sequence[Element]]) -> Section:
        return Section(self._words[title], attempt(elements, self._lang))

    def _requested(
        self, title: str, result: T | NotApplicableError | None, elements: Callable[[T], list[Element]]
    ) -> Section:
        if isinstance(result, NotApplicableError):
            return Section(self._words[title], [Paragraph(result.in_language(self._lang), caution=True)])
        return Section(self._words[title], [] if result is None else elements(result))

    def _require_affordable(self) -> None:
        if not self._checks.diagnostics:
            require_cheap_spectrum(self._fitted)

    def _counts(self) -> list[Element]:
        fitted, words = self._fitted, self._words
        self._require_affordable()
        spectrum = observed_scree(fitted)

        def count(rule: str) -> str:
            found = outcome(lambda: spectrum.count(rule))
            if isinstance(found, NotApplicableError):
                return found.in_language(self._lang)
            return words["used"].format(found) if rule == fitted.provenance.rule else str(found)

        elements: list[Element] = [
            Facts([(words[rule], count(rule)) for rule in SUGGESTING_RULES], are_sentences=True)
        ]
        if outcome(lambda: spectrum.is_noise) is True:
            elements.append(Paragraph(words["only_noise"], caution=True))
        return elements + self._filling_caution()

    def _filling_caution(self) -> list[Element]:
        done = self._fitted.provenance.imputation
        is_fed = done and done.filled and self._fitted.observed is None  # As earlier releases saved it.
        return [Paragraph(self._words["filled_flatter"], caution=True)] if is_fed else []

    def _adequacy(self) -> list[Element]:
        kmo, test, words = (
            adequacy.kmo(self._fitted),
            outcome(lambda: adequacy.bartlett(self._fitted)),
            self._words,
        )
        lowest = as_shown(self._fitted, kmo.per_variable).dropna().nsmallest(_LOWEST_KMO)
        if isinstance(test, NotApplicableError):
            verdict = test.in_language(self._lang)
        else:
            pvalue = "< 0.0001" if test.pvalue < 1e-4 else f"= {test.pvalue:.4f}"
            verdict = words["bartlett_value"].format(test.statistic, test.df, pvalue)
        facts = [
            (words["kmo"], words["kmo_value"].format(kmo.overall)),
            (
                words["kmo_lowest"],
                ", ".join(f"{printable(name, 60)} {value:.2f}" for name, value in lowest.items()),
            ),
            (words["bartlett"], verdict),
        ]
        return [Facts(facts), *self._filling_caution()]

    def _outliers(self) -> list[Element]:
        fitted, words = self._fitted, self._words
        self._require_affordable()
        limits, table = outliers.control_limits(fitted, outliers.USUAL_CONFIDENCE), outliers.influence(fitted)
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
        cautions = [Paragraph(words[key], caution=True) for key in outliers.doubts(fitted)]
        # A row inflates the eigenvalues that measure it, so its own T² has a ceiling.
        ceiling = fitted.model.divisor / fitted.row_weight * (1 - 1 / fitted.sample_size)
        if limits.t2 >= max(ceiling, table["t2"].max()):
            cautions.append(Paragraph(words["t2_out_of_reach"], caution=True))
        return [
            Facts(facts, are_sentences=True),
            *cautions,
            Grid([words["row"], *titles], rows, words["most_unusual"]),
        ]

    def _rotation(self, rotation: Rotated) -> list[Element]:
        words, room = self._words, self._room
        loadings = frames.loadings(rotation.solution)
        names = list(loadings.columns[: room.components])
        summary = [
            (name, [Cell(figure(variance)), Cell(f"{ratio:.1%}"), Cell(f"{cumulative:.1%}")])
            for name, variance, ratio, cumulative in frames.summary(rotation.solution).loc[names].itertuples()
        ]
        elements: list[Element] = [
            Grid([words[key] for key in ("component", "variance", "ratio", "cumulative")], summary),
            self.loadings(loadings, words["pattern_matrix" if rotation.is_oblique else "loadings"]),
        ]
        if rotation.is_oblique:
            between = shaded_rows(frames.component_correlations(rotation.solution).loc[names, names])
            elements += [
                self.loadings(frames.structure(rotation.solution), words["structure"], like=loadings),
                Grid([words["component"], *names], between, words["correlations"]),
            ]
            elements.insert(0, Paragraph(words["pattern"]))
        if loadings.shape[1] == loadings.shape[0]:
            elements.insert(0, Paragraph(words["all_rotated"], caution=True))
        return elements

    def _intervals(self, intervals: Bootstrap) -> list[Element]:
        words, room = self._words, self._room
        ratios = intervals.ratios.iloc[: room.intervals]
        titles = [name + " ?" * (not reliable) for name, reliable in ratios["reliable"].items()]
        shares = [Cell(f"{e:.1%} [{low:.1%}, {high:.1%}]") for _, e, low, high, _ in ratios.itertuples()]
        active = [*map(self.name, self._fitted.provenance.active)]
        values = intervals.loadings.iloc[:, :3].to_numpy().reshape(-1, len(active), 3)[: room.intervals]
        estimates = intervals.loadings["estimate"].to_numpy().reshape(-1, len(active)).T
        rows = [
            (
                active[column],
                [
                    Cell(
                        f"{e:z.2f} [{low:z5.2f}, {high:z5.2f}]",
                        shade=e,
                        strong=low * high > 0 and abs(e) >= 0.5,
                    )
                    for e, low, high in values[:, column]
                ],
            )
            for column in self.order(estimates)
        ]
        caption = self._caption(
            f"{words['ratio']}, {words['loadings']}", (len(active), len(intervals.ratios)), len(ratios)
        )
        table = Grid(["", *titles], [(f"({words['ratio']})", shares), *rows], caption)
        cautions = [] if ratios["reliable"].all() else [Paragraph(words["unreliable"], caution=True)]
        return [Paragraph(words["resamples"].format(self._checks.resamples, SEED)), *cautions, table]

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


def shaded_rows(table: Any, cutoff: float | None = None) -> list[tuple[str, list[Cell]]]:
    return [
        (printable(name), [loading_cell(value, 3, cutoff) for value in values])
        for name, *values in table.itertuples()
    ]

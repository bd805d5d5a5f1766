"""What was done, for a reader who has nothing else. The report and the workbook both start with it."""

import re
from collections.abc import Iterator, Sequence

from ..._version import __version__
from ..diagnostics.requested import SEED, RequestedChecks
from ..fitted import Fitted
from ..language import joined, translate
from ..naming import Naming
from ..provenance import SET_ASIDE, file_name
from ..tables.messages import printable
from ..tables.table import ROW_NAMES
from .document import Element, Facts, Paragraph
from .notes import filling_notes, findings
from .wording import methods, terms
from .wording.report import PHRASES

_MOST_NAMES, _MOST_FILES, _NAMES_IN_A_SENTENCE = 60, 10, 8
_SUFFIXES = re.compile(r"\.[A-Za-z]+(\.gz)?$")
_NAMELESS = ("the table", "the array", "the moments", "standard input")


def title_of(fitted: Fitted, lang: str, given: str | None) -> str:
    provenance = fitted.provenance
    is_named = len(provenance.readings) < 2 and provenance.source not in _NAMELESS and given is None
    name = _SUFFIXES.sub("", file_name(provenance.source)) if is_named else ""
    return printable(given or f"{translate(PHRASES, lang)[provenance.method]}: {name}".removesuffix(": "))


def data(fitted: Fitted, lang: str) -> list[Element]:
    """What was read and analysed, what was done to it unasked, and the warnings."""
    provenance, words = fitted.provenance, translate(PHRASES, lang)

    def listed(names: Sequence[object]) -> str:
        return _listed(names, _MOST_NAMES, lang)

    rows = ", ".join(terms.counted_rows(provenance, lang))
    if provenance.total_weight != provenance.rows_used:
        rows += ", " + words["total_weight"].format(provenance.total_weight)
    blanks = listed([f"{name} {count:,}" for name, count in provenance.missing_counts.items()])
    matrix = [] if provenance.levels else [words["standardized" if provenance.standardize else "centred"]]
    files, unlisted = provenance.readings[:_MOST_FILES], len(provenance.readings[_MOST_FILES:])
    facts = [
        *(
            (words["source"], printable(f"{file_name(name)}: {terms.reading(how, lang)}"))
            for name, how in files
        ),
        ("", words["and_more"].format(unlisted) * bool(unlisted)),
        (words["rows"], rows),
        (words["active"], listed([*map(provenance.shown, provenance.active)])),
        (words["supplementary"], listed([*map(provenance.shown, provenance.named("supplementary"))])),
        *scales(fitted, lang).items,
        (words["label"], listed([name for name in provenance.named("label") if name != ROW_NAMES])),
        (words["weights"], ", ".join(terms.weights(fitted, lang))),
        (
            words["set_aside"],
            listed([f"{n} ({words[role]})" for n, role in provenance.roles.items() if role in SET_ASIDE]),
        ),
        (words["logged"], listed(provenance.logged)),
        (words["log1p"], listed(provenance.log1p)),
        (words["na_values"], listed(provenance.codes)),
        (words["below_limit"], words.get(f"below_{provenance.below_limit}", "")),
        (words["missing"], blanks and words[f"missing_{provenance.missing}"].format(blanks)),
        (words["method"], ", ".join([*matrix, *terms.method(fitted, lang)])),
        (words["orient"], "" if provenance.orient is None else printable(provenance.orient)),
        (words["software"], f"arraypca {__version__}"),
    ]
    return [
        Facts([(name, value) for name, value in facts if value]),
        *findings(fitted, lang),
        *filling_notes(fitted, lang),
    ]


def scales(fitted: Fitted, lang: str) -> Facts:
    """Without the ends of a rating scale, a reader cannot tell what a loading's sign means."""
    provenance, words, users = fitted.provenance, translate(PHRASES, lang), dict[str, list[object]]()
    for name, ends in provenance.scales.items():
        users.setdefault(
            next((known for known in users if known.casefold() == ends.casefold()), ends), []
        ).append(provenance.shown(name))
    return Facts(
        [
            (
                words["scale"],
                printable(ends)
                + f" ({_listed(names, _NAMES_IN_A_SENTENCE, lang)})"
                * (len(names) != len(provenance.numeric) or len(users) > 1),
            )
            for ends, names in [*users.items()][:_MOST_NAMES]
        ]
    )


def methods_paragraph(fitted: Fitted, checks: RequestedChecks, lang: str) -> Paragraph:
    return Paragraph(printable(joined(_sentences(fitted, checks, lang), lang)), is_quotable=True)


def _sentences(fitted: Fitted, checks: RequestedChecks, lang: str) -> Iterator[str]:
    provenance, words = fitted.provenance, translate(methods.PHRASES, lang)

    def some(names: Sequence[object]) -> str:
        return _listed(names, _NAMES_IN_A_SENTENCE, lang)

    def flipped(naming: Naming, names: list[str]) -> list[str]:
        return [words["flip"].format(some([names[number - 1] for number in naming.flip]))] * bool(naming.flip)

    yield words[provenance.method].format(
        matrix=words["correlation" if provenance.standardize else "covariance"],
        numbers=len(provenance.numeric),
        factors=len(provenance.levels),
        levels=sum(provenance.level_counts),
        rows=words["rows"].format(provenance.rows_used) if provenance.sample.is_sized else words["no_rows"],
    )
    if provenance.missing_counts:
        yield words[provenance.missing].format(
            rows=provenance.rows_incomplete, cells=provenance.cells_missing
        )
    for key, names in (("log10", provenance.logged), ("log1p", provenance.log1p)):
        yield from [words[key].format(words["every"] if names == provenance.active else some(names))] * bool(
            names
        )
    applies = {
        "shares": provenance.missing == "mean"
        and not provenance.missing_counts.keys().isdisjoint(provenance.levels),
        "smoothed": provenance.smoothed,
        "from_matrix": provenance.from_matrix,
        "ranks": provenance.ranks,
        f"below_{provenance.below_limit}": provenance.below_limit,
    }
    yield from (words[key] for key in applies if applies[key])
    if kind := provenance.sample.weight_kind:
        yield words[kind].format(
            total=provenance.total_weight, size=fitted.sample_size if kind == "sampling" else 0
        )
    if others := provenance.named("supplementary"):
        yield words["supplementary"].format(some([*map(provenance.shown, others)]))
    yield words["divisor"].format(terms.divisor(provenance))
    yield words["kept" if fitted.kept > 1 else "kept_one"].format(
        kept=fitted.kept, rule=words.get(provenance.rule or "", ""), share=fitted.cumulative[fitted.kept - 1]
    )
    if checks.rotated is not None:
        choice = checks.rotated.choice
        yield words["rotation"].format(
            method=words[choice.method], normalized=words["with" if choice.normalize else "without"]
        )
    if provenance.orient is not None:
        yield words["orient"].format(provenance.shown(provenance.orient))
    yield from flipped(provenance.naming, fitted.names)
    if checks.rotated is not None:
        yield from flipped(checks.rotated.choice.naming, checks.rotated.solution.names)
    if isinstance(checks.intervals, list):
        yield words["bootstrap"].format(resamples=checks.resamples, seed=SEED)
    yield words["version"].format(__version__)


def _listed(names: Sequence[object], most: int, lang: str) -> str:
    more = [translate(PHRASES, lang)["and_more"].format(len(names) - most)] * (len(names) > most)
    return ", ".join([*(printable(name, 80) for name in names[:most]), *more])

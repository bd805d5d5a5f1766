"""What a workbook's first sheet says."""

from collections.abc import Sequence

from ..diagnostics.requested import RequestedChecks
from ..fitted import Fitted
from ..language import translate
from ..tables.messages import printable
from . import account
from .document import Facts, Section
from .explanation import Explanation, Room
from .notes import separation_notes
from .public import for_readers
from .wording import report, workbook

_MOST_VARIABLES = 300


def about(fitted: Fitted, checks: RequestedChecks, lang: str) -> list[Section]:
    """Before the contents."""
    words, provenance = translate(report.PHRASES, lang), fitted.provenance
    explained = Explanation(fitted, checks, lang, Room(0, 0, 0))
    how_many, labels = explained.how_many(), provenance.descriptions | provenance.column_labels
    named = [name for name in (*provenance.active, *provenance.named("supplementary")) if name in labels]
    wording = Facts([(printable(name), printable(labels[name])) for name in named[:_MOST_VARIABLES]])
    sections = [
        Section(words["methods"], [account.methods_paragraph(fitted, checks, lang)]),
        Section(words["data"], account.data(fitted, lang)),
        Section(how_many.title, [*how_many.elements, *separation_notes(fitted, lang)]),
        explained.adequacy(),
        *explained.reasons(),
        Section(translate(workbook.PHRASES, lang)["variables"], [wording] * bool(named)),
    ]
    return [
        Section(each.title, [for_readers(part, provenance) for part in each.elements])
        for each in sections
        if each.elements
    ]


def contents(names: Sequence[str], checks: RequestedChecks, lang: str) -> list[tuple[str, str]]:
    """Each sheet's name, and what it holds."""
    words, rotated = translate(workbook.SHEETS, lang), translate(workbook.PHRASES, lang)["rotated"]
    is_oblique = checks.rotated is not None and checks.rotated.is_oblique
    turned = (
        words | {"correlations": words["between"]} | ({"loadings": words["pattern"]} if is_oblique else {})
    )
    return [
        (name, words.get(name) or rotated.format(turned[name.removeprefix("rotated_")])) for name in names
    ]

"""The cautions that come with every analysis, since they cost nothing to find."""

from ..diagnostics.retention import observed_scree
from ..findings import act_lines
from ..fitted import Fitted
from ..language import joined, translate
from ..not_applicable import NotApplicableError, outcome
from ..statistics.retention import inseparable_runs
from ..tables.messages import printable
from .document import Paragraph
from .wording.checks import PHRASES

_MOST_RUNS = 6


def findings(fitted: Fitted, lang: str) -> list[Paragraph]:
    """What was done to the table unasked, and then the warnings about it."""
    provenance = fitted.provenance
    acts = [Paragraph(printable(line)) for line in act_lines(provenance.acts, lang)]
    return [*acts, *(Paragraph(printable(note), caution=True) for note in provenance.notes)]


def notes(fitted: Fitted, lang: str) -> list[Paragraph]:
    return [*filling_notes(fitted, lang), *separation_notes(fitted, lang)]


def all_notes(fitted: Fitted) -> list[str]:
    """In English: the acts, the warnings that were given, and the cautions."""
    return [*act_lines(fitted.provenance.acts, "en"), *fitted.provenance.notes, *cautions(fitted)]


def cautions(fitted: Fitted) -> list[str]:
    found = [note.text for note in notes(fitted, "en")]
    # A loaded wide analysis has lost the eigenvalues that this needs.
    if fitted.provenance.rule == "parallel" and outcome(lambda: observed_scree(fitted).is_noise) is True:
        found.append(translate(PHRASES, "en")["only_noise"])
    return found


def separation_notes(fitted: Fitted, lang: str) -> list[Paragraph]:
    words = translate(PHRASES, lang)
    runs = outcome(lambda: inseparable_runs(fitted.eigenvalues, fitted.kept, fitted.sample_size))
    if isinstance(runs, NotApplicableError) or not runs:
        return []
    called = [*map(printable, fitted.provenance.naming.of_first(fitted.kept + 1))]
    names = [
        words["pair" if last == first + 1 else "run"].format(called[first - 1], called[last - 1])
        for first, last in runs
    ]
    listed = "; ".join(names if len(names) <= _MOST_RUNS else [*names[:_MOST_RUNS], "…"])
    return [Paragraph(words["inseparable"].format(listed), caution=True)]


def filling_notes(fitted: Fitted, lang: str) -> list[Paragraph]:
    words, done = translate(PHRASES, lang), fitted.provenance.imputation
    if fitted.provenance.missing == "pairwise" and fitted.provenance.missing_counts:
        size = outcome(lambda: fitted.sample_size)
        tests = [] if isinstance(size, NotApplicableError) else [words["pairwise_tests"].format(size)]
        return [Paragraph(joined([words["pairwise_note"], *tests, words["pairwise_scores"]], lang))]
    if done is None or not done.filled:
        return []
    keys = (
        "filled",
        "converged" if done.converged else "not_converged",
        "filled_count_as_seen" if fitted.observed is None else "filled_strengthen",
    )
    text = joined((words[key].format(**done._asdict()) for key in keys), lang)
    return [Paragraph(text, caution=not done.converged)]

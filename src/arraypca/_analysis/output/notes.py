"""The cautions that come with every analysis, since they cost nothing to find."""

from ..diagnostics.retention import scree_of
from ..fitted import Fitted
from ..language import translate
from ..not_applicable import outcome
from ..statistics.retention import inseparable_runs
from .document import Paragraph
from .wording.checks import PHRASES

_MOST_RUNS = 6


def notes(fitted: Fitted, lang: str) -> list[Paragraph]:
    return [*filling_notes(fitted, lang), *separation_notes(fitted, lang)]


def all_notes(fitted: Fitted) -> list[str]:
    """In English: the warnings that were given, then the cautions."""
    found = [*fitted.provenance.notes, *(note.text for note in notes(fitted, "en"))]
    # A loaded wide analysis has lost the eigenvalues that this needs.
    if fitted.provenance.rule == "parallel" and outcome(lambda: scree_of(fitted).is_noise) is True:
        found.append(translate(PHRASES, "en")["only_noise"])
    return found


def separation_notes(fitted: Fitted, lang: str) -> list[Paragraph]:
    words = translate(PHRASES, lang)
    runs = inseparable_runs(fitted.eigenvalues, fitted.kept, fitted.model.sample_size)
    if not runs:
        return []
    names = [words["pair" if last == first + 1 else "run"].format(first, last) for first, last in runs]
    listed = "; ".join(names if len(names) <= _MOST_RUNS else [*names[:_MOST_RUNS], "…"])
    return [Paragraph(words["inseparable"].format(listed), caution=True)]


def filling_notes(fitted: Fitted, lang: str) -> list[Paragraph]:
    words, done = translate(PHRASES, lang), fitted.provenance.imputation
    if fitted.provenance.missing == "pairwise" and fitted.provenance.missing_counts:
        return [Paragraph(words["pairwise_note"].format(fitted.model.sample_size))]
    if done is None or not done.filled:
        return []
    keys = ("filled", "converged" if done.converged else "not_converged", "filled_count_as_seen")
    text = ("" if lang == "ja" else " ").join(words[key].format(**done._asdict()) for key in keys)
    return [Paragraph(text, caution=not done.converged)]

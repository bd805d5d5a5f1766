"""The cautions that come with every analysis, since they cost nothing to find."""

from ..account import Account
from ..blocks import Paragraph
from ..findings import Findings
from ..language import translate
from .phrases import PHRASES
from .spectrum import inseparable_runs

_MOST_RUNS = 6


def notes(account: Account, findings: Findings, lang: str) -> list[Paragraph]:
    return [*filling_notes(account, lang), *separation_notes(account, findings, lang)]


def separation_notes(account: Account, findings: Findings, lang: str) -> list[Paragraph]:
    words = translate(PHRASES, lang)
    runs = inseparable_runs(findings.eigenvalues, findings.kept, account.total_weight)
    # Weights that are shares do not say how many rows there were.
    if not runs or account.total_weight < min(3, account.rows_used):
        return []
    names = [words["pair" if last == first + 1 else "run"].format(first, last) for first, last in runs]
    listed = "; ".join(names[:_MOST_RUNS] + ["…"] * (len(names) > _MOST_RUNS))
    return [Paragraph(words["inseparable"].format(listed), caution=True)]


def filling_notes(account: Account, lang: str) -> list[Paragraph]:
    words, done = translate(PHRASES, lang), account.imputation
    if done is None or not done.filled:
        return []
    keys = ("filled", "converged" if done.converged else "not_converged", "filled_count_as_seen")
    text = ("" if lang == "ja" else " ").join(words[key].format(**done._asdict()) for key in keys)
    return [Paragraph(text, caution=not done.converged)]

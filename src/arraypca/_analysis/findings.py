"""What a rule has found in a table, and the one policy that acts on it, asks about it or notes it."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from .language import Phrasebook, translate

T = TypeVar("T")

#: The kinds of finding that leave no choice, each with the line that says what was done.
ACTS: Phrasebook = {
    "summaries": (
        "Left out, as totals or other statistics of the rows: {}.",
        "合計などの集計行として除外しました: {}。",
    ),
    "remarks": ("Left out, as remarks without values: {}.", "値のない注記の行として除外しました: {}。"),
    "key": ("Set aside, as counters or keys: {}.", "通し番号または識別子として除外しました: {}。"),
    "date": ("Set aside, as dates: {}.", "日付として除外しました: {}。"),
    "design": (
        "Made supplementary, as the codes of a design: {}.",
        "実験計画のコードとして補助変数にしました: {}。",
    ),
    "nominal": ("Made supplementary, as declared nominal: {}.", "名義尺度のため補助変数にしました: {}。"),
    "groups": (
        "Made supplementary, as groups in the header: {}.",
        "見出しにあるグループを補助変数にしました: {}。",
    ),
    "label": ("The rows are named by {}.", "{} を行の名前にしました。"),
    "typed": (
        "Read as numbers, without their units and marks: {}.",
        "単位や記号を除いて数値として読みました: {}。",
    ),
    "negatives": (
        "Brackets, triangles or a final minus are read as negative numbers in {}.",
        "括弧、▲、末尾のマイナスを負の数として読みました: {}。",
    ),
    "errors": (
        "Errors of a spreadsheet are read as missing in {}.",
        "表計算ソフトのエラー値を欠損値として読みました: {}。",
    ),
    "thousands": ("Commas are read as separating thousands in {}.", "カンマを桁区切りとして読みました: {}。"),
    "subheads": (
        "Left out, as units or further lines of the header: {}.",
        "単位などの見出しの行として除外しました: {}。",
    ),
    "repeats": ("Names that repeat are numbered: {}.", "重複する変数名に番号を付けました: {}。"),
    "sheet": ("The only sheet with a table is read: {}.", "表のある唯一のシートを読みました: {}。"),
    "brackets": (
        "The brackets on the diagonal of {} are read as reliabilities, and replaced by 1.",
        "{} の対角にある括弧内の値を信頼性係数とみなし、1 に置き換えました。",
    ),
}
# The kinds of question to which "no" is an answer.
_SUSPICIONS = ("code", "suspicion")


@dataclass(frozen=True)
class Finding:
    """A rule says what it found and how sure it is. What follows is for `Policy` to decide."""

    kind: str
    text: str
    """For a kind in `ACTS` that is certain, the columns or rows concerned. Otherwise whole sentences."""
    is_certain: bool = True
    """Only a rule that errs on fewer than 1 in 10,000 ordinary columns may claim it."""
    columns: tuple[Hashable, ...] = ()
    rows: tuple[int, ...] = ()
    """Offsets from the table's first row."""
    labels: tuple[str, ...] = ()
    """Those of `rows` that no other row has, by which they are known in another table."""
    answer: Mapping[str, Any] = field(default_factory=dict)
    """The options of `analyze` that most likely settle it."""
    names_rows: bool = False
    """Whether its column has another value for each row."""
    is_transposed: bool = False
    """Whether it concerns the table after transposing."""

    @property
    def is_act(self) -> bool:
        return self.is_certain and self.kind in ACTS


def doubt(text: str) -> Finding:
    return Finding("doubt", text, is_certain=False)


def question(text: str, **answer: Any) -> Finding:
    return Finding("question", text, answer=answer)


def suspicion(text: str, **answer: Any) -> Finding:
    """A question that `as_is` answers too."""
    return Finding("suspicion", text, answer=answer)


def act_lines(acts: Iterable[tuple[str, str]], lang: str) -> list[str]:
    words = translate(ACTS, lang)
    return [words.get(kind, "{}").format(subject) for kind, subject in acts]


class UnsettledError(ValueError):
    """Findings that must be settled before the work goes on. Those that reach the user are questions."""

    def __init__(self, findings: Sequence[Finding], given: Mapping[str, Any] | None = None) -> None:
        super().__init__(findings, given)
        self.findings, self._given = findings, given

    @property
    def is_answered(self) -> bool:
        """Whether the policy knows how to go on."""
        return all(finding.is_act or finding.answer for finding in self.findings)

    @property
    def answers(self) -> dict[str, Any]:
        """What to add to the options that were given."""
        return answered({}, self.findings)

    @property
    def questions(self) -> str:
        texts = list(dict.fromkeys(finding.text for finding in self.findings))
        if len(texts) > 1:
            numbered = (f"{number}. {text}" for number, text in enumerate(texts, 1))
            texts = [f"The table raises {len(texts)} questions.", *numbered]
        if any(finding.kind in _SUSPICIONS for finding in self.findings):
            texts.append("If the table is right as it stands, pass as_is=True (--as-is).")
        return "\n".join(texts)

    @property
    def lead_in(self) -> str:
        """To the answers, which are enough only if every question has one."""
        if self.is_answered:
            return "To go on with the likeliest answers"
        return "Once the last is settled, to give the others their likeliest answers"

    def __str__(self) -> str:
        if self._given is None or not self.answers:
            return self.questions
        options = answered(self._given, self.findings)
        arguments = ", ".join(f"{name}={options[name]!r}" for name in self.answers)
        return f"{self.questions}\n{self.lead_in}, pass:\n  {arguments}"


def answered(options: Mapping[str, Any], findings: Iterable[Finding]) -> dict[str, Any]:
    """The options with the findings' answers. One that is a list adds to what is there."""
    merged = dict(options)
    for name, value in (item for finding in findings for item in finding.answer.items()):
        merged[name] = _extended(merged.get(name), value) if isinstance(value, list) else value
    return merged


def _extended(earlier: Any, more: list[Any]) -> list[Any]:
    if isinstance(earlier, str | Mapping) or not isinstance(earlier, Iterable):
        earlier = [] if earlier is None else [earlier]
    # The command line's lists have a type of their own.
    joined = type(earlier)(earlier) if isinstance(earlier, list) else list(earlier)
    joined += [item for item in more if item not in joined]
    return joined


class Policy:
    """Acts on what is certain and has one remedy, asks about the rest of what is certain, and notes the others.

    The work starts again after each decision. A question is given its likeliest answer meanwhile, so that those
    which follow from it come to light, and so that the answers are known to work when they are offered.
    """

    def __init__(self, options: Mapping[str, Any]) -> None:
        self._given = options
        self._decided: list[Finding] = []
        self._found: list[Finding] = []

    @property
    def options(self) -> dict[str, Any]:
        """As given, with the answers so far."""
        return answered(self._given, self._decided)

    def run(self, attempt: Callable[[dict[str, Any]], T]) -> T:
        """`attempt` takes the options, reports to `review`, and calls `conclude` before any costly work."""
        while True:
            self._found = []
            try:
                return attempt(self.options)
            except UnsettledError as error:
                fresh = [finding for finding in error.findings if finding not in self._decided]
                self._decided += fresh
                if not (fresh and error.is_answered):
                    # A question that comes back was not settled by its answer.
                    asked = [
                        replace(finding, answer={}) if not fresh and finding in error.findings else finding
                        for finding in self._questions or error.findings
                    ]
                    asked.sort(key=lambda finding: not finding.answer)
                    raise UnsettledError(asked, self._given) from None
            except ValueError as error:
                if not self._questions:
                    raise
                raise UnsettledError([*self._questions, question(str(error))], self._given) from None

    def review(self, findings: Iterable[Finding]) -> None:
        """Raises `UnsettledError` if any changes what is analysed."""
        unsettled = []
        for finding in findings:
            changes = finding.columns or finding.rows or finding.answer or not finding.is_act
            if finding.is_certain and changes:
                unsettled.append(finding)
            elif finding not in self._found:
                self._found.append(finding)
        if unsettled:
            raise UnsettledError(unsettled)

    def conclude(self) -> None:
        if self._questions:
            raise UnsettledError([])

    def acts_on(self, *kinds: str, transposed: bool) -> list[Finding]:
        return [
            finding
            for finding in self._decided
            if finding.kind in kinds and finding.is_transposed == transposed
        ]

    @property
    def acts(self) -> list[tuple[str, str]]:
        """Each kind once, with all that it concerns."""
        subjects: dict[str, list[str]] = {}
        for finding in (*self._decided, *self._found):
            if finding.is_act:
                subjects.setdefault(finding.kind, []).append(finding.text)
        return [(kind, _some(texts)) for kind, texts in subjects.items()]

    @property
    def notes(self) -> list[str]:
        return [finding.text for finding in self._found if not finding.is_certain]

    @property
    def _questions(self) -> list[Finding]:
        return [finding for finding in self._decided if not finding.is_act]


def _some(texts: list[str], most: int = 12) -> str:
    return ", ".join([*texts[:most], "…"] if texts[most:] else texts)

"""Why a method does not apply to a table, in words that the report can print in its place."""

from .language import Phrasebook, translate

_REASONS: Phrasebook = {
    "one_component": (
        "A plane needs two components, and one is kept. Keep more with n_components= (-k).",
        "平面図には 2 個の主成分が必要ですが、採用したのは 1 個です。n_components=（-k）で増やせます。",
    ),
    "no_rows": (
        "A saved analysis holds no rows. Use transform() to score a table, or analyze the data again.",
        "保存した分析には行のデータがありません。transform() を使うか、もう一度分析してください。",
    ),
}


class NotApplicableError(ValueError):
    """A method cannot say anything about this table. The rest of the analysis still stands."""

    def __init__(self, reason: str, **fields: object) -> None:
        super().__init__(reason)
        self.reason, self.fields = reason, fields

    def in_language(self, lang: str) -> str:
        return translate(_REASONS, lang)[self.reason].format(**self.fields)

    def __str__(self) -> str:
        return self.in_language("en")

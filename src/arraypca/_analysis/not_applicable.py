"""Why a method does not apply to a table, in words that the report can print in its place."""

from collections.abc import Callable
from typing import TypeVar

from .language import Phrasebook, translate

T = TypeVar("T")

_REASONS: Phrasebook = {
    "one_component": (
        "A plane needs two components, and one is kept. Keep more with n_components= (-k).",
        "平面図には 2 個の主成分が必要ですが、採用したのは 1 個です。n_components=（-k）で増やせます。",
    ),
    "no_rows": (
        "A saved analysis holds no rows. Use transform() to score a table, or analyze the data again.",
        "保存した分析には行のデータがありません。transform() を使うか、もう一度分析してください。",
    ),
    "only_matrix": (
        "This needs the rows, and the analysis was made from their matrix alone.",
        "行のデータが必要ですが、この分析は相関行列または分散共分散行列だけから行いました。",
    ),
    "weight_kind": (
        "This needs the size of the sample, and the weights could be counts or sampling weights. Say which, with "
        'weight_kind="counts" or "sampling" (--weight-kind).',
        "標本の大きさが必要ですが、重みが度数か抽出ウェイトか分かりません。"
        'weight_kind="counts" または "sampling"（--weight-kind）で指定してください。',
    ),
    "unknown_size": (
        "This needs the size of the sample, which was not given with the matrix. Give it as n_observations= "
        "(--n-observations).",
        "標本の大きさが必要ですが、行列とともに指定されていません。n_observations=（--n-observations）で指定してください。",
    ),
    "parallel_of_categories": (
        "Parallel analysis compares with independent Gaussian columns, which categories are not. Go by the scree "
        'plot, or by n_components="kaiser" (-k).',
        "平行分析は独立な正規分布の変数と比べる方法のため、カテゴリには適用できません。"
        'スクリープロットか n_components="kaiser"（-k）で判断してください。',
    ),
    "correlations_of_categories": (
        "This does not apply, since it needs measurements, and categories are among the active variables.",
        "量的変数のための方法で、分析する変数にカテゴリが含まれるため適用できません。",
    ),
    "rotation_of_categories": (
        "Rotation simplifies loadings, and a variable of categories has none.",
        "回転は負荷量を単純にする方法ですが、カテゴリの変数には負荷量がありません。",
    ),
    "bootstrap_of_categories": (
        "A resample can lose a rare category, and so cannot be compared with an analysis of categories.",
        "再標本では度数の少ないカテゴリが失われることがあるため、カテゴリの分析には適用できません。",
    ),
    "filled_ranks_bootstrap": (
        'Filled ranks cannot be ranked again in a resample. Use missing="drop" (--missing drop) for intervals.',
        '補完した順位は再標本で順位を付け直せません。区間には missing="drop"（--missing drop）を使ってください。',
    ),
    "limits_not_gaussian": (
        "The control limits hold for Gaussian measurements, which categories and ranks are not.",
        "管理限界は正規分布に従う測定値のためのもので、カテゴリや順位には適用できません。",
    ),
    "no_numbers": (
        "Every active variable holds categories, so there are no loadings. The categories and η² take their place.",
        "分析する変数がすべてカテゴリのため、負荷量はありません。カテゴリの座標と相関比 η² を見てください。",
    ),
    "no_categories": (
        "There are no categories to show. Name a column of text in columns= (--columns) or supplementary=.",
        "表示するカテゴリがありません。columns=（--columns）か supplementary= に文字列の変数を指定してください。",
    ),
    "pairwise_bootstrap": (
        'Resampling does not apply to pairwise correlations. Use missing="drop" (--missing drop) for intervals.',
        'ペアごとの相関には再標本化を適用できません。区間には missing="drop"（--missing drop）を使ってください。',
    ),
    "many_to_rotate": (
        "All {kept:,} components are kept, which is too many to rotate. Keep fewer, with n_components= (-k).",
        "{kept:,} 個の主成分をすべて採用しており、回転には多すぎます。n_components=（-k）で減らしてください。",
    ),
    "many_correlations": (
        "The correlation matrix is left out, since it has more than {most} columns.",
        "変数が {most} 個を超えるため、相関行列は省略しました。",
    ),
    "not_saved": (
        "The release that saved this analysis did not compute this. Analyze the data again.",
        "この分析を保存した版では計算されていません。もう一度分析してください。",
    ),
    "no_variation": (
        "Every column is constant, so there are no components to judge.",
        "すべての変数が一定の値なので、評価する主成分がありません。",
    ),
    "few_rows": (
        "This needs at least {needed:,} rows, and there are {rows:,.6g}. That is counting weights.",
        "{needed:,} 行以上が必要ですが、{rows:,.6g} 行しかありません（重みを考慮した行数です）。",
    ),
    "few_rows_for_components": (
        "There are too few rows ({rows:,.6g}, counting weights) for {kept:,} components. Keep fewer, with "
        "n_components= (-k).",
        "{kept:,} 個の主成分に対して行数（重みを含めて {rows:,.6g}）が足りません。"
        "n_components=（-k）で減らしてください。",
    ),
    "one_column": (
        "Correlations need two columns that vary, and there are fewer.",
        "相関を調べるには、値が変動する変数が 2 個以上必要です。",
    ),
    "singular": (
        "The correlation matrix is singular: some column is a combination of others, such as their total. "
        "Leave one of those out.",
        "相関行列が特異です。合計などのように、ほかの変数から計算できる変数があります。そのうち 1 個を除いてください。",
    ),
    "smoothed": (
        "This does not apply to a smoothed matrix: its smallest eigenvalues were set, and would decide the result.",
        "平滑化した行列には適用できません。人為的に定めた最小の固有値で結果が決まってしまいます。",
    ),
    "many_columns": (
        "This needs the whole correlation matrix, which is not kept beyond 1,000 columns.",
        "相関行列全体が必要ですが、1,000 変数を超える場合は保持していません。",
    ),
    "matrix_not_saved": (
        "This needs the correlation matrix, which is not saved for a table with no more rows than columns, since it "
        "would give the rows away. Analyze the data again.",
        "相関行列が必要ですが、行数が変数の数以下の表では各行を復元できてしまうため、保存していません。もう一度分析してください。",
    ),
    "costly": (
        "Left out, because finding all the eigenvalues of so large a table takes long. To wait for them, use "
        "--diagnostics, suggested_components or control_limits().",
        "表が大きく、すべての固有値を求めると時間がかかるため省略しました。"
        "--diagnostics、suggested_components、control_limits() で計算できます。",
    ),
    "many_loadings": (
        "{values:,} resampled loadings are too many to hold. Keep fewer components, or take fewer resamples.",
        "再標本の負荷量 {values:,} 個は多すぎて保持できません。主成分の数か反復回数を減らしてください。",
    ),
    "one_to_rotate": (
        "Rotation needs two components, and there is only one. Keep more with n_components= (-k).",
        "回転には 2 個以上の主成分が必要ですが、1 個しかありません。n_components=（-k）で増やせます。",
    ),
    "unsettled_rotation": (
        "The rotation did not converge: many rotations fit these components almost equally well. Keep fewer.",
        "回転が収束しませんでした。同程度に当てはまる回転が多数あります。主成分を減らしてください。",
    ),
    "collapsed_rotation": (
        "The oblique rotation merges two of these components into one. Use varimax, or keep fewer.",
        "斜交回転では 2 個の成分が重なってしまいます。バリマックス回転を使うか、主成分を減らしてください。",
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


def outcome(compute: Callable[[], T]) -> T | NotApplicableError:
    """The result, or the reason why there is none."""
    try:
        return compute()
    except NotApplicableError as reason:
        return reason

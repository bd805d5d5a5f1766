"""The report's own sentences."""

from ...language import Phrasebook
from .terms import TERMS

PHRASES: Phrasebook = {
    **TERMS,
    "data": ("Data", "データ"),
    "components": ("Components", "固有値と寄与率"),
    "method": ("Method", "方法"),
    "standardized": ("Correlation matrix (columns standardized)", "相関行列（各変数を標準化）"),
    "centred": ("Covariance matrix (columns centred, not scaled)", "分散共分散行列（中心化のみ）"),
    "total_weight": ("total weight {:,.6g}", "重みの合計 {:,.6g}"),
    "logged": ("Logarithm (base 10)", "常用対数"),
    "log1p": ("ln(1 + x)", "ln(1 + x)"),
    "descriptives": ("Descriptive statistics", "記述統計量"),
    "count": ("Count", "度数"),
    "blanks": ("Missing", "欠損数"),
    "mean": ("Mean", "平均"),
    "deviation": ("SD", "標準偏差"),
    "minimum": ("Minimum", "最小値"),
    "maximum": ("Maximum", "最大値"),
    "orient": ("Signs follow", "符号の基準"),
    "missing": ("Missing values", "欠損値"),
    "missing_drop": ("Incomplete rows dropped. Blanks: {}", "欠損のある行を除外。欠損数: {}"),
    "missing_mean": ("Filled with column means. Blanks: {}", "変数の平均で補完。欠損数: {}"),
    "missing_iterative": ("Filled from the components. Blanks: {}", "主成分から補完。欠損数: {}"),
    "missing_pairwise": ("Left out pair by pair. Blanks: {}", "ペアごとに除外。欠損数: {}"),
    "and_more": ("and {:,} more", "ほか {:,} 件"),
    "kept": (
        "Kept: {kept:,}, explaining {share:.1%} of the variance. The usual rules would keep:",
        "採用した主成分は {kept:,} 個、累積寄与率は {share:.1%} です。各基準による主成分の数は次のとおりです。",
    ),
    "first_rows": ("first {shown:,} of {total:,}", "{total:,} 件中、最初の {shown:,} 件"),
    "first_components": (
        "The tables show the first {shown:,} of the {total:,} kept components.",
        "表には、採用した {total:,} 個のうち最初の {shown:,} 個の主成分を示します。",
    ),
    "about_loadings": (
        "A loading is the correlation between a column and a component. The communality is the share of a "
        "column's variance that the kept components explain. Values below 0.3 are faded.",
        "主成分負荷量は、変数と主成分得点の相関係数です。共通性は、変数の分散のうち採用した主成分が説明する割合です。"
        "絶対値が 0.3 未満の負荷量は薄く表示します。",
    ),
    "about_scores": ("Each point is a row.", "点はそれぞれ 1 行を表します。"),
    "about_pointing": ("Point at one to see its name.", "ポインタを重ねると行の名前が表示されます。"),
    "single_rows_left_out": (
        "Categories that would show a single row are left out: {:,}.",
        "1 行の値が分かってしまうカテゴリ {:,} 個は省略しました。",
    ),
    "about_supplementary": (
        "These columns took no part in finding the components.",
        "これらの変数は、主成分の計算には使っていません。",
    ),
    "correlation_matrix": ("Correlation matrix", "相関行列"),
    "choose_pair": ("Components", "表示する主成分"),
    "contributions_and_cos2": ("Contributions and cos²", "寄与度と cos²"),
    "cos2": ("cos²", "cos²"),
    "eta2": ("η² (share of the variance between categories)", "相関比 η²"),
    "about_contributions": (
        "A contribution is a column's share of a component. cos² is the share of the column's variance that the "
        "component explains.",
        "寄与度は、主成分に占める各変数の割合です。cos² は、変数の分散のうちその主成分が説明する割合です。",
    ),
    "about_outliers": (
        "T² measures how far out a row lies within the kept components, and Q how far it lies from "
        "them. About 1% of Gaussian rows pass each limit by chance.",
        "T² は採用した主成分の空間での中心からの遠さ、Q はその空間からの遠さを表します。"
        "正規分布に従う行でも、約 1% は偶然に各限界を超えます。",
    ),
    "categories": ("Mean score (v-test)", "主成分得点の平均（v 検定値）"),
    "about_categories": (
        "A v-test beyond ±2, in bold, marks a category too far from the centre for chance.",
        "v 検定値が ±2 を超えるカテゴリ（太字）は、偶然では説明しにくいほど中心から離れています。",
    ),
}

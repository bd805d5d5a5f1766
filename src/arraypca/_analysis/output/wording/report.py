"""The report's own sentences."""

from ...language import Phrasebook
from .terms import TERMS

PHRASES: Phrasebook = {
    **TERMS,
    "data": ("Data", "データ"),
    "components": ("Components", "固有値と寄与率"),
    "method": ("Method", "方法"),
    "methods": ("Methods", "分析方法"),
    "software": ("Software", "ソフトウェア"),
    "rotated": ("{} after rotation", "回転後の{}"),
    "scale": ("Scale", "尺度"),
    "groups": ("Groups", "群"),
    "categories": ("Categories", "カテゴリ"),
    "standardized": ("Correlation matrix (variables standardized)", "相関行列（各変数を標準化）"),
    "centred": ("Covariance matrix (variables centred, not scaled)", "分散共分散行列（中心化のみ）"),
    "total_weight": ("total weight {:,.6g}", "重みの合計 {:,.6g}"),
    "logged": ("Logarithm (base 10)", "常用対数"),
    "log1p": ("ln(1 + x)", "ln(1 + x)"),
    "descriptives": ("Descriptive statistics of the observations analysed", "分析した個体の記述統計量"),
    "count": ("Count", "度数"),
    "blanks": ("Missing", "欠損数"),
    "mean": ("Mean", "平均"),
    "deviation": ("SD", "標準偏差"),
    "minimum": ("Minimum", "最小値"),
    "maximum": ("Maximum", "最大値"),
    "orient": ("Signs follow", "符号の基準"),
    "missing": ("Missing values", "欠損値"),
    "missing_drop": ("Incomplete rows dropped. Blanks: {}", "欠損のある行を除外。欠損数: {}"),
    "missing_mean": ("Filled with the variables' means. Blanks: {}", "変数の平均で補完。欠損数: {}"),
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
        "A loading is the correlation between a variable and a component. The communality is the share of a "
        "variable's variance that the kept components explain.",
        "主成分負荷量は、変数と主成分得点の相関係数です。共通性は、変数の分散のうち採用した主成分が説明する割合です。",
    ),
    "faded": ("Loadings below 0.3 in size are faded", "絶対値が 0.3 未満の負荷量は薄く表示"),
    "about_scores": ("The points are the observations.", "点は個体を表します。"),
    "about_pointing": ("Point at one to see its name.", "ポインタを重ねると行の名前が表示されます。"),
    "single_rows_left_out": (
        "Categories that would show a single observation are left out: {:,}.",
        "1 行の値が分かってしまうカテゴリ {:,} 個は省略しました。",
    ),
    "about_supplementary": (
        "These variables took no part in finding the components.",
        "これらの変数は、主成分の計算には使っていません。",
    ),
    "correlation_matrix": ("Correlation matrix", "相関行列"),
    "choose_pair": ("Components", "表示する主成分"),
    "contributions_and_cos2": ("Contributions and cos²", "寄与度と cos²"),
    "eta2": ("η² (share of the variance between categories)", "相関比 η²"),
    "about_contributions": (
        "A contribution is a variable's share of a component. cos² is the share of the variable's variance that the "
        "component explains.",
        "寄与度は、主成分に占める各変数の割合です。cos² は、変数の分散のうちその主成分が説明する割合です。",
    ),
    "about_overlap": (
        "These components correlate, so their cos² overlap and can sum to more than the communality, and a "
        "contribution can be negative.",
        "成分どうしが相関するため、cos² は重なり合って合計が共通性を超えることがあり、寄与度は負になることがあります。",
    ),
    "about_outliers": (
        "T² measures how far out an observation lies within the kept components, and Q how far it lies from "
        "them. About 1% of Gaussian observations pass each limit by chance.",
        "T² は採用した主成分の空間での中心からの遠さ、Q はその空間からの遠さを表します。"
        "正規分布に従う行でも、約 1% は偶然に各限界を超えます。",
    ),
    "about_active_categories": (
        "η² is the share of a component's variance that lies between a variable's categories. For a number it is the "
        "squared loading, so the two can be compared.",
        "相関比 η² は、主成分の分散のうちカテゴリ間の違いが占める割合です。"
        "量的変数では負荷量の 2 乗で、互いに比較できます。",
    ),
    "mean_scores": ("Mean score (v-test)", "主成分得点の平均（v 検定値）"),
    "about_categories": (
        "A v-test beyond ±2, in bold, marks a category too far from the centre for chance.",
        "v 検定値が ±2 を超えるカテゴリ（太字）は、偶然では説明しにくいほど中心から離れています。",
    ),
}

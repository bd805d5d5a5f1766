"""The plots' own words."""

from ...language import Phrasebook
from .terms import TERMS

PHRASES: Phrasebook = {
    **TERMS,
    "scree": ("Variance explained", "固有値と寄与率"),
    "circle": ("Correlation circle", "主成分負荷量（相関円）"),
    "pattern": ("Pattern loadings", "パターン行列の負荷量"),
    "biplot": ("Scores and loadings", "主成分得点と主成分負荷量"),
    "rows_and_categories": ("Scores and the categories' means", "得点とカテゴリの重心"),
    "categories": ("Categories", "カテゴリ"),
    "numbers": ("Numbers", "量的変数"),
    "eta2": ("Variables: η² and squared loadings", "変数: 相関比 η² と負荷量の 2 乗"),
    "contributions_to": ("Contributions to {}", "{} への寄与度"),
    "influence": ("Unusual observations", "外れ値"),
    "limits": ("Dashed: {level} limit", "破線は {level} 管理限界"),
    "supplementary_columns": ("Supplementary variables", "補助変数"),
    "scaled_loadings": ("Loading × standard deviation", "主成分負荷量 × 標準偏差"),
    "kept": ("Kept", "採用した主成分"),
    "not_kept": ("Not kept", "採用しない主成分"),
    "noise": ("Parallel analysis (95%)", "平行分析（95%）"),
    "t2": ("Hotelling's T²", "ホテリングの T²"),
    "q": ("Squared residual Q", "残差平方和 Q"),
    "other": ("(other)", "（その他）"),
    "blank": ("(blank)", "（欠損）"),
    "first_components": ("first {shown:,} of {total:,}", "{total:,} 個中、最初の {shown:,} 個"),
    "unlabelled": ("Names without room: {:,}", "余白がなく名前を省略: {:,}"),
    # Remarks.
    "centres": ("Outlined: the groups' centres", "縁取りのある点は群の重心"),
    "hollow": ("Hollow: supplementary", "白抜きは補助変数"),
    "even_share": ("Dashed: if all were equal", "破線は均等な場合"),
    "ties": ("Marks grow with the observations on a spot", "点の大きさは重なる個体の数"),
    "ties_by_majority": (
        "Ties: size by number, colour by majority",
        "重なる点の大きさは個体数、色は最多の群",
    ),
    "ties_by_mean": ("Ties: size by number, colour by mean", "重なる点の大きさは個体数、色は平均"),
    "data_ellipses": ("Ellipses hold {level} of Gaussian data", "楕円はデータの {level} を含む範囲"),
    "mean_ellipses": ("Ellipses: {level} confidence for the centres", "楕円は重心の {level} 信頼領域"),
    "small_groups": (
        "Groups with too few members for one: {count:,}",
        "個体数が少なく楕円を描けない群: {count:,}",
    ),
    "light_groups": (
        "Groups with too little weight for one: {count:,}",
        "重みの合計が小さく楕円を描けない群: {count:,}",
    ),
    "no_residual": ("Every component is kept, so there is no Q", "全主成分を採用しているため Q はありません"),
    "largest_columns": ("The largest {shown:,} of {total:,}", "{total:,} 変数中、上位 {shown:,} 変数"),
    "some_columns": (
        "The {shown:,} best explained of {total:,} variables",
        "{total:,} 変数中、上位 {shown:,} 変数",
    ),
    "some_arrows": (
        "The {shown:,} longest of {total:,} arrows",
        "{total:,} 変数中、矢印の長い {shown:,} 変数",
    ),
    "some_named": (
        "Names are for the outermost {shown:,} of {total:,}",
        "{total:,} 点中、外側の {shown:,} 点が名前の対象",
    ),
    "some_rows": (
        "{shown:,} of {total:,} observations drawn, all outlying ones among them",
        "{total:,} 個体中 {shown:,} 個体を表示（外れた点はすべて含む）",
    ),
}

"""The plots' own words."""

from ...language import Phrasebook
from .terms import TERMS

PHRASES: Phrasebook = {
    **TERMS,
    "scree": ("Variance explained", "固有値と寄与率"),
    "supplementary_columns": ("Supplementary columns", "補助変数"),
    "scaled_loadings": ("Loading × standard deviation", "主成分負荷量 × 標準偏差"),
    "centres": ("Outlined: the groups' centres", "縁取りのある点は群の重心"),
    "kept": ("Kept", "採用した主成分"),
    "contributions_to": ("Contributions to {}", "{} への寄与度"),
    "even_share": ("If all were equal", "均等な場合"),
    "largest_columns": ("(the largest {shown:,} of {total:,})", "（{total:,} 変数中、上位 {shown:,} 変数）"),
    "data_ellipses": ("Ellipses hold 95% of Gaussian rows", "楕円はデータの 95% を含む範囲"),
    "mean_ellipses": ("Ellipses are 95% confidence regions of the centres", "楕円は重心の 95% 信頼領域"),
    "small_groups": (
        "Groups with too few rows for one: {count:,}",
        "行数が少なく楕円を描けない群: {count:,}",
    ),
    "light_groups": (
        "Groups with too little weight for one: {count:,}",
        "重みの合計が小さく楕円を描けない群: {count:,}",
    ),
    "not_kept": ("Not kept", "採用しない主成分"),
    "noise": ("Noise (95th percentile)", "ノイズ（95 パーセンタイル）"),
    "circle": ("Correlation circle", "主成分負荷量（相関円）"),
    "biplot": ("Scores and loadings", "主成分得点と主成分負荷量"),
    "influence": ("Unusual rows (dashed: {} limit)", "外れ値（破線は {} 管理限界）"),
    "t2": ("Hotelling's T²", "ホテリングの T²"),
    "q": ("Squared residual Q", "残差平方和 Q"),
    "no_residual": ("Every component is kept, so there is no Q", "全主成分を採用しているため Q はありません"),
    "other": ("(other)", "（その他）"),
    "blank": ("(blank)", "（欠損）"),
    "first_components": (
        "First {shown:,} of {total:,} components",
        "{total:,} 個中、最初の {shown:,} 個の主成分",
    ),
    "some_columns": (
        "The {shown:,} best explained of {total:,} columns",
        "{total:,} 変数中、上位 {shown:,} 変数",
    ),
    "some_arrows": (
        "The {shown:,} longest of {total:,} arrows",
        "{total:,} 変数中、矢印の長い {shown:,} 変数",
    ),
    "some_rows": (
        "{shown:,} of {total:,} rows drawn, all outlying ones among them",
        "{total:,} 行中 {shown:,} 行を表示（外れた点はすべて含む）",
    ),
}

"""The plots' own words."""

from ...language import Phrasebook
from .terms import TERMS

PHRASES: Phrasebook = {
    **TERMS,
    "scree": ("Variance explained", "固有値と寄与率"),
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
        "{total:,} 列中、上位 {shown:,} 列",
    ),
    "some_rows": (
        "{shown:,} of {total:,} rows drawn, all outlying ones among them",
        "{total:,} 行中 {shown:,} 行を表示（外れた点はすべて含む）",
    ),
}

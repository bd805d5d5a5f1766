"""The workbook's own words: what each sheet holds, and the headings that are not the user's."""

from ...language import Phrasebook

PHRASES: Phrasebook = {
    "contents": ("Contents", "目次"),
    "variables": ("Variables", "変数"),
    "rotated": ("After rotation: {}", "回転後: {}"),
}

SHEETS: Phrasebook = {
    "summary": ("Each component's variance, and its share of the whole", "各主成分の分散（固有値）と寄与率"),
    "descriptives": (
        "Each variable's statistics in the observations analysed",
        "分析した個体での各変数の記述統計量",
    ),
    "correlations": ("Correlations between the variables", "変数間の相関"),
    "eigenvectors": ("The unit vectors that give the scores", "固有ベクトル"),
    "loadings": ("Each variable's correlation with each component", "主成分負荷量（変数と主成分の相関）"),
    "structure": ("Each variable's correlation with each component", "構造行列（変数と成分の相関）"),
    "pattern": (
        "The pattern: each variable's regression weights on the components",
        "パターン行列（回帰係数）",
    ),
    "between": ("Correlations between the components", "成分間の相関"),
    "communalities": ("The share of each variable's variance that the kept components hold", "共通性"),
    "eta2": ("The share of each component's variance that a variable explains", "相関比 η² と負荷量の 2 乗"),
    "variable_cos2": ("The share of a variable's variance that each component holds", "変数の cos²"),
    "variable_contributions": ("Each variable's share of each component", "変数の寄与度"),
    "supplementary_loadings": ("The loadings of the supplementary numbers", "補助変数の負荷量"),
    "supplementary_eta2": ("η² of the supplementary variables of categories", "補助変数の相関比 η²"),
    "category_scores": ("Each category's mean score", "カテゴリごとの得点の平均"),
    "category_v_tests": (
        "Those means in standard errors. Beyond ±2, chance is unlikely",
        "v 検定値（±2 を超えると偶然では説明しにくい）",
    ),
    "category_coordinates": ("Where each category lies on their map", "カテゴリの座標"),
    "category_contributions": ("Each category's share of each component", "カテゴリの寄与度"),
    "category_sizes": ("The number of observations in each category", "カテゴリごとの個体数"),
    "supplementary_scores": ("The scores of the supplementary observations", "補助個体の得点"),
    "bootstrap_ratios": (
        "95% intervals for the shares of the variance. Reliable is 1 or 0",
        "寄与率の 95% 信頼区間（信頼できるものは 1）",
    ),
    "bootstrap_loadings": ("95% intervals for the loadings", "負荷量の 95% 信頼区間"),
    "influence": ("Each observation's T² and Q", "各個体の T² と Q"),
    "notes": ("What to bear in mind", "注意事項"),
    "rows": ("Each observation's label, supplementary values and scores", "各個体のラベル、補助変数と得点"),
    "scores": ("Where each observation lies on each component", "各個体の得点"),
    "row_cos2": (
        "Each component's share of an observation's squared distance from the centre",
        "個体の cos²",
    ),
    "row_contributions": ("Each observation's share of each component", "個体の寄与度"),
}

#: In English they are the names that programs know.
HEADINGS: Phrasebook = {
    name: (name, japanese)
    for name, japanese in {
        "component": "主成分",
        "column": "変数",
        "category": "カテゴリ",
        "note": "注意事項",
        "eigenvalue": "固有値",
        "variance": "分散",
        "ratio": "寄与率",
        "cumulative": "累積寄与率",
        "communality": "共通性",
        "count": "度数",
        "blanks": "欠損数",
        "mean": "平均",
        "deviation": "標準偏差",
        "minimum": "最小値",
        "maximum": "最大値",
        "estimate": "推定値",
        "lower": "下限",
        "upper": "上限",
        "reliable": "信頼できる",
        "row": "行",
    }.items()
}

"""The sentences of the paragraph on methods."""

from ...language import Phrasebook

PHRASES: Phrasebook = {
    "pca": (
        "A principal component analysis was made of the {matrix} of {numbers:,} variables, from {rows}.",
        "{numbers:,} 変数（{rows}）の{matrix}について主成分分析を行った。",
    ),
    "famd": (
        "A factor analysis of mixed data was made of {numbers:,} numeric and {factors:,} categorical variables "
        "({levels:,} categories), from {rows}. Numbers were standardized, and each category's indicator was divided "
        "by the square root of its share.",
        "量的変数 {numbers:,} 個と質的変数 {factors:,} 個（{levels:,} カテゴリ、{rows}）について"
        "混合データの因子分析を行った。"
        "量的変数は標準化し、各カテゴリのダミー変数はその比率の平方根で割った。",
    ),
    "mca": (
        "A multiple correspondence analysis was made of the indicator matrix of {factors:,} variables "
        "({levels:,} categories), from {rows}.",
        "{factors:,} 変数（{levels:,} カテゴリ、{rows}）のダミー変数行列について多重対応分析を行った。",
    ),
    "correlation": ("correlation matrix", "相関行列"),
    "covariance": ("covariance matrix", "分散共分散行列"),
    "rows": ("{:,} observations", "{:,} 個体"),
    "no_rows": ("an unknown number of observations", "個体数不明"),
    "from_matrix": (
        "The matrix was given, and not the observations.",
        "個体のデータではなく、行列を入力とした。",
    ),
    "ranks": (
        "Numbers were replaced by their ranks, with ties sharing their mean rank, which gives Spearman's correlations.",
        "数値は順位（同順位は平均順位）に置き換え、スピアマンの相関を用いた。",
    ),
    "log10": ("The logarithm to base 10 was taken of {}.", "{} は常用対数に変換した。"),
    "log1p": ("ln(1 + x) was taken of {}.", "{} は ln(1 + x) に変換した。"),
    "every": ("every active variable", "すべての分析変数"),
    "below_half": (
        "Values below a limit of detection were set to half the limit.",
        "検出限界未満の値は限界の半分とした。",
    ),
    "below_zero": ("Values below a limit of detection were set to 0.", "検出限界未満の値は 0 とした。"),
    "below_missing": (
        "Values below a limit of detection counted as missing.",
        "検出限界未満の値は欠損とした。",
    ),
    "drop": ("A further {rows:,} with missing values were left out.", "欠損のある {rows:,} 個体は除外した。"),
    "mean": (
        "Missing values ({cells:,}) were replaced by the variable's mean.",
        "欠損値 {cells:,} 個は変数の平均で補完した。",
    ),
    "shares": (
        "A missing category counted towards each by its share.",
        "カテゴリの欠損は各カテゴリの比率で按分した。",
    ),
    "smoothed": (
        "The pairwise correlations were not positive semi-definite, and were smoothed by raising the negative "
        "eigenvalues to 0.",
        "ペアごとの相関行列が半正定値でなかったため、負の固有値を 0 にして平滑化した。",
    ),
    "iterative": (
        "Missing values ({cells:,}) were imputed by regularized iterative PCA.",
        "欠損値 {cells:,} 個は正則化反復主成分分析で補完した。",
    ),
    "pairwise": (
        "Missing values ({cells:,}) were left out pair by pair.",
        "欠損値 {cells:,} 個はペアごとに除外した。",
    ),
    "counts": (
        "Observations were weighted by counts, which sum to {total:,.6g}.",
        "個体は度数（合計 {total:,.6g}）で重み付けした。",
    ),
    "sampling": (
        "Observations had sampling weights, for an effective sample size of {size:,.1f}.",
        "個体には抽出ウェイトを用いた（有効標本サイズ {size:,.1f}）。",
    ),
    "unknown": ("Observations were weighted.", "個体には重みを付けた。"),
    "supplementary": (
        "Supplementary variables ({}) took no part in the fit.",
        "補助変数（{}）は主成分の計算に用いていない。",
    ),
    "divisor": ("Variances have the divisor {}.", "分散の分母は {} とした。"),
    "kept": (
        "The first {kept:,} components were kept{rule}, which explain {share:.1%} of the variance.",
        "{rule}{kept:,} 個の主成分を採用し、累積寄与率は {share:.1%} であった。",
    ),
    "kept_one": (
        "One component was kept{rule}, which explains {share:.1%} of the variance.",
        "{rule}1 個の主成分を採用し、寄与率は {share:.1%} であった。",
    ),
    "parallel": (" by parallel analysis (95th percentile)", "平行分析（95 パーセンタイル）により "),
    "kaiser": (" by Kaiser's rule", "カイザー基準により "),
    "orient": (
        "Signs were chosen for a positive correlation with {}.",
        "符号は {} と正の相関になるように定めた。",
    ),
    "flip": ("The signs of {} were reversed.", "{} の符号は反転した。"),
    "rotation": (
        "They were rotated by {method}, {normalized} Kaiser normalization.",
        "{method}を行った（カイザーの正規化{normalized}）。",
    ),
    "varimax": ("varimax", "バリマックス回転"),
    "promax": ("promax (power 4)", "プロマックス回転（4 乗）"),
    "oblimin": ("direct oblimin (δ = 0)", "直接オブリミン回転（δ = 0）"),
    "with": ("with", "あり"),
    "without": ("without", "なし"),
    "bootstrap": (
        "The 95% intervals are from {resamples:,} bootstrap resamples (seed {seed}).",
        "95% 信頼区間は {resamples:,} 回のブートストラップ（乱数の種 {seed}）で求めた。",
    ),
    "version": ("The software was arraypca {}.", "計算には arraypca {} を用いた。"),
}

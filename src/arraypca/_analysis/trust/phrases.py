"""The sentences about trust that the terminal and the report share."""

from ..language import TERMS, Phrasebook

PHRASES: Phrasebook = {
    **TERMS,
    "pair": ("PC{} and PC{}", "PC{} と PC{}"),
    "run": ("PC{} to PC{}", "PC{}〜PC{}"),
    "inseparable": (
        "Too close to read separately: {}. Their eigenvalues are within sampling error of the next, so "
        "another sample could mix them.",
        "個別には解釈できない主成分: {}。隣り合う固有値の差が標本誤差の範囲内で、別の標本では混ざる可能性があります。",
    ),
    "filled": (
        "Blanks filled: {filled:,} ({share:.1%} of the values), from the first {n_components} of the components.",
        "欠損 {filled:,} 個（全体の {share:.1%}）を {n_components} 個の主成分から補完しました。",
    ),
    "converged": ("The filling converged in round {rounds:,}.", "補完は {rounds:,} 回で収束しました。"),
    "not_converged": (
        "The filling did not converge in {rounds:,} rounds.",
        "補完は {rounds:,} 回の反復で収束しませんでした。",
    ),
    "filled_count_as_seen": (
        "Filled values count as observed, so ratios look larger and intervals narrower than they are.",
        "補完した値も観測値として扱うため、寄与率は大きめに、区間は狭めに出ます。",
    ),
    "how_many": ("How many components", "主成分の数の目安"),
    "parallel": ("Parallel analysis", "平行分析"),
    "kaiser": ("Kaiser's rule", "カイザー基準"),
    "80%": ("Cumulative ratio over 80%", "累積寄与率 80% 超"),
    "used": ("{} (used)", "{}（採用）"),
    "adequacy": ("Correlation among the columns", "相関の十分さ"),
    "kmo": ("KMO", "KMO"),
    "kmo_value": ("{:.3f} (below 0.5 is poor, above 0.8 good)", "{:.3f}（0.5 未満は不十分、0.8 以上は良好）"),
    "kmo_lowest": ("Lowest KMO", "KMO の低い列"),
    "bartlett": ("Bartlett's test", "バートレットの球面性検定"),
    "bartlett_value": ("chi-square {:,.1f}, df {:,}, p {}", "カイ二乗 {:,.1f}、自由度 {:,}、p {}"),
    "outliers": ("Unusual rows", "外れ値"),
    "t2_limit": ("99% limit of T²", "T² の 99% 管理限界"),
    "q_limit": ("99% limit of Q", "Q の 99% 管理限界"),
    "beyond": (
        "{limit}; rows beyond it: {count:,} ({share:.1%})",
        "{limit}（超えた行 {count:,}、{share:.1%}）",
    ),
    "no_q": (
        "none, since the kept components leave no residual. Keep fewer, with n_components= (-k)",
        "なし（残差がありません。n_components=（-k）で主成分を減らしてください）",
    ),
    "most_unusual": ("The most unusual rows (* beyond the limit)", "特に外れた行（* は限界を超えた値）"),
    "intervals": ("Bootstrap intervals (95%)", "ブートストラップ信頼区間（95%）"),
    "unreliable": (
        "Components marked ? mix with others when the rows are resampled. Their intervals may hold the true "
        "value far less often than 95% of the time.",
        "? の付いた主成分は、再標本化するとほかの主成分と混ざります。"
        "その区間が真の値を含む確率は、95% を大きく下回ることがあります。",
    ),
    "correlations": ("Correlations", "成分間の相関"),
    "all_rotated": (
        "Every component was kept, so the rotation tends to give each column its own. Keep fewer, with "
        "n_components= (-k).",
        "すべての主成分を回転したため、列ごとに 1 成分となりがちです。n_components=（-k）で減らしてください。",
    ),
    "some_columns": ("first {:,} of {:,} columns", "{1:,} 列中、最初の {0:,} 列"),
    "some_components": ("first {:,} of {:,} components", "{1:,} 成分中、最初の {0:,} 成分"),
}

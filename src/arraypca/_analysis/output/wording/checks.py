"""The sentences about the checks that the terminal and the report share."""

from ...language import Phrasebook
from .terms import TERMS

PHRASES: Phrasebook = {
    **TERMS,
    "pair": ("{} and {}", "{} と {}"),
    "run": ("{} to {}", "{}〜{}"),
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
        "Filled values count as observed, so ratios look larger, intervals narrower, and parallel analysis, "
        "KMO and Bartlett's test more favourable than they are.",
        "補完した値も観測値として扱うため、寄与率は大きめに、区間は狭めに、"
        "平行分析・KMO・バートレット検定は良い方に出ます。",
    ),
    "filled_strengthen": (
        "Filled values make the ratios look larger than they are. The checks go by the observed values alone.",
        "補完した値により、寄与率は大きめに出ます。検定と主成分数の基準には、観測された値だけを使います。",
    ),
    "filled_flatter": (
        "Filling from the components strengthens them, even in pure noise, so this check is too hopeful. "
        'Confirm it with missing="drop" or "mean" (--missing).',
        "主成分による補完は、ノイズだけのデータでもその主成分を強めるため、この結果は楽観的です。"
        'missing="drop" または "mean"（--missing）でも確認してください。',
    ),
    "only_noise": (
        "No component stands above noise. Parallel analysis keeps one only because it never keeps fewer.",
        "ノイズを上回る主成分はありません。平行分析の 1 個は、最低 1 個を採用する規則によるものです。",
    ),
    "how_many": ("How many components", "主成分の数の目安"),
    "parallel": ("Parallel analysis", "平行分析"),
    "kaiser": ("Kaiser's rule", "カイザー基準"),
    "80%": ("Over 80% of variance", "累積寄与率 80% 超"),
    "used": ("{} (used)", "{}（採用）"),
    "adequacy": ("Sampling adequacy", "標本妥当性"),
    "kmo": ("KMO", "KMO の標本妥当性"),
    "kmo_value": ("{:.3f} (below 0.5 is poor, above 0.8 good)", "{:.3f}（0.5 未満は不十分、0.8 以上は良好）"),
    "kmo_lowest": ("Lowest KMO", "標本妥当性の低い変数"),
    "bartlett": ("Bartlett's test", "バートレットの球面性検定"),
    "bartlett_value": ("chi-square {:,.1f}, df {:,}, p {}", "カイ二乗 {:,.1f}、自由度 {:,}、p {}"),
    "outliers": ("Unusual observations", "外れ値"),
    "t2_limit": ("99% limit of T²", "T² の 99% 管理限界"),
    "q_limit": ("99% limit of Q", "Q の 99% 管理限界"),
    "beyond": (
        "{limit}; observations beyond it: {count:,} ({share:.1%})",
        "{limit}（超えた行 {count:,}、{share:.1%}）",
    ),
    "no_q": (
        "none, since the kept components leave no residual. Keep fewer, with n_components= (-k)",
        "なし（残差がありません）。n_components=（-k）で主成分を減らしてください。",
    ),
    "overfitted_limits": (
        "The limits are unreliable with so many components for these rows: Q's will flag too many new rows, "
        "and T²'s too few. Keep fewer, with n_components= (-k).",
        "行数に対して主成分が多いため、管理限界は不正確です。新しい行が Q の限界を超える割合は高く、"
        "T² では低くなります。n_components=（-k）で減らしてください。",
    ),
    "filled_limits": (
        "The limits are too tight for complete rows, because filled values vary less than real ones. "
        'For limits to rely on, use missing="drop" (--missing drop).',
        "補完した値は実際の値よりばらつきが小さいため、欠損のない行には管理限界が厳しすぎます。"
        '正確な限界には missing="drop"（--missing drop）を使ってください。',
    ),
    "pairwise_limits": (
        "The limits hold for complete rows. A blank counts as the column's mean, so a row with blanks tends to "
        "have too small a T² and too large a Q.",
        "管理限界は欠損のない行に対するものです。欠損は変数の平均とみなすため、"
        "欠損のある行では T² は小さめに、Q は大きめになります。",
    ),
    "t2_out_of_reach": (
        "With so few rows, none of them can pass the limit of T², however extreme: it is set for new rows. "
        "Go by the order below.",
        "行数が少ないため、分析に使った行はどれほど極端でも T² の限界を超えません（限界は新しい行のためのものです）。"
        "下の表の順位で判断してください。",
    ),
    "most_unusual": (
        "The most unusual observations (* beyond the limit)",
        "特に外れた行（* は限界を超えた値）",
    ),
    "intervals": ("Bootstrap intervals (95%)", "ブートストラップ信頼区間（95%）"),
    "rotated_intervals": (
        "Bootstrap intervals after rotation (95%)",
        "回転後のブートストラップ信頼区間（95%）",
    ),
    "resamples": ("From {:,} resamples, with seed {}.", "再標本 {:,} 回、乱数の種 {}。"),
    "unreliable": (
        "Components marked ? mix with others when the rows are resampled. Their intervals may hold the true "
        "value far less often than 95% of the time.",
        "? の付いた主成分は、再標本化するとほかの主成分と混ざります。"
        "その区間が真の値を含む確率は、95% を大きく下回ることがあります。",
    ),
    "pattern": (
        "After an oblique rotation, loadings are regression weights rather than correlations, and can pass 1.",
        "斜交回転後の負荷量は相関係数ではなく回帰係数（パターン）で、1 を超えることがあります。",
    ),
    "pattern_matrix": ("Loadings (pattern)", "パターン行列"),
    "structure": ("Structure (correlations with the scores)", "構造行列（得点との相関）"),
    "pairwise_note": (
        "Each correlation uses the rows that have both values.",
        "各相関には、両方の値がある行を使いました。",
    ),
    "pairwise_tests": ("The tests count the fewest, {:,.6g}.", "検定には最小の行数 {:,.6g} を用います。"),
    "pairwise_scores": (
        "For the scores, a blank counts as the column's mean, which shrinks them and their correlations.",
        "主成分得点の計算では、欠損を変数の平均とみなすため、得点の分散と相関は小さめになります。",
    ),
    "correlations": ("Correlations", "成分間の相関"),
    "all_rotated": (
        "Every component was kept, so the rotation tends to give each variable its own. Keep fewer, with "
        "n_components= (-k).",
        "すべての主成分を回転したため、変数ごとに 1 成分となりがちです。n_components=（-k）で減らしてください。",
    ),
    "some_columns": ("first {:,} of {:,} variables", "{1:,} 変数中、最初の {0:,} 変数"),
    "some_components": ("first {:,} of {:,} components", "{1:,} 成分中、最初の {0:,} 成分"),
}

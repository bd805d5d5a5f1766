"""The terms that the terminal, the plots and the report share."""

from ...fitted import Fitted
from ...language import Phrasebook, translate
from ...provenance import Provenance
from ...tables.messages import printable

TERMS: Phrasebook = {
    "pca": ("Principal component analysis", "主成分分析"),
    "famd": ("Factor analysis of mixed data", "混合データの因子分析（FAMD）"),
    "mca": ("Multiple correspondence analysis", "多重対応分析"),
    "ranked": ("ranks (Spearman's correlations)", "順位（スピアマンの相関）"),
    "divisor": ("divisor {}", "分散の分母 {}"),
    "flipped": ("reversed: {}", "符号を反転: {}"),
    "cos2": ("cos²", "cos²"),
    "contribution": ("Contribution", "寄与度"),
    "cutoff": ("Loadings below {size:g} in size are blank", "絶対値が {size:g} 未満の負荷量は空欄"),
    "component": ("Component", "主成分"),
    "eigenvalue": ("Eigenvalue", "固有値"),
    "ratio": ("% of variance", "寄与率"),
    "cumulative": ("Cumulative %", "累積寄与率"),
    "eigenvectors": ("Eigenvectors", "固有ベクトル"),
    "loadings": ("Loadings", "主成分負荷量"),
    "scores": ("Scores", "主成分得点"),
    "communality": ("Communality", "共通性"),
    "variance": ("Variance", "分散"),
    "column": ("Variable", "変数"),
    "row": ("Observation", "個体"),
    "rows": ("Rows", "行数"),
    "rows_used_of": ("{used:,} of {read:,} used", "{read:,} 行中 {used:,} 行を使用"),
    "source": ("Source", "入力"),
    "na_values": ("Read as missing", "欠損値として扱う値"),
    "transposed": ("transposed", "転置"),
    "category": ("Category", "カテゴリ"),
    "varimax": ("Varimax rotation", "バリマックス回転"),
    "promax": ("Promax rotation", "プロマックス回転"),
    "oblimin": ("Oblimin rotation", "オブリミン回転"),
    "contributions": ("Contributions", "寄与度"),
    "supplementary_rows": ("Supplementary observations", "補助個体"),
    "placed": ("{:,} supplementary", "補助個体 {:,} 行"),
    "from_matrix": ("{:,}, given as a matrix", "{:,}（行列で入力）"),
    # A column's role.
    "active": ("Active", "分析する変数"),
    "supplementary": ("Supplementary", "補助変数"),
    "label": ("Label", "ラベル"),
    "weights": ("Weights", "重み"),
    "set_aside": ("Set aside", "除外した変数"),
    "text": ("text", "文字列"),
    "key": ("key", "識別子"),
    "as_is": ("taken as it is", "表をそのまま使用"),
    "below_limit": ("Below a limit", "検出限界未満の値"),
    "below_half": ("half the limit", "限界の半分"),
    "below_zero": ("0", "0"),
    "below_missing": ("missing", "欠損"),
    "counts": ("counts", "度数"),
    "sampling": ("sampling weights, sample size {:,.1f}", "抽出ウェイト、有効標本サイズ {:,.1f}"),
    "unknown": ("of unknown kind", "種類不明"),
    "left_out": ("{:,} left out as totals or remarks", "集計行または注記 {:,} 行を除外"),
    "unanswered": ("{:,} without any value", "値のない {:,} 行"),
    "unsized": ("not known, given as a matrix", "不明（行列で入力）"),
    "date": ("date", "日付"),
    "empty": ("empty", "空"),
    "unused": ("not chosen", "未選択"),
    # How a file was read. `reading` fills in the value.
    "encoding": ("encoding {}", "文字コード {}"),
    "comma-separated": ("comma-separated", "カンマ区切り"),
    "semicolon-separated": ("semicolon-separated", "セミコロン区切り"),
    "tab-separated": ("tab-separated", "タブ区切り"),
    "space-separated": ("space-separated", "空白区切り"),
    "pipe-separated": ("pipe-separated", "縦線区切り"),
    "separated by": ("separated by {}", "区切り文字 {}"),
    "decimal comma": ("decimal comma", "小数点はカンマ"),
    "no header": ("no header", "見出し行なし"),
    "starts at line": ("starts at line {}", "{} 行目から"),
    "without lines": ("skipping lines {}", "{} 行目を除く"),
    "format": ("{}", "{} 形式"),
    "sheet": ("sheet {}", "シート {}"),
    "array": ("array {}", "配列 {}"),
}


def reading(facts: list[tuple[str, str]], lang: str) -> str:
    """How a file was read, from (phrase, value) pairs: "encoding cp932, comma-separated"."""
    words = translate(TERMS, lang)
    return ", ".join(words.get(phrase, phrase + " {}").format(value).strip() for phrase, value in facts)


def counted_rows(provenance: Provenance, lang: str) -> list[str]:
    words, placed = translate(TERMS, lang), provenance.supplementary_rows
    if provenance.from_matrix:
        return [
            words["from_matrix" if provenance.sample.is_sized else "unsized"].format(provenance.rows_used)
        ]
    counts = {"placed": placed, "left_out": provenance.rows_left_out}
    counts["unanswered"] = provenance.rows_incomplete * (provenance.missing != "drop")
    used = words["rows_used_of"].format(used=provenance.rows_used, read=provenance.rows_read)
    return [used, *(words[key].format(count) for key, count in counts.items() if count)]


def method(fitted: Fitted, lang: str) -> list[str]:
    """How the table was analysed, where that is not plain PCA; and the divisor."""
    provenance, words = fitted.provenance, translate(TERMS, lang)
    flipped = ", ".join(fitted.names[number - 1] for number in provenance.naming.flip)
    found = {
        words[provenance.method]: provenance.levels,
        words["ranked"]: provenance.ranks,
        words["divisor"].format(divisor(provenance)): True,
        words["transposed"]: provenance.transposition is not None,
        words["as_is"]: provenance.as_is,
        words["flipped"].format(printable(flipped)): flipped,
    }
    return [text for text, applies in found.items() if applies]


def divisor(provenance: Provenance) -> str:
    return f"n − {provenance.ddof:g}" if provenance.ddof else "n"


def weights(fitted: Fitted, lang: str) -> list[str]:
    """Their column, if they have one, and their kind."""
    names, kind = (
        [printable(name, 60) for name in fitted.provenance.named("weights")],
        fitted.provenance.sample.weight_kind,
    )
    if kind is None:
        return names
    return [*names, translate(TERMS, lang)[kind].format(fitted.sample_size if kind == "sampling" else 0)]

"""The terminal's own words."""

from ...language import Phrasebook
from .terms import TERMS

PHRASES: Phrasebook = {
    **TERMS,
    "method": ("Method", "方法"),
    "standardized": ("standardized", "標準化あり"),
    "unstandardized": ("not standardized", "標準化なし"),
    "backend": ("backend {}", "バックエンド {}"),
    "oriented": ("oriented by {}", "{} と正の相関になる向き"),
    "kept": ("{} kept", "主成分 {} 個"),
    "drop": ("{:,} with missing values dropped", "欠損のある {:,} 行を除外"),
    "mean": ("{:,} missing values filled with the mean", "欠損 {:,} 個を平均で補完"),
    "iterative": ("{:,} missing values filled from the components", "欠損 {:,} 個を主成分から補完"),
    "pairwise": ("{:,} missing values left out pair by pair", "欠損 {:,} 個をペアごとに除外"),
    "eta2": ("η² of categories", "カテゴリの相関比 η²"),
    "blanks": (" ({:,} missing)", " (欠損 {:,} 個)"),
    "more": ("and {:,} more", "ほか {:,} 件"),
    "first_of": ("first {} of {:,} components", "全 {1:,} 成分のうち最初の {0} 成分"),
}

"""How often the rules about tables act, ask or warn on simulated ordinary data, where each is an error.

python benchmarks/rules.py --tables 100000     # about ten minutes

The target is under 1 in 10,000 columns for a rule that acts or asks, or tables for a rule about rows.
"""

import argparse
from collections import Counter

import numpy as np

from arraypca._analysis.findings import Finding, UnsettledError
from arraypca._analysis.prepare.inspection import Inspection
from arraypca._analysis.rules import codes, keys, shape
from arraypca._analysis.tables.arrays import ArrayTable
from arraypca._analysis.tables.table import ReadOptions
from arraypca._analysis.tables.text.header import find_header
from arraypca._analysis.tables.text.sample import Record

HEIGHTS = (12, 12, 13, 16, 20, 24, 30, 48, 60, 150, 300, 1000)
WIDTHS = (2, 3, 3, 4, 5, 6, 8, 10, 20)


def rating(r, z):
    low, high = ((1, 5), (1, 7), (1, 4), (1, 6), (1, 9), (0, 10), (-2, 2), (-1, 1), (0, 1))[r.integers(9)]
    middle, reach = (low + high) / 2, (high - low) / 2
    return np.clip(np.round(middle + reach * (r.uniform(-0.5, 0.5) + r.uniform(0.3, 0.8) * z)), low, high)


def dose(r, z):
    levels = ([0, 1, 2, 5, 10], [0.1, 1, 10, 100], [0, 25, 50, 100], [1, 2, 4, 8, 16, 32], [0, 1, 3, 9])[
        r.integers(5)
    ]
    in_runs, in_turn = np.repeat(levels, -(-len(z) // len(levels)))[: len(z)], np.resize(levels, len(z))
    return (in_runs, in_turn, r.choice(levels, len(z)))[r.integers(3)]


# Each makes a column from standard normal values, which go together across a table's columns.
KINDS = {
    "measurements": lambda r, z: np.round(
        r.choice([0, 5, 50, 2000]) + r.choice([1, 3, 20]) * z, r.integers(3)
    ),
    "skewed": lambda r, z: np.round(np.exp(r.uniform(0, 12) + r.uniform(0.3, 2) * z), r.integers(3)),
    "prices": lambda r, z: np.round(np.exp(r.uniform(4, 12) + 0.7 * z), -r.integers(1, 3)) - r.integers(2),
    "ratings": rating,
    "counts": lambda r, z: r.poisson(np.exp(r.uniform(-1, 4) + r.uniform(0, 1.2) * z)),
    "mostly zero": lambda r, z: (
        (z > 0.5) * np.round(r.lognormal(r.uniform(0, 5), r.uniform(0.05, 1), len(z)))
    ),
    "capped": lambda r, z: np.minimum(np.round(90 + 8 * z, r.integers(2)), r.choice([99, 99.9, 100])),
    "trends": lambda r, z: np.round(100 + np.cumsum(r.uniform(0, 3) + z), r.integers(3)),
    "slow sensors": lambda r, z: np.round(
        20 + np.cumsum(np.cumsum(z)) * 10 ** r.uniform(-3, -1), r.integers(1, 4)
    ),
    "doses": dose,
}


def simulated(r):
    """Half the tables are of one kind, as a survey is. A tenth have repeated rows, and a third are sorted."""
    height, width, together = r.choice(HEIGHTS), r.choice(WIDTHS), r.choice([0, 0.5, 0.8, 0.99])
    z = together * r.normal(size=(height, 1)) + np.sqrt(1 - together**2) * r.normal(size=(height, width))
    kinds = r.choice([*KINDS], width) if r.random() < 0.5 else [r.choice([*KINDS][:-1])] * width
    seeds = r.integers(2**32, size=width) if r.random() < 0.5 else [None] * width
    shared = r.integers(2**32)

    def column(kind, seed, values):
        is_alike = seed is None and kind in ("ratings", "measurements", "skewed")
        return KINDS[kind](np.random.default_rng(shared) if is_alike else r, values)

    values = np.column_stack([*map(column, kinds, seeds, z.T)]).astype(float)
    if r.random() < 0.1:
        values = np.repeat(values, r.integers(1, 4, height), axis=0)[:height]
    return values[np.lexsort(values.T[1::-1])[:: r.choice([1, -1])]] if r.random() < 1 / 3 else values


def findings(values):
    """By rule."""
    table = ArrayTable(values)
    seen = Inspection(table, table.names, len(table.names), for_rules=True)
    for rows in table.read(table.names, []):
        seen.add(rows, rows.positions, None, table.own_labels(rows.positions))
    return {
        "Counters, keys, dates and designs": [*keys.non_measurements(table.names, seen.first_rows, 0)],
        "Codes for a missing value": [*codes.missing_codes(seen.ends, table.names, is_bare=False)],
        "Totals and means": seen.stray.findings(),
        "A matrix": [*shape.matrix(values)],
        "A header of numbers": header(values),
        "A column of sums": [*shape.sums_of_columns(table.names, seen.first_rows)],
    }


def header(values):
    records = [
        Record(line, [f"{value:.10g}" for value in row]) for line, row in enumerate(values[:22].tolist(), 1)
    ]
    try:
        is_data = find_header(records, "", "", ",", ReadOptions()).names is None
    except UnsettledError as error:
        return error.findings
    return [] if is_data else [Finding("header", "")]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tables", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="a few tables, to check that the script runs")
    parser.add_argument("--show", action="store_true", help="print each table on which a rule acts or asks")
    arguments = parser.parse_args()
    tables, columns, errors, notes = 50 if arguments.quick else arguments.tables, 0, Counter(), Counter()
    for number in range(tables):
        values = simulated(np.random.default_rng([arguments.seed, number]))
        columns += values.shape[1]
        for rule, found in findings(values).items():
            certain = [finding for finding in found if finding.is_certain]
            errors[rule] += len(certain) if rule.startswith("Co") else bool(certain)
            notes[rule] += len(found) - len(certain)
            if certain and arguments.show:
                print(number, values.shape, certain[0].kind, certain[0].text)
    print(f"{tables:,} tables, {columns:,} columns\n")
    print("| Rule | Acts or questions | Per 10,000 | Notes per 10,000 |\n|---|---|---|---|")
    for rule, count in errors.items():
        tries, unit = (columns, "columns") if rule.startswith("Co") else (tables, "tables")
        print(f"| {rule} | {count} | {1e4 * count / tries:.2f} {unit} | {1e4 * notes[rule] / tries:.0f} |")


if __name__ == "__main__":
    main()

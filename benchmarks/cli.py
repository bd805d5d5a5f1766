"""The `arraypca analyze` command against the pandas and scikit-learn script that it replaces.

    python benchmarks/cli.py speed      # whole processes, on a small file and on 1,000,000 x 30
    python benchmarks/cli.py untidy     # thousands separators, many small files and blank lines
    python benchmarks/cli.py memory     # peak memory on 250 MB and 2.5 GB of CSV, and the same rows as Parquet
    python benchmarks/cli.py mixed      # peak memory on 1,000,000 rows of 10 numbers and 10 columns of categories

Files go to a temporary folder, or to --folder, where they are kept for the next run. Needs Linux or macOS.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COLUMNS = 30
BLOCK_ROWS = 50_000
BYTES_PER_ROW = 281

SCRIPT = """
import json, sys
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

frame = pd.read_parquet(sys.argv[1]) if sys.argv[1].endswith("parquet") else pd.read_csv(sys.argv[1])
pca = PCA().fit(StandardScaler().fit_transform(frame))
print(json.dumps({"ratios": pca.explained_variance_ratio_.tolist()}))
"""


# Each column of categories cuts a column of numbers into 2, 4, ... 20.
MIXED = """
import sys
import numpy as np, pandas as pd

random = np.random.default_rng(0)
values = random.normal(size=(1_000_000, 3)) @ random.normal(size=(3, 20)) + random.normal(size=(1_000_000, 20))
frame = pd.DataFrame(values.round(6)).add_prefix("x")
for number, name in enumerate(frame.columns[10:], 1):
    frame[name] = pd.qcut(frame[name], 2 * number, [f"level {level}" for level in range(2 * number)])
frame.to_csv(sys.argv[1] + ".csv", index=False)
frame.to_parquet(sys.argv[1] + ".parquet")
"""


def write_table(path: Path, rows: int) -> None:
    """Five factors plus noise, to six decimals."""
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv, parquet

    random = np.random.default_rng(0)
    mixing = random.normal(size=(5, COLUMNS))
    schema = pa.schema([(f"x{column}", pa.float64()) for column in range(COLUMNS)])
    draft = path.with_suffix(".part")
    with (csv.CSVWriter if path.suffix == ".csv" else parquet.ParquetWriter)(draft, schema) as writer:
        for start in range(0, rows, BLOCK_ROWS):
            height = min(BLOCK_ROWS, rows - start)
            block = random.normal(size=(height, 5)) @ mixing + random.normal(size=(height, COLUMNS))
            writer.write_table(pa.table(list(block.round(6).T), schema=schema))
    draft.rename(path)


def table(folder: Path, rows: int, suffix: str) -> Path:
    path = folder / f"{rows}x{COLUMNS}.{suffix}"
    if not path.exists():
        # A child's peak memory starts at its parent's, so this process stays small.
        subprocess.run([sys.executable, __file__, "write", str(path), str(rows)], check=True)
    return path


def run(*arguments: object) -> tuple[float, float, bytes]:
    """Seconds, peak resident megabytes and the start of the output of one Python process."""
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=output)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"Failed: {arguments}")
        output.seek(0)
        return (
            seconds,
            usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6,
            output.read(1 << 20),
        )


def speed(folder: Path, repeats: int) -> None:
    print("| File | arraypca | script | Ratio | Target |\n|---|---|---|---|---|")
    for rows, suffix, target in [(500, "csv", "2"), (1_000_000, "csv", "1.5"), (1_000_000, "parquet", "1.5")]:
        path = table(folder, rows, suffix)
        commands = [("-m", "arraypca", "analyze", path, "--json"), ("-c", SCRIPT, path)]
        # The first round warms the file cache, and checks that both give the same answer.
        ours, theirs = (json.loads(run(*command)[2])["ratios"] for command in commands)
        assert max(abs(a - b) for a, b in zip(ours, theirs, strict=True)) < 1e-10
        rounds = [[run(*command)[0] for command in commands] for _ in range(repeats)]
        mine, script = map(statistics.median, zip(*rounds, strict=True))
        name = f"{rows:,} × {COLUMNS} {suffix}, {path.stat().st_size / 1e6:,.1f} MB"
        print(f"| {name} | {mine:.2f} s | {script:.2f} s | {script / mine:.1f}× | {target}× |", flush=True)


def untidy(folder: Path, repeats: int) -> None:
    """Each beside one clean file of the same rows."""
    import numpy as np

    def saved(name: str, lines: list[str]) -> Path:
        (folder / name).write_text(",".join(f"x{n}" for n in range(COLUMNS)) + "\n" + "".join(lines))
        return folder / name

    values = np.random.default_rng(0).lognormal(9, 1.5, (100_000, COLUMNS)).tolist()
    clean, grouped = (
        [",".join(map(form.format, row)) + "\n" for row in values] for form in ("{:.2f}", '"{:,.2f}"')
    )
    jobs = {"Thousands separators, 1,000,000 rows": (clean * 10, [saved("grouped.csv", grouped * 10)], "3×")}
    for rows in (1000, 100, 10):
        lines = (clean * 10)[: 1000 * rows]
        parts = [saved(f"{rows}-{n}.csv", lines[n * rows : (n + 1) * rows]) for n in range(1000)]
        jobs[f"1,000 files of {rows:,} rows"] = lines, parts, "5×"
    spaced = [line + "\n" * 10_000_000 for line in clean[:5]]
    jobs["50,000,000 blank lines"] = clean[:9], [saved("blank.csv", spaced + clean[5:9])], "seconds"
    print("| Input | Time | One clean file | Ratio | Target |\n|---|---|---|---|---|")
    for name, (lines, paths, target) in jobs.items():
        commands = [
            ("-m", "arraypca", "analyze", *files, "--json") for files in (paths, [saved("clean.csv", lines)])
        ]
        ours, theirs = (json.loads(run(*command)[2])["ratios"] for command in commands)
        assert np.allclose(ours, theirs, rtol=0, atol=1e-10)
        rounds = [[run(*command)[0] for command in commands] for _ in range(repeats)]
        slow, fast = map(statistics.median, zip(*rounds, strict=True))
        print(f"| {name} | {slow:.2f} s | {fast:.2f} s | {slow / fast:.1f}× | {target} |", flush=True)


def analyze_and_transform(path: Path, model: Path, *options: object) -> str:
    """Two cells of a table, each with the peak memory and the time of one run."""
    results = [
        run("-m", "arraypca", "analyze", path, *options, "--save", model),
        run("-m", "arraypca", "transform", model, path),
    ]
    return " | ".join(f"{megabytes:.0f} MB, {seconds:.1f} s" for seconds, megabytes, _ in results)


def memory(folder: Path, suffixes: list[str]) -> None:
    print("| File | `analyze` | `transform` |\n|---|---|---|")
    model = folder / "model.npz"
    for suffix in suffixes:
        for size in (250e6, 2.5e9):
            rows = int(size / BYTES_PER_ROW)
            path = table(folder, rows, suffix)
            cells = analyze_and_transform(path, model, "-k", 2)
            print(
                f"| {rows:,} × {COLUMNS} {suffix}, {path.stat().st_size / 1e6:,.0f} MB | {cells} |",
                flush=True,
            )


def mixed(folder: Path) -> None:
    print("| File | `analyze` | `transform` | Target |\n|---|---|---|---|")
    run("-c", MIXED, folder / "mixed")
    model = folder / "mixed.npz"
    for path in (folder / "mixed.csv", folder / "mixed.parquet"):
        cells = analyze_and_transform(path, model, "--columns", "x0:x19", "-k", 5)
        print(f"| {path.name} | {cells} | 500 MB |", flush=True)


def main() -> None:
    if sys.argv[1:2] == ["write"]:
        write_table(Path(sys.argv[2]), int(sys.argv[3]))
        return
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=["speed", "untidy", "memory", "mixed"])
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--repeats", type=int, default=5, help="for speed and untidy")
    parser.add_argument(
        "--formats", nargs="+", choices=["csv", "parquet"], default=["csv", "parquet"], help="for memory"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        if arguments.measure == "speed":
            speed(folder, arguments.repeats)
        elif arguments.measure == "untidy":
            untidy(folder, arguments.repeats)
        elif arguments.measure == "mixed":
            mixed(folder)
        else:
            memory(folder, arguments.formats)


if __name__ == "__main__":
    main()

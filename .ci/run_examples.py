"""Run the ```python blocks of each Markdown page, in order, in a process and an empty folder of its own."""

import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def run(page):
    blocks = re.findall(r"^```python\n(.*?)^```", Path(page).read_text("utf-8"), re.DOTALL | re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "example.py"
        script.write_text("\n".join(blocks), "utf-8")
        environment = {**os.environ, "MPLBACKEND": "Agg"}
        result = subprocess.run(
            [sys.executable, script], cwd=folder, env=environment, capture_output=True, text=True
        )
    print(
        f"{page}: {len(blocks)} examples {'FAILED' + os.linesep + result.stderr if result.returncode else 'ran'}"
    )
    return result.returncode


if __name__ == "__main__":
    with ThreadPoolExecutor(2) as pool:
        sys.exit(any(list(pool.map(run, sys.argv[1:]))))

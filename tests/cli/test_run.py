import os
import subprocess
import sys

import pytest

SHOWS_ITSELF = """
import atexit, os, sys
assert "numpy" not in sys.modules
print(__name__, __file__, sys.argv, sys.path[0], sys.stdin.read(), sys.modules["__main__"].__dict__ is globals())
print("to standard error", file=sys.stderr)
sys.exit(7)
"""
SEARCHES = """
import importlib.util
assert importlib.util.find_spec("sklearn.decomposition")
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

def accuracy(pipeline, X, y):
    assert getattr(pipeline[0], "backend_", "numpy") == "numpy"
    return pipeline.score(X, y)

pipeline, grid = make_pipeline(PCA(), LogisticRegression()), {"pca__n_components": [1, 2]}
search = GridSearchCV(pipeline, grid, scoring=accuracy, n_jobs=2, error_score="raise").fit(*load_iris(return_X_y=True))
print(PCA.__module__, search.cv_results_["mean_test_score"].round(4))
"""


def python(folder, *words):
    result = subprocess.run(
        [sys.executable, *words], cwd=folder, input="typed", capture_output=True, text=True
    )
    return result.returncode, result.stdout, result.stderr


def run(folder, *words):
    return python(folder, "-m", "arraypca", "run", *words)


@pytest.mark.parametrize("program", [["tool/main.py"], ["-m", "tool.main"], ["-m", "tool"]], ids=" ".join)
def test_a_program_sees_what_python_would_show_it(tmp_path, program):
    (tmp_path / "tool").mkdir()
    for name in ("main.py", "__main__.py"):
        (tmp_path / "tool" / name).write_text(SHOWS_ITSELF)
    words = [*program, "--backend", "its own", "-h", "--", "-m", ""]
    assert run(tmp_path, *words) == python(tmp_path, *words)
    assert run(tmp_path, "--backend", "numpy", *words)[0] == 7


def test_a_programs_error_keeps_its_traceback(tmp_path):
    (tmp_path / "main.py").write_text("raise ValueError('mine')")
    status, _, errors = run(tmp_path, "main.py")
    assert status == 1
    assert errors.endswith(python(tmp_path, "main.py")[2].partition("\n")[2])


def test_a_search_in_worker_processes(tmp_path):
    (tmp_path / "main.py").write_text(SEARCHES)
    assert run(tmp_path, "main.py") == (0, "arraypca [0.9333 0.96  ]\n", "")


def test_the_backend_is_the_one_asked_for(tmp_path):
    (tmp_path / "main.py").write_text(
        "from sklearn.decomposition import TruncatedSVD\nTruncatedSVD(1).fit([[1, 2], [3, 5]])"
    )
    status, _, errors = run(tmp_path, "--backend", "cupy:99", "main.py")
    assert status == 1
    assert "BackendUnavailableError" in errors


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "give a script"),
        (["absent.py"], "no file 'absent.py'"),
        (["--backend", "gpu", os.devnull], "not a backend"),
    ],
)
def test_a_mistyped_command(tmp_path, words, message):
    status, _, errors = run(tmp_path, *words)
    assert (status, errors.count("\n")) == (2, 1)
    assert message in errors


SPAWNING = """
import multiprocessing
import numpy as np
from sklearn.decomposition import PCA

class Mine(PCA):
    pass

def refitted(pca):
    return pca.fit(pca.inverse_transform(np.eye(3, 2)))

if __name__ == "__main__":
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        pca = pool.apply(refitted, (Mine(2).fit(np.eye(4)),))
    print(type(pca).__name__, pca.backend_, pca.transform(np.eye(4)).shape)
"""


def test_a_subclass_travels_to_a_spawned_worker_and_back(tmp_path):
    (tmp_path / "script.py").write_text(SPAWNING)
    command = [sys.executable, "-m", "arraypca", "run", tmp_path / "script.py"]
    assert subprocess.check_output(command, text=True, timeout=120) == "Mine numpy (4, 2)\n"


@pytest.mark.parametrize("name", ["absent", "absent.inner", "json.absent", "email"])
def test_no_such_module_is_one_message(name):
    result = subprocess.run(
        [sys.executable, "-m", "arraypca", "run", "-m", name], capture_output=True, text=True
    )
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert f"There is no module '{name}" in result.stderr

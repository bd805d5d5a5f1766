import asyncio
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import libraries
import numpy as np
import pytest
from oracle import assert_close, assert_same_fit, correlated

import arraypca
from arraypca import PCA, BackendUnavailableError, config_context, get_config, set_config

DATA = correlated(300, 6).astype("float32")
FITTED = ["components_", "explained_variance_", "explained_variance_ratio_", "cumulative_variance_ratio_"]
FITTED += ["singular_values_", "mean_", "scale_", "loadings_"]


def test_first_match_wins(monkeypatch):
    assert get_config() == {"backend": "input", "progress": False}
    monkeypatch.setenv("ARRAYPCA_BACKEND", "cupy:7")
    assert get_config()["backend"] == "cupy:7"
    set_config(backend="cupy:8")
    set_config(progress=True)
    assert get_config() == {"backend": "cupy:8", "progress": True}
    with config_context(backend="cupy:9"), config_context(progress=False):
        assert get_config() == {"backend": "cupy:9", "progress": False}
        assert PCA(backend="numpy").fit(DATA).backend_ == "numpy"
        with pytest.raises(BackendUnavailableError, match="cupy:9"):
            PCA().fit(DATA)
    assert get_config()["backend"] == "cupy:8"
    set_config(backend=None)
    assert get_config()["backend"] == "cupy:7"


def test_bad_settings_name_their_origin(monkeypatch):
    with pytest.raises(ValueError, match="backend='gpu' is not a backend"):
        set_config(backend="gpu")
    with pytest.raises(ValueError, match="progress"):
        set_config(progress="yes")
    monkeypatch.setenv("ARRAYPCA_BACKEND", "cuda")
    with pytest.raises(ValueError, match="ARRAYPCA_BACKEND='cuda'"):
        PCA().fit(DATA)


def test_a_context_belongs_to_its_thread_or_task():
    async def seen(name):
        with config_context(backend=name):
            await asyncio.sleep(0)
            return get_config()["backend"]

    async def both():
        return await asyncio.gather(seen("jax"), seen("torch"))

    assert asyncio.run(both()) == ["jax", "torch"]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(
            get_config
        ).result()  # In free-threaded Python, a thread starts with its creator's context.
        with config_context(backend="jax"):
            assert pool.submit(get_config).result()["backend"] == "input"


def test_results_come_back_in_kind(library, target, small_blocks):
    small_blocks(100)
    data, expected = library.convert(DATA), PCA(3, standardize=True).fit(DATA)
    pca = PCA(3, standardize=True, backend=target.backend).fit(data)
    assert pca.backend_ == target.backend
    assert all(library.holds(getattr(pca, name)) for name in FITTED)
    assert_same_fit(pca, expected, 1e-5)
    for given in (library, target):
        scores = pca.transform(given.convert(DATA))
        assert given.holds(scores)
        assert given.holds(pca.inverse_transform(scores))
        assert_close(scores, expected.transform(DATA), 1e-5)


def test_the_reported_backend_is_a_valid_choice(library):
    data = library.convert(DATA)
    name = PCA().fit(data).backend_
    assert name == (library.backend or ("numpy" if "numpy" in library.name else "input"))
    assert PCA(backend=name).fit(data).backend_ == name


def test_the_work_really_runs_on_the_backend(target, monkeypatch):
    from arraypca import _kernels as kernels

    seen, moments = [], kernels.moments
    monkeypatch.setattr(
        kernels, "moments", lambda z, diagonal: (seen.append(z.values), moments(z, diagonal))[1]
    )
    PCA(backend=target.backend).fit(DATA)
    assert seen
    assert all(map(target.holds, seen))


def test_float64_without_float64_is_refused(target):
    if target.has_float64:
        assert PCA(backend=target.backend).fit(DATA.astype(float)).components_.dtype == "float64"
        return
    with pytest.raises(TypeError, match="float32, set JAX_ENABLE_X64=1"):
        PCA(backend=target.backend).fit(DATA.astype(float))


def test_available_backends_are_those_that_work():
    present = {found.backend for found in map(libraries.find, libraries.NAMES) if not isinstance(found, str)}
    assert set(arraypca.available_backends()) == present - {None}


def test_a_model_keeps_its_backend_and_suggests_a_way_out():
    loaded = pickle.loads(pickle.dumps(PCA(2).fit(DATA).set_params(backend="cupy:9")))
    with pytest.raises(BackendUnavailableError, match=r'set_params\(backend="numpy"\)'):
        loaded.transform(DATA)
    assert loaded.set_params(backend="numpy").transform(DATA).shape == (300, 2)


def test_pytorch_settings_do_not_leak_in():
    torch = pytest.importorskip("torch")
    expected = PCA(3).fit_transform(DATA)
    with torch.autocast("cpu"), pytest.warns(UserWarning, match="detached"):
        assert_close(PCA(3).fit_transform(torch.tensor(DATA, requires_grad=True)), expected, 1e-5)
    coarse = torch.tensor(DATA).bfloat16()
    for backend in ("torch", "numpy"):
        assert_same_fit(PCA(3, backend=backend).fit(coarse), PCA(3).fit(coarse.float().numpy()), 1e-5)


def test_importing_and_fitting_load_no_other_array_library():
    code = (
        "import sys, arraypca; assert 'numpy' not in sys.modules; "
        "arraypca.Moments.of([[1], [2]]); assert not {'scipy', 'sklearn'} & set(sys.modules); "
        "arraypca.PCA(backend='auto').fit_transform([[1, 2], [3, 5], [0, 1]]); "
        "print(sorted({'cupy', 'torch', 'jax', 'dask'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_demanded_backend_that_is_absent_fails_the_run(tmp_path):
    (tmp_path / "jax.py").write_text("raise ImportError('absent')")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    environment = {**os.environ, "ARRAYPCA_TEST_BACKENDS": "numpy,jax", "PYTHONPATH": path}
    command = [sys.executable, "-m", "pytest", "--collect-only", __file__]
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode != 0
    assert "demands a backend that is absent. jax" in result.stderr


def test_progress_goes_to_standard_error(capsys):
    PCA().fit(DATA)
    assert capsys.readouterr() == ("", "")
    with config_context(progress=True):
        PCA().fit(iter(np.split(DATA, 3)))
    output = capsys.readouterr()
    assert (output.out, "3batch" in output.err) == ("", True)

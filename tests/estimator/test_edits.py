"""The fitted arrays are the model, in every library and on every device."""

import numpy as np
import pytest
from libraries import to_numpy
from oracle import assert_close, assert_eigenvalues, correlated, svd_pca

from arraypca import PCA, IncrementalPCA
from arraypca._backends import backend_of


def change(pca, name, place, value, library):
    """In place, where the library allows it."""
    if library.name == "jax":
        setattr(pca, name, getattr(pca, name).at[place].set(value))
        return
    with backend_of(pca.components_).active():
        getattr(pca, name)[place] = value


@pytest.mark.parametrize("width", [6, 210])
def test_each_edit_takes_effect(library, dtype, width):
    values = correlated(400, width).astype(dtype)
    rows = library.convert(values)
    pca = PCA(3, standardize=True, whiten=True).fit(rows)
    for name, place in [("components_", (1, 2)), ("mean_", 0), ("scale_", 3), ("explained_variance_", 2)]:
        pca.transform(rows)
        change(pca, name, place, 0.5, library)
        components, mean, scale, variances = (
            to_numpy(array).astype(float)
            for array in (pca.components_, pca.mean_, pca.scale_, pca.explained_variance_)
        )
        scores = (values - mean) / scale @ components.T / np.sqrt(variances)
        assert_close(pca.transform(rows), scores, 1e-5)
        assert_close(pca.transform(values), scores, 1e-5)
        restored = (scores * np.sqrt(variances)) @ components * scale + mean
        assert_close(pca.inverse_transform(library.array(scores, dtype)), restored, 1e-5)


def test_the_mean_keeps_its_further_digits_where_it_is_not_edited(library, rng):
    if not library.has_float64:
        pytest.skip("nanosecond times need float64")
    small = rng.integers(-50, 50, (200, 3))
    rows = library.convert(small + np.array([1_700_000_000_000_000_111, 1_700_000_000_000_000_111, 0]))
    pca = PCA(3).fit(rows)
    components, centred = to_numpy(pca.components_), small - small.mean(axis=0)
    assert_close(pca.transform(rows), centred @ components.T, 1e-12)
    change(pca, "mean_", 2, 7.0, library)
    centred[:, 2] = small[:, 2] - 7
    assert_close(pca.transform(rows), centred @ components.T, 1e-12)


@pytest.mark.parametrize("batch_rows", [3, 40])
@pytest.mark.parametrize("kind", [PCA, IncrementalPCA])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [(np.nan, "NaN at row 1, column 2"), (np.inf, "infinity at row 1"), (1e25, "Change the units")],
)
def test_a_failed_call_leaves_the_earlier_fit(library, kind, batch_rows, spoil, message):
    values = correlated(100, 5).astype("float32")
    spoiled = values[:batch_rows].copy()
    spoiled[1, 2] = spoil
    pca = kind(2).fit(library.convert(values[:50])).partial_fit(library.convert(values[50:53]))
    for method in (pca.partial_fit, pca.fit):
        with pytest.raises(ValueError, match=message):
            method(library.convert(spoiled))
    assert_eigenvalues(pca, svd_pca(values[:53])[0])
    assert_eigenvalues(pca.partial_fit(library.convert(values[53:])), svd_pca(values)[0])


@pytest.mark.parametrize("name", ["components_", "mean_", "scale_"])
def test_an_attribute_of_the_wrong_width_is_refused_before_a_kernel_reads_it(library, name):
    values = correlated(50, 6)
    pca = PCA(2, standardize=True).fit(library.array(values))
    setattr(pca, name, library.array(to_numpy(getattr(pca, name))[..., 2:]))
    with pytest.raises(ValueError, match=f"{name} .*6"):
        pca.transform(library.array(values))


@pytest.mark.parametrize("form", [lambda mean: mean[None], lambda mean: mean[:, None].astype(object), list])
def test_a_mean_in_another_form(library, form):
    values = correlated(50, 6)
    pca = PCA(2).fit(library.array(values))
    pca.mean_ = form(np.arange(6.0))
    expected = (values - np.arange(6)) @ to_numpy(pca.components_).T
    for route in (pca.transform, pca.projection()):
        assert_close(route(library.array(values)), expected, 1e-5)

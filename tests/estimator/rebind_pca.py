"""A pytest plugin that runs scikit-learn's installed tests on our estimators."""

import re

import libraries
import pytest

import arraypca

# Rebound on import, because the tests build estimators while they are being collected.
arraypca.patch_sklearn()

NO_RESTRICTION = "expects an error for something that we support"
EXPECTED_FAILURES = {
    r"test_sparse_pca_solver_error": NO_RESTRICTION,
    r"test_pca_validation\[.*(arpack|randomized)": NO_RESTRICTION,
    r"test_n_components_none\[.*arpack": "expects min(n, d) - 1 components, a restriction of ARPACK",
    r"test_n_components_mle_error": NO_RESTRICTION,
    r"test_array_api_error_and_warnings_on_unsupported_params": NO_RESTRICTION,
    r"test_pca_svd_solver_auto": "reads the private attribute _fit_svd_solver",
    r"test_pca_score\[": "expects whitening to lower the likelihood, which is wrong there",
    r"test_incremental_pca_sparse": NO_RESTRICTION,
    r"test_incremental_pca_validation": "expects its own words, and a first batch of at least k rows",
    r"test_too_many_components\[arpack-55": NO_RESTRICTION,
}


def pytest_collection_modifyitems(config, items):
    # Tests that never touch the estimator are about scikit-learn's private helpers.
    helpers = [
        item
        for item in items
        if {"_assess_dimension", "_infer_dimension"} & set(item.function.__code__.co_names)
    ]
    config.hook.pytest_deselected(items=helpers)
    items[:] = [item for item in items if item not in helpers]
    for item in items:
        assert item.module.PCA is arraypca.PCA
        if "cupy" in item.name and isinstance(reason := libraries.find("cupy"), str):
            item.add_marker(pytest.mark.skip(reason=reason))
        for pattern, reason in EXPECTED_FAILURES.items():
            if re.match(pattern, item.name):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=True))

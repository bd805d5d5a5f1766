import doctest

import pytest

import arraypca


@pytest.mark.parametrize("name", ["PCA", "IncrementalPCA", "TruncatedSVD", "Moments"])
def test_example(name):
    example = doctest.DocTestParser().get_doctest(
        getattr(arraypca, name).__doc__, {name: getattr(arraypca, name)}, name, None, 0
    )
    assert doctest.DocTestRunner().run(example) == (0, 2)

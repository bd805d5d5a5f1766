"""What a release says about itself."""

import re
from pathlib import Path

import arraypca


def test_the_version_is_the_changelogs_latest():
    changelog = (Path(__file__).parents[1] / "CHANGELOG.md").read_text("utf-8")
    assert re.search(r"^## (.*)", changelog, re.MULTILINE)[1] == arraypca.__version__

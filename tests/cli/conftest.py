import shlex
from types import SimpleNamespace

import pytest

from arraypca._cli import main


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        try:
            actual = main(shlex.split(command))
        except SystemExit as stop:
            actual = stop.code
        output = capsys.readouterr()
        assert actual == status, output.err
        return SimpleNamespace(out=output.out, err=output.err)

    return run

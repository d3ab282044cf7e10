import shlex

import pytest
from typer.testing import CliRunner

from fastcs.cli.main import app


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Run a command line in an empty folder, and require its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run

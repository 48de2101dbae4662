import pytest
from typer.testing import CliRunner

from robustcvx.cli import app
from tests.harness.conftest import without_figures  # noqa: F401


@pytest.fixture(scope="session")
def robustcvx():
    """Runs the command, and checks its exit status."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke

import pytest
from typer.testing import CliRunner

from robustcvx.cli import app


@pytest.fixture(scope="session")
def robustcvx():
    """Runs the command, and checks its exit status."""

    def invoke(*arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return invoke


@pytest.fixture(scope="module")
def without_figures():
    """For tests that look at no figure: drawing takes most of a small run's time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("robustcvx.harness.reports.report._write_figures", lambda *_: [])
        yield

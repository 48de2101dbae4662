import pytest
from typer.testing import CliRunner

from robustcvx.cli import app


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_list_escapes_what_the_outputs_encoding_lacks(robustcvx, encoding):
    whole = robustcvx("list").stdout
    result = CliRunner(charset=encoding).invoke(app, ["list"], catch_exceptions=False)
    assert result.exit_code == 0
    assert result.stdout_bytes == whole.encode(encoding, "backslashreplace")
    assert result.stdout != whole

import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from robustcvx import InputError
from robustcvx.datasets import sources


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A source on a local server. Returns the file that is served."""
    file = tmp_path / "site" / "commit" / "data.bin"
    file.parent.mkdir(parents=True)
    file.write_bytes(b"numbers")
    source = sources.Source("set", "commit", file.name, hashlib.sha256(b"numbers").hexdigest())
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(sources, "RAW_FILES", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(sources.SOURCES, file.name, source)
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv(sources.DATA_VARIABLE)
        yield file
        server.shutdown()


def test_a_file_is_downloaded_once(served):
    assert sources.data_file(served.name).read_bytes() == b"numbers"
    served.unlink()
    assert sources.data_file(served.name).read_bytes() == b"numbers"


def test_a_download_with_another_hash_is_refused(served):
    served.write_bytes(b"tampered")
    with pytest.raises(InputError, match=r"(?s)SHA256.*ROBUSTCVX_DATA"):
        sources.data_file(served.name)


def test_a_named_folder_is_used_and_nothing_is_downloaded(served, tmp_path, monkeypatch):
    monkeypatch.setenv(sources.DATA_VARIABLE, str(tmp_path))
    with pytest.raises(InputError, match=r"has no data\.bin"):
        sources.data_file(served.name)
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / served.name).write_bytes(b"mine")
    assert sources.data_file(served.name).read_bytes() == b"mine"
    assert sources.data_file(served.name, served.parent) == served


@pytest.mark.parametrize("name", sources.SOURCES)
def test_the_hashes_are_those_of_the_published_files(name):
    try:
        path = sources.data_file(name)
    except InputError:
        pytest.skip("needs other people's data")
    assert hashlib.sha256(path.read_bytes()).hexdigest() == sources.SOURCES[name].sha256

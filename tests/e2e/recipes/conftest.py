"""Git repositories and a web server of the test's own."""

import base64
import functools
import http.server
import subprocess
import threading

import pytest
from support.repository import Repository


class Handler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        login = self.server.login
        if login and self.headers["Authorization"] != "Basic " + base64.b64encode(login.encode()).decode():
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="test"')
            self.end_headers()
        else:
            super().do_GET()

    def log_message(self, *_):
        pass


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "served/repo")


@pytest.fixture
def web(tmp_path, repository):
    """Serves the repository's folder at `url`. With `login` set to USER:PASSWORD it asks for that."""
    handler = functools.partial(Handler, directory=repository.folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.paths, server.login, server.url = [], None, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def no_public_repositories(sortie, tmp_path):
    for name in ("TRAINING_LAUNCHER_GIT", "TRAINING_ADAPTER_GIT", "TRAINING_NEURON_GIT"):
        sortie.env[name] = str(tmp_path / "served/repo")


@pytest.fixture
def errors(sortie):
    """The code and key of each error of a command that must be refused."""

    def of(*words):
        findings = sortie.json(*words, status=2)["findings"]
        return [(each["code"], each["key"]) for each in findings if each["severity"] == "error"]

    return of


@pytest.fixture
def stored_bytes(sortie):
    """All that Sortie has written, with archives unpacked."""

    def read():
        files = [path for path in sortie.home.rglob("*") if path.is_file()]
        unpacked = [subprocess.check_output(["gzip", "-dc", path]) for path in files if path.name.endswith(".gz")]
        return b"".join([*(path.read_bytes() for path in files), *unpacked])

    return read

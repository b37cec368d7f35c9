"""`probe` drives the aws and staging layers through probe.cpp, in the `sortie` fixture's clean environment."""

import json
import subprocess
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.sortie import PROGRAM


class Probe:
    """One process with one session. `said` holds what the last command told its Progress."""

    def __init__(self, env):
        self.process = subprocess.Popen(
            [PROGRAM.with_name("aws_probe")], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.said = []

    def send(self, verb, **command):
        print(json.dumps({"do": verb, **command}, default=str), file=self.process.stdin, flush=True)

    def receive(self):
        outcome = json.loads(self.process.stdout.readline())
        self.said = outcome["said"]
        return outcome

    def __call__(self, verb, **command):
        self.send(verb, **command)
        outcome = self.receive()
        assert "error" not in outcome
        return outcome["result"]

    def fails(self, verb, **command):
        self.send(verb, **command)
        return self.receive()["error"]


@pytest.fixture
def probe(sortie):
    """`probe(bed, NAME=value)` starts one. None removes a variable."""
    started = []

    def start(bed, **variables):
        env = sortie.env | bed.env | variables
        started.append(Probe({name: str(value) for name, value in env.items() if value is not None}))
        return started[-1]

    yield start
    for each in started:
        try:
            each.process.communicate(timeout=120)
        finally:
            each.process.kill()
    assert [each.process.returncode for each in started] == [0] * len(started)


@pytest.fixture
def bucket(minio):
    """The URI of a new bucket in MinIO."""
    name = uuid.uuid4().hex
    minio.client().create_bucket(Bucket=name)
    return f"s3://{name}"


@pytest.fixture
def json_server():
    """`json_server(answer)` gives every request that answer on loopback, and keeps `requests`."""
    started = []

    def start(answer, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def respond(self):
                self.rfile.read(int(self.headers.get("Content-Length", 0)))
                server.requests.append((self.path, self.headers))
                body = json.dumps(answer).encode()
                self.send_response(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_GET = do_POST = respond

        server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests = []
        server.url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        started.append(server)
        return server

    yield start
    for server in started:
        server.shutdown()
        server.server_close()

"""HTTP/1.1 with keep-alive, a thread for each connection."""

import contextlib
import io
import re
import socket
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl, unquote

from beds.aws.faults import Dropped
from beds.aws.wire import Call


class Listener:
    """Serves a listening socket with `answer(call) -> Reply` until closed."""

    def __init__(self, listening, answer):
        self.url = "http://{}:{}".format(*listening.getsockname())
        self.answer = answer
        self._sockets = [listening]
        threading.Thread(target=self._accept, args=[listening], daemon=True).start()

    def close(self):
        for each in self._sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)

    def _accept(self, listening):
        with listening, contextlib.suppress(OSError):
            while True:
                connection, peer = listening.accept()
                self._sockets.append(connection)
                threading.Thread(target=self._converse, args=[connection, peer], daemon=True).start()

    def _converse(self, connection, peer):
        with connection, contextlib.suppress(OSError, EOFError, Dropped):
            _Handler(connection, peer, self)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        reply = self.server.answer(self._read_call())
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = respond

    def log_message(self, *_):
        pass

    def _read_call(self):
        if self.headers.get("Transfer-Encoding") == "chunked":
            body = _read_chunks(self.rfile)
        else:
            body = _read_exactly(self.rfile, int(self.headers.get("Content-Length", 0)))
        if self.headers.get("x-amz-content-sha256", "").startswith("STREAMING-"):
            body = _read_chunks(io.BytesIO(body))
        path, _, query = self.path.partition("?")
        query = dict(parse_qsl(query, keep_blank_values=True))
        credential = self.headers.get("Authorization") or query.get("X-Amz-Credential", "")
        scope = re.search(r"([^/=]+)/\d{8}/([^/]+)/([^/]+)/aws4_request", credential)
        access_key, region, service = scope.groups() if scope else ("", "", "")
        return Call(service, self.command, unquote(path), query, self.headers, body, access_key, region)


def _read_exactly(stream, size):
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data


def _read_chunks(stream):
    """HTTP's chunked coding. aws-chunked is the same, with signatures as extensions and a checksum as a trailer."""
    chunks = []
    while True:
        line = stream.readline()
        if not line:
            raise EOFError
        size = int(line.partition(b";")[0], 16)
        if size == 0:
            break
        chunks.append(_read_exactly(stream, size))
        stream.readline()
    while stream.readline().strip():
        pass
    return b"".join(chunks)

"""The least of AWS that a submission needs, on loopback.

The tests' scripted server checks and keeps every request, which would be most of what a benchmark measured. This one
reads each body whole, and keeps only an object's size and metadata.
"""

import contextlib
import io
import json
import socket
import threading
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import unquote

ACCOUNT = "123456789012"
REGION = "us-west-2"
IDENTITY = f"""<GetCallerIdentityResponse><GetCallerIdentityResult><Account>{ACCOUNT}</Account><UserId>bench</UserId>
<Arn>arn:aws:iam::{ACCOUNT}:user/bench</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>"""
LINES_OF_A_NODE = 4000
ETAG = '"0"'

Headers = dict[str, str]


@dataclass
class Reply:
    body: str = ""
    headers: Headers = field(default_factory=dict)
    status: int = 200


@dataclass
class Stored:
    size: int
    metadata: Headers


class Server:
    def __init__(self) -> None:
        self.calls: Counter[str] = Counter()
        self.objects: dict[str, Stored] = {}
        self._uploads: dict[str, Stored] = {}
        self._node_counts: dict[str, int] = {}
        self._lock = threading.Lock()
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def variables(self) -> dict[str, str]:
        return {
            "AWS_ACCESS_KEY_ID": "made-up",
            "AWS_SECRET_ACCESS_KEY": "made-up",
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": self.url,
            # The SDK ignores the endpoint for some calls. They end here, refused.
            "https_proxy": self.url,
        }

    def _accept(self) -> None:
        while True:
            connection, _ = self._socket.accept()
            threading.Thread(target=self._converse, args=[connection], daemon=True).start()

    def _converse(self, connection: socket.socket) -> None:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with connection, connection.makefile("rb") as stream, contextlib.suppress(OSError):
            while line := stream.readline():
                method, target, _ = line.decode().split()
                headers = read_headers(stream)
                if "expect" in headers:
                    connection.sendall(b"HTTP/1.1 100 Continue\r\n\r\n")
                body = stream.read(int(headers.get("content-length", 0)))
                with self._lock:
                    reply = self._answer(method, target, headers, body)
                content = reply.body.encode()
                lines = {"content-length": str(len(content)), **reply.headers}
                head = f"HTTP/1.1 {reply.status} -\r\n" + "".join(f"{key}: {value}\r\n" for key, value in lines.items())
                connection.sendall(head.encode() + b"\r\n" + content)

    def _answer(self, method: str, target: str, headers: Headers, body: bytes) -> Reply:
        if method == "CONNECT":
            return Reply(status=403)
        if operation := headers.get("x-amz-target", "").rpartition(".")[2]:
            self.calls[operation] += 1
            return Reply(json.dumps(self._call(operation, body)), {"content-type": "application/x-amz-json-1.1"})
        if target == "/":
            return Reply(IDENTITY)
        path, _, query = target.partition("?")
        return self._s3(method, unquote(path), query, headers, len(body))

    def _call(self, operation: str, body: bytes) -> object:
        request = json.loads(body)
        if name := request.get("TrainingJobName"):
            if operation == "CreateTrainingJob":
                self._node_counts[name] = request["ResourceConfig"]["InstanceCount"]
            arn = f"arn:aws:sagemaker:{REGION}:{ACCOUNT}:training-job/{name}"
            return {"TrainingJobArn": arn, "TrainingJobName": name, "TrainingJobStatus": "Completed"}
        if operation == "DescribeLogStreams":
            name = request["logStreamNamePrefix"].rstrip("/")
            streams = [f"{name}/algo-{rank + 1}-1700000000" for rank in range(self._node_counts[name])]
            return {"logStreams": [{"logStreamName": stream} for stream in streams]}
        steps = range(0 if "nextToken" in request else LINES_OF_A_NODE)
        events = [{"timestamp": 1700000000000 + step, "message": f"step={step} loss=0.{step:060}"} for step in steps]
        return {"events": events, "nextForwardToken": "end"}

    def _s3(self, method: str, path: str, query: str, headers: Headers, size: int) -> Reply:
        metadata = {key: value for key, value in headers.items() if key.startswith("x-amz-meta-")}
        if path.strip("/").count("/") == 0:
            return Reply()  # Every bucket exists.
        if method == "HEAD":
            if not (found := self.objects.get(path)):
                return Reply(status=404)
            return Reply(headers={"content-length": str(found.size), "etag": ETAG, **found.metadata})
        if query.startswith("uploads"):
            self._uploads[path] = Stored(0, metadata)
            return Reply("<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
        if "partNumber" in query:
            self._uploads[path].size += size
        elif "uploadId" in query:
            self.objects[path] = self._uploads.pop(path)
        elif source := headers.get("x-amz-copy-source"):
            self.objects[path] = Stored(self.objects["/" + unquote(source)].size, metadata)
        else:
            self.objects[path] = Stored(size, metadata)
        return Reply(f"<Result><ETag>{ETAG}</ETag></Result>", {"etag": ETAG})


def read_headers(stream: io.BufferedReader) -> Headers:
    headers = {}
    while line := stream.readline().strip():
        key, _, value = line.decode().partition(":")
        headers[key.lower()] = value.strip()
    return headers

"""Hands the credentials of a boto3 session to the program, never through an argument or a file."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import socket
import struct
import sys
import threading
from collections.abc import Iterator
from typing import Any

_KEY_VARIABLES = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
# botocore's names for where credentials came from.
_FROM_NO_PROFILE = ("explicit", "env")
_FROM_A_FILE = ("shared-credentials-file", "config-file")
_CLIENT = (
    "import socket, sys; s = socket.socket(socket.AF_UNIX); s.connect(chr(0) + sys.argv[1]);"
    "sys.stdout.write(s.makefile().read() or sys.exit('the boto3 session gave no keys'))"
)


def place_of(boto_session: Any) -> dict[str, str]:
    """The session's `region` and `profile`. A run remembers them, so the command line can reach its job later."""
    if boto_session is None:
        return {}
    place = {"region": boto_session.region_name} if boto_session.region_name else {}
    credentials = boto_session.get_credentials()
    if boto_session.profile_name != "default" and not (credentials and credentials.method in _FROM_NO_PROFILE):
        place["profile"] = boto_session.profile_name
    return place


@contextlib.contextmanager
def environment_for(boto_session: Any) -> Iterator[dict[str, str]]:
    """Our own environment, but with the session's identity. It holds until the block ends."""
    credentials = boto_session.get_credentials() if boto_session is not None else None
    if credentials is None:
        yield dict(os.environ)
        return
    replaced = (*_KEY_VARIABLES, "SORTIE_CREDENTIAL_PROCESS")
    environment = {name: value for name, value in os.environ.items() if name not in replaced}
    if boto_session.profile_name in boto_session.available_profiles:
        environment["AWS_PROFILE"] = boto_session.profile_name
    if hasattr(credentials, "refresh_needed"):
        with _serve(credentials) as command:
            yield environment | {"SORTIE_CREDENTIAL_PROCESS": command}
    elif credentials.method in _FROM_A_FILE:
        yield environment  # The program reads the file again when a tool has renewed the credentials in it.
    else:
        keys = zip(_KEY_VARIABLES, (credentials.access_key, credentials.secret_key, credentials.token))
        yield environment | {name: value for name, value in keys if value}


@contextlib.contextmanager
def _serve(credentials: Any) -> Iterator[str]:
    """Gives a command that prints the current credentials. Only boto3 knows how to renew them."""
    name = f"sortie-keys-{os.urandom(16).hex()}"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("\0" + name)
        listener.listen()
        threading.Thread(target=_answer_all, args=(listener, credentials), daemon=True).start()
        try:
            yield shlex.join([sys.executable, "-I", "-S", "-c", _CLIENT, name])
        finally:
            listener.shutdown(socket.SHUT_RDWR)


def _answer_all(listener: socket.socket, credentials: Any) -> None:
    while True:
        try:
            connection, _ = listener.accept()
        except OSError:
            return
        with connection:
            try:
                if _user_of(connection) == os.geteuid():
                    connection.sendall(_as_process_output(credentials))
            except Exception as error:  # A user's own provider may raise anything. The program may ask again.
                print(f"sortie: the boto3 session could not renew its keys: {error}", file=sys.stderr)


def _user_of(connection: socket.socket) -> int:
    ucred = struct.Struct("iII")
    return int(ucred.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, ucred.size))[1])


def _as_process_output(credentials: Any) -> bytes:
    keys = credentials.get_frozen_credentials()
    answer = {"AccessKeyId": keys.access_key, "SecretAccessKey": keys.secret_key, "SessionToken": keys.token or ""}
    # Without it the program asks again only once AWS has refused the credentials.
    if expiry := getattr(credentials, "_expiry_time", None):
        answer["Expiration"] = expiry.isoformat()
    return json.dumps(answer).encode()

"""Unpacking the code into a folder that other nodes may be filling, or running from, at the same time."""

from __future__ import annotations

import os
import shutil
import tarfile
import zlib

from ..base.files import lies_within, locked, replacing
from ..base.outcome import CannotStart


def unpack(bundle: str, folder: str, stamp_path: str) -> None:
    """The lock only saves work. Where the file system has none, each node puts the same whole files in place."""
    fingerprint = _fingerprint(bundle)
    with locked(stamp_path) as stamp:
        if stamp.read() == fingerprint:
            return
        try:
            extract(bundle, folder)
            stamp.seek(0)
            stamp.write(fingerprint)
        except OSError as error:
            error.filename = error.filename or stamp_path
            raise


def _fingerprint(bundle: str) -> bytes:
    """A gzip file ends with the checksum and the length of its content. unpack_code.sh writes the same."""
    size = os.path.getsize(bundle)
    with open(bundle, "rb") as file:
        file.seek(max(size - 8, 0))
        return f"{size:020} {file.read().hex():16}\n".encode()


def extract(bundle: str, folder: str, only: str | None = None, keeps_times: bool = False) -> None:
    """With `only`, just that folder at the archive's top."""
    root = os.path.realpath(folder)
    try:
        with tarfile.open(bundle, encoding="utf-8") as archive:
            for member in archive:
                if only and os.path.normpath(member.name).partition("/")[0] != only:
                    continue
                path = _place_of(member, root)
                os.makedirs(path if member.isdir() else os.path.dirname(path), exist_ok=True)
                if member.issym():
                    with replacing(path) as draft:
                        os.symlink(member.linkname, draft)
                elif member.isfile() or member.islnk():
                    _write_file(archive, member, path)
                    if keeps_times:
                        os.utime(path, (member.mtime, member.mtime))
    except (tarfile.TarError, EOFError, zlib.error, KeyError) as error:
        raise CannotStart(f"{bundle} is not a whole .tar.gz archive: {error}") from error


def _place_of(member: tarfile.TarInfo, root: str) -> str:
    path = os.path.normpath(os.path.join(root, member.name))
    # A file replaces a link of its own name, so only the links above it could lead outside the folder.
    written_in = os.path.realpath(path if member.isdir() else os.path.dirname(path))
    if not lies_within(written_in, root):
        raise CannotStart(f"the archive of the code holds {member.name!r}, which lies outside the code folder")
    return path


def _write_file(archive: tarfile.TarFile, member: tarfile.TarInfo, path: str) -> None:
    content = archive.extractfile(member)
    if content is None:
        return
    mode = 0o777 if member.mode & 0o100 else 0o666
    with replacing(path) as draft, open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
        shutil.copyfileobj(content, file, 1 << 20)

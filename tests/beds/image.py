"""Container images made of this machine's own files, since no public registry is reachable from a bed."""

import hashlib
import io
import json
import os
import re
import subprocess
import tarfile
from pathlib import Path

from support.engines import program, require

BASE_IMAGE = "bed.test/base:1"
TORCH_IMAGE = "bed.test/torch:1"
USER_IMAGE = "bed.test/base:user"
USER_TORCH_IMAGE = "bed.test/torch:user"
USER = 1000  # As with a bare `USER 1000`, it has no name and no home.
_PYTHON = Path("/usr/bin/python3")
# conda-forge's programs link these, and Debian's no longer do.
_OLD_LIBC_PARTS = ("librt.so.1", "libdl.so.2", "libpthread.so.0", "libutil.so.1")
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def write_images(archive, torch_prefix):
    """Writes what `docker load` and `ctr images import` read: busybox, bash and Debian's Python, under four names.

    A torch image's PATH starts with the torch environment, which must be mounted at its own path. A user image does
    not run as root.
    """
    layer = archive.with_name("layer.tar")
    _write_layer(layer)
    with open(layer, "rb") as content:
        digest = hashlib.file_digest(content, "sha256").hexdigest()
    plain, torch = "/usr/bin:/bin", f"{torch_prefix}/bin:/usr/bin:/bin"
    images = {
        BASE_IMAGE: (plain, ""),
        TORCH_IMAGE: (torch, ""),
        USER_IMAGE: (plain, str(USER)),
        USER_TORCH_IMAGE: (torch, str(USER)),
    }
    with tarfile.open(archive, "w") as tar:
        tar.add(layer, "layer.tar")
        manifest = []
        for index, (name, (path, user)) in enumerate(images.items()):
            _add_text(tar, f"{index}.json", json.dumps(_config(path, user, digest)))
            manifest.append({"Config": f"{index}.json", "RepoTags": [name], "Layers": ["layer.tar"]})
        _add_text(tar, "manifest.json", json.dumps(manifest))
    layer.unlink()


def _config(path, user, layer_digest):
    return {
        "architecture": _ARCHITECTURES[os.uname().machine],
        "os": "linux",
        # The command makes it a pod's pause image too.
        "config": {"Env": [f"PATH={path}"], "User": user, "Cmd": ["sleep", "inf"]},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{layer_digest}"]},
        "history": [{"created_by": "tests/beds/image.py"}],
    }


def _write_layer(layer):
    require(_PYTHON.exists(), f"{_PYTHON}: apt-get install python3")
    busybox = program("busybox", "busybox-static")
    library = Path("/usr/lib", _PYTHON.resolve().name)
    programs = [_PYTHON, Path("/bin/bash"), Path("/usr/bin/env")]
    linked = subprocess.check_output(["ldd", *programs, *library.glob("lib-dynload/*.so")], text=True)
    libraries = set(re.findall(r"/\S+(?= \()", linked))
    libraries.update(str(path) for name in _OLD_LIBC_PARTS for path in Path("/lib").glob(f"*/{name}"))
    with tarfile.open(layer, "w", dereference=True) as tar:
        for path in [*programs, *sorted(libraries)]:
            tar.add(path)
        tar.add(library, filter=lambda member: None if re.search(r"/(config-3[^/]*|test)$", member.name) else member)
        tar.add(busybox, "bin/busybox")
        for applet in set(subprocess.check_output([busybox, "--list"], text=True).split()) - {"busybox"}:
            _add_entry(tar, f"bin/{applet}", type=tarfile.SYMTYPE, linkname="busybox")
        _add_entry(tar, "usr/bin/python", type=tarfile.SYMTYPE, linkname="python3")
        _add_entry(tar, "tmp", type=tarfile.DIRTYPE, mode=0o1777)
        _add_entry(tar, "root", type=tarfile.DIRTYPE, mode=0o755)
        _add_text(tar, "etc/passwd", "root:x:0:0:root:/root:/bin/sh\n")
        _add_text(tar, "etc/group", "root:x:0:\n")


def _add_entry(tar, name, content=None, **fields):
    member = tarfile.TarInfo(name)
    for field, value in fields.items():
        setattr(member, field, value)
    tar.addfile(member, content)


def _add_text(tar, name, text):
    _add_entry(tar, name, io.BytesIO(text.encode()), size=len(text.encode()))

"""Making inputs appear where the script looks. Every node that shares the code makes the same links."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress

from ..base.files import lies_within, replacing
from ..base.outcome import CannotStart
from .spec import Folders, Spec


def link_inputs(spec: Spec, host: str, folders: Folders) -> None:
    code = os.path.realpath(folders.code)
    for name, channel in spec.channels.items():
        source = spec.path(channel["path"], host)
        if not channel.get("at") or not os.path.exists(source):  # as on a node of another instance group
            continue
        # A channel is a folder, even for an input that is one file.
        file = channel.get("file")
        if file and os.path.isfile(os.path.join(source, file)) and os.listdir(source) == [file]:
            source = os.path.join(source, file)
        place = os.path.join(code, channel["at"])
        if not lies_within(os.path.realpath(os.path.dirname(place)), code):
            raise CannotStart(f"the input {name} cannot be at {channel['at']}: a link there leads out of the code")
        os.makedirs(os.path.dirname(place), exist_ok=True)
        _link(source, place)
    if spec.code_channel:
        os.makedirs(os.path.join(folders.input, "data"), exist_ok=True)
        _link(folders.code, os.path.join(folders.input, "data", "code"))


def _link(source: str, place: str) -> None:
    """A folder of the code keeps its other files, such as the script that prepares the data."""
    if os.path.isdir(place) and not os.path.islink(place):
        if os.path.isdir(source):
            for name in [] if os.path.samefile(source, place) else os.listdir(source):
                _link(os.path.join(source, name), os.path.join(place, name))
            return
        shutil.rmtree(place, ignore_errors=True)
    with suppress(OSError):
        if os.readlink(place) == source:
            return
    with replacing(place) as draft:
        os.symlink(source, draft)

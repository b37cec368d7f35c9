"""What uv, or else pip, is told for a pyproject.toml and its uv.lock."""

from __future__ import annotations

import importlib
import os
import re
import shutil
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator

from ..base.files import write_text
from ..base.outcome import CannotStart, Unready, say

TOML_READERS = ("tomllib", "tomli", "pip._vendor.tomli", "pip._vendor.toml")
INSTALL_UV = "Put uv on PATH there, as with the `setup` line `pip install uv`."
STAND_IN_MARK = "sortie-stand-in"


class Project:
    """`alone` means that the file was packed without the project's sources."""

    def __init__(self, file: str, alone: bool) -> None:
        self._file = Path(file)
        self.folder = os.path.dirname(file)
        self._lock = self._file.with_name("uv.lock")
        self._alone = alone
        text = self._file.read_text(encoding="utf-8-sig")
        names_index = re.search(r"^\s*(default\s*=\s*true|(index-url|no-index)\s*=)", text, re.MULTILINE)
        self.chooses_index = bool(names_index) or self._lock.exists() or self._file.with_name("uv.toml").exists()
        # As uv decides it.
        chosen = re.search(r"^\s*package\s*=\s*(true|false)\b", text, re.MULTILINE)
        builds = chosen[1] == "true" if chosen else re.search(r"^\s*\[build-system]", text, re.MULTILINE)
        self._itself = ["--editable", self.folder] if builds and not alone else []

    def uv_words(self) -> list[str]:
        if not self._lock.exists():
            return ["pip", "install", "--requirement", str(self._file), *self._itself]
        return ["sync", "--frozen", "--inexact", "--no-dev", *(["--no-install-project"] if self._alone else [])]

    def pip_words(self, scratch: str, has_own_index: bool) -> list[str]:
        """pip reads neither the lock nor [tool.uv]. It is told what they say, or not started."""
        settings = _read_toml(self._file)
        project = settings.get("project", {})
        if not self._itself and (not project or "dependencies" in project.get("dynamic", [])):
            raise CannotStart(
                f"{self._file.name} does not list its dependencies under [project]",
                "List them there, or give a requirements.txt.",
            )
        wanted = self._itself or project.get("dependencies", [])
        if self._lock.exists():
            say("there is no uv here, so pip installs the versions of uv.lock")
            return wanted and [*self._pins(os.path.join(scratch, "locked.txt"), has_own_index), *wanted]
        if {"sources", "index", "index-url", "find-links"} & settings.get("tool", {}).get("uv", {}).keys():
            raise Unready(f"only uv knows the sources in [tool.uv] of {self._file.name}, and it is missing", INSTALL_UV)
        return list(wanted)

    def _pins(self, path: str, has_own_index: bool) -> list[str]:
        packages = [each for each in _read_toml(self._lock).get("package", []) if "." not in each["source"].values()]
        write_text(path, "".join(map(self._pin, packages)))
        registries = sorted({each["source"]["registry"] for each in packages if "registry" in each["source"]})
        indexes = [each for each in registries if "://" in each]
        if len(indexes) > 1:  # pip would ask each for the others' packages.
            raise Unready("only uv can follow a uv.lock with several indexes, and it is missing", INSTALL_UV)
        folders = [f"--find-links={os.path.join(self.folder, each)}" for each in registries if each not in indexes]
        return ["--constraint", path, *folders, *(f"--index-url={each}" for each in indexes if not has_own_index)]

    def _pin(self, package: dict[str, Any]) -> str:
        source = package["source"]
        local = source.get("path") or source.get("directory") or source.get("editable")
        if "registry" in source:
            pin = f"=={package['version']}"
        elif local or "url" in source:
            pin = " @ " + (Path(self.folder, local).resolve().as_uri() if local else source["url"])
        else:
            raise Unready(f"only uv can install {package['name']} as uv.lock has it, and it is missing", INSTALL_UV)
        markers = " or ".join(f"({each})" for each in package.get("resolution-markers", []))
        return f"{package['name']}{pin}{markers and ' ; ' + markers}\n"


def _read_toml(path: Path) -> dict[str, Any]:
    for name in TOML_READERS:
        with suppress(ImportError):
            reader = importlib.import_module(name)
            try:
                return dict(reader.loads(path.read_text(encoding="utf-8-sig")))
            except ValueError as error:
                raise CannotStart(f"{path.name} is not TOML: {error}") from error
    raise Unready(f"nothing here can read {path.name}: there is no uv, no pip and no Python 3.11", INSTALL_UV)


@contextmanager
def seen_by_uv(folders: list[str], target: str) -> Iterator[None]:
    """uv looks in `target` alone, and would download again what `folders` have. So it finds their metadata there."""
    for info in (info for folder in folders for info in Path(folder).glob("*.dist-info")):
        stand_in = Path(target, info.name)
        if (info / "METADATA").exists() and not any(Path(target).glob(f"{info.name.partition('-')[0]}-*.dist-info")):
            stand_in.mkdir()
            shutil.copyfile(info / "METADATA", stand_in / "METADATA")
            (stand_in / STAND_IN_MARK).touch()
            own_files = ("METADATA", "RECORD", STAND_IN_MARK)
            (stand_in / "RECORD").write_text("".join(f"{info.name}/{name},,\n" for name in own_files))
    yield
    for mark in list(Path(target).glob(f"*.dist-info/{STAND_IN_MARK}")):
        shutil.rmtree(mark.parent)

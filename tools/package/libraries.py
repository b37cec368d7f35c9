"""What the built files need at run time, and the conda-forge packages that it comes from."""

import json
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from package.commands import PackagingError, run

# No ELF header tells of these two kinds.
OPENED_BY_NAME = ["libarchive.so.13"]
COMPILED_IN = ["cli11", "fmt", "libgcc", "libstdcxx", "nlohmann_json", "simdutf"]  # Their headers hold code.

# conda-forge's pugixml has its licence text only at the end of its header.
_LICENCE = re.compile(r"share/(licenses/|doc/[^/]+/LICEN[CS]E)|include/pugixml\.hpp")
_GLIBC = re.compile(r"(ld-linux.*|lib(c|dl|m|pthread|resolv|rt|util))\.so\.\d+")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    build: str
    licence: str
    files: tuple[str, ...]
    unpacked: Path  # In the package manager's cache. Only there has it its `info` folder.

    def requirement(self) -> list[str]:
        """What a package that links this one must ask for."""
        exports = self._info() / "run_exports.json"
        stated = json.loads(exports.read_text()) if exports.exists() else {}
        return [*stated.get("weak", []), *stated.get("strong", [])] or [f"{self.name} >={self.version}"]

    def copy_licences(self, into: Path) -> None:
        texts = [path for path in sorted((self._info() / "licenses").rglob("*")) if path.is_file()]
        named = {str(path.relative_to(self._info() / "licenses")): path for path in texts}
        named |= {Path(file).name: self.unpacked / file for file in self.files if _LICENCE.match(file)}
        if not named:
            raise PackagingError(f"{self.name} has no licence text, so it cannot be bundled")
        for name, path in named.items():
            (into / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, into / name)

    def _info(self) -> Path:
        if not (self.unpacked / "info").is_dir():
            raise PackagingError(f"{self.unpacked} has left the package cache: remove the build environment, and retry")
        return self.unpacked / "info"


class Environment:
    def __init__(self, prefix: Path) -> None:
        self.prefix = prefix.resolve()
        self.packages = {each.name: each for each in map(_read_package, self.prefix.glob("conda-meta/*.json"))}
        self._owners = {self.prefix / file: each for each in self.packages.values() for file in each.files}

    def owner_of(self, library: Path) -> Package:
        if library.resolve() not in self._owners:
            raise PackagingError(f"{library} is neither glibc's nor from {self.prefix}")
        return self._owners[library.resolve()]

    def linked_by(self, files: Iterable[Path]) -> list[Path]:
        """The libraries that the files themselves use, glibc's aside."""
        names = {name for file in files for name in run("patchelf", "--print-needed", file).split()}
        return [self.prefix / "lib" / name for name in sorted({*names, *OPENED_BY_NAME}) if not _GLIBC.fullmatch(name)]

    def loaded_with(self, files: Iterable[Path]) -> list[Path]:
        """Those, and all that they use in turn, each under the name that it is looked for by."""
        found = {library.name: library for library in self.linked_by(files)}
        for name, path in re.findall(r"^\t(\S+) => (.+?)(?: \(0x\w+\))?$", run("ldd", *found.values()), re.MULTILINE):
            if path == "not found":
                raise PackagingError(f"{name} is needed, and is not in {self.prefix}")
            if not _GLIBC.fullmatch(name):
                found[name] = Path(path)
        return sorted(found.values())

    def write_licences(self, bundled: Iterable[Path], into: Path) -> None:
        """Those of the bundled libraries and of what is compiled in, with a list of them."""
        packages = {*map(self.owner_of, bundled), *(self.packages[name] for name in COMPILED_IN)}
        lines = ["Sortie holds code from these conda-forge packages. Each one's recipe names its source.", ""]
        for package in sorted(packages, key=lambda each: each.name):
            package.copy_licences(into / package.name)
            lines.append(f"{package.name} {package.version} {package.build}: {package.licence}")
        (into / "README").write_text("\n".join(lines) + "\n")


def binaries_in(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.rglob("*")) if path.is_file() and not path.is_symlink() and _is_elf(path)]


def oldest_glibc_for(files: Iterable[Path]) -> tuple[int, int]:
    versions = re.findall(r"Name: GLIBC_(\d+)\.(\d+)", run("readelf", "--version-info", "--wide", *files))
    return max((int(major), int(minor)) for major, minor in versions)


def look_for_libraries_in(folder: Path, binary: Path) -> None:
    """As RPATH, which comes before LD_LIBRARY_PATH: machines with GPUs often have an older libstdc++ there."""
    relative = folder.relative_to(binary.parent, walk_up=True)
    run("patchelf", "--force-rpath", "--set-rpath", f"$ORIGIN/{relative}", binary)


def _is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def _read_package(record: Path) -> Package:
    about = json.loads(record.read_text())
    unpacked = Path(about.get("extracted_package_dir") or about["link"]["source"])
    licence = about.get("license", "")
    return Package(about["name"], about["version"], about["build"], licence, tuple(about["files"]), unpacked)

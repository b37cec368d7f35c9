"""Remakes src/core/catalog/data from the installed sagemaker (version 2), botocore and moto packages.

    "$(./dev env sdk)/bin/python" tools/refresh_catalog.py

Rows and cells that the packages do not supply stay. A package older than the one in sources.tsv only adds rows.
The packages are read as files and never imported.
"""

import argparse
import ast
import gzip
import importlib.metadata
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

Row = dict[str, str]
Accounts = dict[str, str]  # By region.

# Each framework's scopes, in the order of images.tsv, and the family of registries that it starts in.
FRAMEWORKS = {
    "pytorch": (["training", "inference", "inference_graviton"], "pytorch"),
    "pytorch-training-compiler": (["training"], "trcomp"),
    "pytorch-neuron": (["training"], "neuron"),
    "pytorch-smp": (["training"], "smp"),
    "hyperpod-recipes-neuron": (["training"], "neuron"),
    "huggingface": (["training", "inference"], "huggingface"),
    "huggingface-training-compiler": (["training"], "trcomp"),
    "debugger": (["rule"], "debugger"),
    "detailed-profiler": (["rule"], "profiler"),
}
# moto gives the memory of four chips for one; this is from the Neuron documentation.
CHIP_MEMORY_GIB = {"AWS Trainium2": 96}


def numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))


def cell(items: Iterable[str]) -> str:
    return ",".join(items) or "-"


def items(text: str) -> list[str]:
    return [] if text == "-" else text.split(",")


class Table:
    def __init__(self, path: Path, key: Callable[[Row], Any]) -> None:
        self.path, self.key = path, key
        lines = path.read_text().splitlines()
        self.comments = [line for line in lines if line.startswith("#")]
        self.columns, *cells = (line.split("\t") for line in lines[len(self.comments) :])
        self.rows = {key(row): row for row in (dict(zip(self.columns, each, strict=True)) for each in cells)}

    def merge(self, fresh: Iterable[Row], may_change: bool) -> None:
        for row in fresh:
            old = self.rows.get(self.key(row))
            if old is None or may_change:
                self.rows[self.key(row)] = dict.fromkeys(self.columns, "") | (old or {}) | row

    def save(self, sort: bool = True) -> None:
        rows = [self.rows[key] for key in (sorted(self.rows) if sort else self.rows)]
        lines = [*self.comments, "\t".join(self.columns), *("\t".join(row[c] for c in self.columns) for row in rows)]
        text = "\n".join(lines) + "\n"
        print(f"{self.path.name}: {'unchanged' if text == self.path.read_text() else 'changed'}")
        self.path.write_text(text)


class Package:
    def __init__(self, name: str, sources: Table) -> None:
        distribution = importlib.metadata.distribution(name)
        self.folder = Path(str(distribution.locate_file(name)))
        self.is_current = numbers(distribution.version) >= numbers(sources.rows[name]["version"])
        sources.merge([{"package": name, "version": distribution.version}], self.is_current)
        if not self.is_current:
            print(f"{name} {distribution.version} is older than the tables, so it only adds rows")

    def json(self, pattern: str) -> Any:
        """The last file that matches, which may be compressed."""
        paths = sorted([*self.folder.glob(pattern), *self.folder.glob(f"{pattern}.gz")])
        if not paths:
            sys.exit(f"{self.folder} has no {pattern}")
        data = paths[-1].read_bytes()
        return json.loads(gzip.decompress(data) if paths[-1].suffix == ".gz" else data)


def hardware(facts: dict[str, Any]) -> Row:
    gpus = facts.get("GpuInfo", {}).get("Gpus", [])
    device: dict[str, Any] = next(iter(gpus or facts.get("NeuronInfo", {}).get("NeuronDevices", [])), {})
    name = f"{device.get('Manufacturer', 'AWS')} {device['Name']}" if device else "none"
    storage = facts.get("InstanceStorageInfo", {})
    amounts = {
        "vcpus": facts["VCpuInfo"]["DefaultVCpus"],
        "memory_gib": facts["MemoryInfo"]["SizeInMiB"] / 1024,
        "accelerators": device.get("Count", 0),
        "accelerator_memory_gib": CHIP_MEMORY_GIB.get(name, device.get("MemoryInfo", {}).get("SizeInMiB", 0) / 1024),
        "neuron_cores": device.get("Count", 0) * device.get("CoreInfo", {}).get("Count", 0),
        "efa_interfaces": facts["NetworkInfo"].get("EfaInfo", {}).get("MaximumEfaInterfaces", 0),
        "nvme_gb": storage["TotalSizeInGB"] if storage.get("NvmeSupport", "unsupported") != "unsupported" else 0,
    }
    return {"accelerator": name} | {column: f"{round(amount, 2):g}" for column, amount in amounts.items()}


def instances(botocore: Package, moto: Package) -> Iterator[Row]:
    ec2 = moto.json("ec2/resources/instance_types.json")
    for name in botocore.json("data/sagemaker/*/service-2.json")["shapes"]["TrainingInstanceType"]["enum"]:
        facts = ec2.get(name.removeprefix("ml."))
        yield {"instance_type": name} | (hardware(facts) if facts else {})


def limits(botocore: Package, rows: list[Row]) -> Iterator[Row]:
    models: dict[str, Any] = {}
    for row in rows:
        if row["shape"] == "-":
            continue
        service, path = row["shape"].split(":")
        if service not in models:
            models[service] = botocore.json(f"data/{service}/*/service-2.json")["shapes"]
        first, *steps = path.split(".")
        shape = models[service][first]
        for step in steps:
            shape = models[service][shape.get("members", shape)[step]["shape"]]
        yield row | {"least": str(shape.get("min", row["least"])), "most": str(shape.get("max", row["most"]))}


def partitions(botocore: Package) -> Iterator[Row]:
    for partition in botocore.json("data/partitions.json")["partitions"]:
        pattern = re.sub(r"[\\^()]", "", partition["regionRegex"])
        yield {
            "partition": partition["id"],
            "region_prefix": "-" if partition["id"] == "aws" else pattern.partition("w+")[0],
            "dns_suffix": partition["outputs"]["dnsSuffix"],
            "global_region": partition["outputs"]["implicitGlobalRegion"],
        }


def without_debugger(sagemaker: Package) -> Iterator[Row]:
    for node in ast.parse((sagemaker.folder / "fw_utils.py").read_text()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "DEBUGGER_UNSUPPORTED_REGIONS":
            yield from ({"region": region} for region in ast.literal_eval(node.value))


def tag(framework: str, scope: str, version: str, entry: dict[str, Any], processor: str) -> str:
    if scope == "rule":
        return version
    parts = ["{base}-transformers{version}" if framework.startswith("huggingface") else "{version}"]
    parts += [entry["repository"].rpartition("-")[2] if "sdk_versions" in entry else "{processor}", "{py}"]
    if "sdk_versions" in entry:
        parts.append(max(entry["sdk_versions"], key=numbers))
    if "container_version" in entry:
        parts.append(entry["container_version"][processor])
    elif framework == "huggingface":
        parts.append("cu110-ubuntu18.04")  # The default in the SDK's code.
    if scope == "inference_graviton":
        parts.append("sagemaker")
    if framework == "pytorch-smp":
        # The SDK picks this in code, so check it there for each new version.
        parts.append("cu118" if numbers(version) < (2, 1) else "cu121" if numbers(version) < (2, 5) else "cu124")
    return "-".join(parts)


def versions(framework: str, config: dict[str, Any]) -> Iterator[tuple[str, list[str], dict[str, Any]]]:
    """Each version, its aliases and its entry."""
    for key, entry in config["versions"].items():
        aliases = [alias for alias, target in config.get("version_aliases", {}).items() if target == key]
        version = key
        if framework == "pytorch-smp":
            # Its keys are the library's own versions, and the aliases are PyTorch's.
            if not aliases:
                continue
            version = next((alias for alias in aliases if len(numbers(alias)) == 3), key)
        yield version, [alias for alias in aliases if alias != version], entry


def images(sagemaker: Package) -> Iterator[tuple[Row, Accounts]]:
    for framework, (scopes, family) in FRAMEWORKS.items():
        document = sagemaker.json(f"image_uri_config/{framework}.json")
        for scope in scopes:
            config = document.get(scope, document)
            for version, aliases, outer in versions(framework, config):
                bases = {"-": outer} if "repository" in outer else outer
                base_aliases = bases.pop("version_aliases", {})
                for base, entry in bases.items():
                    by_tag: dict[str, list[str]] = {}
                    for processor in config.get("processors", ["-"]):
                        by_tag.setdefault(tag(framework, scope, version, entry, processor), []).append(processor)
                    for text, processors in by_tag.items():
                        row = {"framework": framework, "scope": scope, "version": version, "aliases": cell(aliases)}
                        row |= {"base": base, "base_aliases": cell(a for a, b in base_aliases.items() if b == base)}
                        row |= {"py_version": cell(entry.get("py_versions", [])), "processor": cell(processors)}
                        row |= {"repository": entry["repository"], "tag": text}
                        row["registries"] = "legacy" if entry["repository"] == "sagemaker-pytorch" else family
                        yield row | {"regions": "only " + cell(entry["registries"])}, entry["registries"]


def image_key(row: Row) -> tuple[Any, ...]:
    scopes = FRAMEWORKS[row["framework"]][0]
    place = (list(FRAMEWORKS).index(row["framework"]), scopes.index(row["scope"]), numbers(row["version"]))
    return (*place, row["base"].rstrip("0123456789."), numbers(row["base"]), row["processor"] == "cpu")


def regions_of(registries: Table, family: str) -> set[str]:
    return {region for name, region in registries.rows if name == family}


def expand_rule(rule: str, everywhere: set[str]) -> str:
    kind, _, listed = rule.partition(" ")
    return rule if kind == "only" else "only " + cell(everywhere - set(listed.split(",")))


def shorten_rule(rule: str, everywhere: set[str]) -> str:
    present = set(items(rule.removeprefix("only ")))
    absent = everywhere - present
    if not absent:
        return "all"
    return "not " + cell(sorted(absent)) if len(absent) <= len(present) else "only " + cell(sorted(present))


def merge_images(table: Table, registries: Table, sagemaker: Package) -> None:
    # Spelled out while the registries change, so that a row which is kept does not gain their new regions.
    for row in table.rows.values():
        row["regions"] = expand_rule(row["regions"], regions_of(registries, row["registries"]))
    seen: dict[tuple[str, str], str] = {}
    for row, accounts in images(sagemaker):
        family = row["registries"]
        for region, account in accounts.items():
            if seen.setdefault((family, region), account) != account:
                sys.exit(f"{row['framework']} {row['version']} has an account of its own in {region}: give it a family")
        table.merge([row], sagemaker.is_current)
    fresh = ({"family": family, "region": region, "account": account} for (family, region), account in seen.items())
    registries.merge(fresh, sagemaker.is_current)

    owners: dict[tuple[str, str, str], str] = {}
    for _, row in sorted(table.rows.items(), reverse=True):
        row["regions"] = shorten_rule(row["regions"], regions_of(registries, row["registries"]))
        # An alias belongs to the newest version that claims it.
        row["aliases"] = cell(
            alias
            for alias in items(row["aliases"])
            if owners.setdefault((row["framework"], row["scope"], alias), row["version"]) == row["version"]
        )


def refresh(folder: Path) -> None:
    def table(name: str, column: str) -> Table:
        return Table(folder / f"{name}.tsv", lambda row: row[column])

    sources = table("sources", "package")
    botocore, moto, sagemaker = (Package(name, sources) for name in ("botocore", "moto", "sagemaker"))
    instance_table = table("instances", "instance_type")
    instance_table.merge(instances(botocore, moto), moto.is_current)
    limit_table = table("limits", "name")
    limit_table.merge(limits(botocore, list(limit_table.rows.values())), botocore.is_current)
    partition_table = table("partitions", "partition")
    partition_table.merge(partitions(botocore), botocore.is_current)
    debugger_table = table("without_debugger", "region")
    if sagemaker.is_current:
        # Here a missing row is the newer fact.
        debugger_table.rows = {row["region"]: row for row in without_debugger(sagemaker)} or debugger_table.rows
    image_table = Table(folder / "images.tsv", image_key)
    registries = Table(folder / "registries.tsv", lambda row: (row["family"], row["region"]))
    merge_images(image_table, registries, sagemaker)

    limit_table.save(sort=False)
    for each in (instance_table, partition_table, debugger_table, image_table, registries, sources):
        each.save()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(__file__).parents[1] / "src/core/catalog/data")
    refresh(parser.parse_args().folder)

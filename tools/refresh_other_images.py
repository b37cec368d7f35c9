"""Remakes src/compat/sdk/data, by asking the installed sagemaker package (version 2) for every image.

    "$(./dev env sdk)/bin/python" tools/refresh_other_images.py [VERSION=FOLDER]

FOLDER is the `image_uri_config` of the later release VERSION. It adds images, and changes no answer of the installed
one, so `latest` means what it means in the release that Sortie stands in for.
"""

import argparse
import functools
import itertools
import json
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sagemaker
from sagemaker import image_uris

SERVERS = "djl-* huggingface-llm* huggingface-tei* huggingface-vllm* sagemaker-tritonserver stabilityai"
ALGORITHMS = """autogluon blazingtext factorization-machines forecasting-deepar image-classification ipinsights kmeans
knn lda linear-learner ntm object-detection object2vec pca randomcutforest semantic-segmentation seq2seq sklearn
xgboost"""
# One instance type for each processor that other_images.cpp tells apart.
INSTANCES = {
    "default": None,
    "cpu": "ml.m5.large",
    "gpu": "ml.g5.xlarge",
    "graviton": "ml.c7g.large",
    "inf": "ml.inf2.xlarge",
    "trn": "ml.trn1.2xlarge",
}
OTHER = "*"  # A value that the SDK does not know: where it answers all the same, it ignores that argument.
Question = tuple[str, str, str, str, str]  # framework, image_scope, version, py_version, processor
Row = tuple[frozenset[str], ...]


def answers(file: Path) -> Iterator[tuple[Question, str, dict[str, str]]]:
    """Each question that has an answer, with the image's `repository:tag` and its accounts by region."""
    config = json.loads(file.read_text())
    image_uris.config_for_framework = lambda framework: config
    registries: dict[str, str] = {}
    image_uris._registry_from_region = lambda region, found: registries.update(found) or "account"
    parts = [config] if "scope" in config else [part for name, part in config.items() if name != "eia"]
    versions = {version for part in parts for version in (*part["versions"], *part.get("version_aliases", ()))}
    pythons = {each for part in parts for one in part["versions"].values() for each in one.get("py_versions", ())}
    choices = [["default", OTHER, *sorted(known)] for known in (config.get("scope", config), versions, pythons)]
    # The SDK serves Neuron images under this name only when it is told to, as `get_huggingface_llm_image_uri` does.
    tool = "neuronx" if file.stem.startswith("huggingface") and file.stem.endswith("neuronx") else None
    for *given, processor in itertools.product(*choices, INSTANCES):
        scope, version, python = (None if each == "default" else each for each in given)
        registries.clear()
        try:
            uri = image_uris.retrieve(
                file.stem, "us-east-1", version, python, INSTANCES[processor], image_scope=scope, inference_tool=tool
            )
        except (ValueError, KeyError):
            continue
        yield (file.stem, given[0], given[1], given[2], processor), uri.partition("/")[2], dict(registries)


def folded(rows: set[Row], column: int) -> set[Row]:
    """Makes one row of those that differ only in this column."""
    merged: dict[Row, frozenset[str]] = {}
    for row in rows:
        rest = row[:column] + row[column + 1 :]
        merged[rest] = merged.get(rest, frozenset()) | row[column]
    return {(*rest[:column], cell, *rest[column:]) for rest, cell in merged.items()}


def spelled(cell: frozenset[str]) -> str:
    return OTHER if OTHER in cell or cell == INSTANCES.keys() else ",".join(sorted(cell))


def save(file: Path, comment: str, columns: str, rows: list[list[str]]) -> None:
    file.write_text("\n".join([f"# {comment}", "\t".join(columns.split()), *map("\t".join, rows)]) + "\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("later", nargs="?", metavar="VERSION=FOLDER")
    parser.add_argument("--into", type=Path, default=Path(__file__).parents[1] / "src/compat/sdk/data")
    options = parser.parse_args()
    logging.disable()
    image_uris.utils._botocore_resolver = functools.cache(image_uris.utils._botocore_resolver)
    releases = {sagemaker.__version__: Path(sagemaker.__file__).parent / "image_uri_config"}
    if options.later:
        version, _, later = options.later.partition("=")
        releases[version] = Path(later)

    images: dict[Question, str] = {}
    accounts: dict[str, dict[str, str]] = {}
    for folder, pattern in itertools.product(releases.values(), f"{SERVERS} {ALGORITHMS}".split()):
        for question, image, registries in itertools.chain(*map(answers, folder.glob(f"{pattern}.json"))):
            images.setdefault(question, image)
            accounts[image] = registries | accounts.get(image, {})

    families: list[dict[str, Any]] = []
    rows: set[Row] = set()
    for question, image in sorted(images.items()):
        families += [accounts[image]] if accounts[image] not in families else []
        rows.add(tuple(frozenset([cell]) for cell in (*question, image, str(families.index(accounts[image])))))
    for column in (4, 3, 1, 2):
        rows = folded(rows, column)

    source = f"aws/sagemaker-python-sdk {' and '.join(releases)} (Apache-2.0), by tools/refresh_other_images.py."
    save(
        options.into / "other_images.tsv",
        f"From {source} The first row that fits wins.",
        "framework image_scope version py_version processor image registries",
        sorted(([*map(spelled, row)] for row in rows), key=lambda row: [(cell == OTHER, cell) for cell in row]),
    )
    save(
        options.into / "other_registries.tsv",
        f"From {source}",
        "registries account region",
        [
            [str(index), account, ",".join(sorted(region for region in family if family[region] == account))]
            for index, family in enumerate(families)
            for account in sorted(set(family.values()))
        ],
    )


if __name__ == "__main__":
    main()

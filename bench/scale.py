"""Each kind of work at its usual size and at ten times that."""

import json
import random
import shutil
from collections.abc import Callable, Iterator

from measure import Command, Work, human_time, print_heading, print_row
from workshop import Workshop

# Sets the scene at a size, and gives the commands to measure in it, in order.
Scene = Callable[[Workshop, int], Iterator[tuple[str, Command]]]

WRITE_LOG = """
import sys
megabyte = "".join(f"step={step:06} loss=0.{step:06} ".ljust(99, "-") + "\\n" for step in range(10_000))
for _ in range(int(sys.argv[1])):
    sys.stdout.write(megabyte)
"""


def submit_source(shop: Workshop) -> Iterator[tuple[str, Command]]:
    shop.write("source/train.py", "")
    submit = shop.sortie("run", "--detach", shop.cloud_job("source", source_dir="source"))
    yield "submit, cold", submit
    yield "submit, unchanged", submit
    shutil.rmtree(shop.folder / "source")


def large_bundle(shop: Workshop, megabytes: int) -> Iterator[tuple[str, Command]]:
    noise = random.Random(0)
    with shop.write("source/weights.bin", "").open("wb") as file:
        for _ in range(megabytes):
            file.write(noise.randbytes(1_000_000))
    yield from submit_source(shop)


def many_files(shop: Workshop, count: int) -> Iterator[tuple[str, Command]]:
    for index in range(count):
        shop.write(f"source/package_{index // 100}/module_{index}.py", f"number = {index}\n" * 20)
    yield from submit_source(shop)


def stored_runs(shop: Workshop, count: int) -> Iterator[tuple[str, Command]]:
    shop.meter.seconds(Work([shop.sortie("run", shop.cloud_job("one-file"), "logs=false")]))
    original = next((shop.home / "runs").glob("[!.]*"))
    record = json.loads((original / "run.json").read_text())
    for index in range(count - 1):
        copy = shutil.copytree(original, original.with_name(f"copy{index:06}"))
        (copy / "run.json").write_text(json.dumps(record | {"id": copy.name}))
    yield "list", shop.sortie("list", "--json")
    yield "status of the last", shop.sortie("status", "last")


def many_nodes(shop: Workshop, count: int) -> Iterator[tuple[str, Command]]:
    shop.meter.seconds(Work([shop.sortie("run", "--detach", shop.cloud_job("nodes", instance_count=count))]))
    yield "logs", shop.sortie("logs", "last")


def long_log(shop: Workshop, megabytes: int) -> Iterator[tuple[str, Command]]:
    shop.write("write_log.py", WRITE_LOG)
    metrics = [{"Name": "loss", "Regex": r"step=\d+000 loss=(\S+)"}]
    job = {"entry_point": "write_log.py", "args": [str(megabytes)], "metric_definitions": metrics}
    shop.meter.seconds(Work([shop.sortie("run", "--detach", shop.write("log.json", json.dumps(job)))]))
    shop.meter.seconds(Work([shop.sortie("wait", "last")]))
    yield "logs", shop.sortie("logs", "last")
    yield "metrics", shop.sortie("metrics", "last", "--json")


SCENES: list[tuple[str, Scene, int]] = [
    ("MB in a bundle", large_bundle, 2000),
    ("files in a bundle", many_files, 100_000),
    ("stored runs", stored_runs, 10_000),
    ("nodes' logs in CloudWatch", many_nodes, 256),
    ("MB of log", long_log, 1000),
]


def measure_scale(shop: Workshop, _turns: int) -> None:
    print_heading("size", "work", "time", "peak memory", "time against a tenth of the size")
    for unit, scene, size in SCENES:
        rounds = []
        for each in (round(size / 10), size):
            shop.forget()
            rounds.append({work: shop.meter.once(Work([command])) for work, command in scene(shop, each)})
        for work, large in rounds[1].items():
            growth = f"{large.seconds / rounds[0][work].seconds:.1f} times"
            print_row(f"{size:,} {unit}", work, human_time(large.seconds), f"{large.mebibytes:.0f} MiB", growth)
    shop.forget()

"""Gives Sortie input that is past each of its limits, by every route, and prints what each refusal costs.

usage: python bench/limits.py [PROGRAM [WORD...]]

With words, only the routes that hold one of them are run. tests/e2e/input/test_limits.py runs the same refusals.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

MEBIBYTE = 1 << 20
MEMORY_CAP = 512 * MEBIBYTE  # Of address space.
JOB = "command: ['true']\n"

# A child's peak memory starts at its parent's, so the parent is a bare interpreter that holds none of the input.
MEASURE = """
import os, resource, sys, time
if cap := int(sys.argv[1]):
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawn(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - start
print(f"\\n{os.waitstatus_to_exitcode(status)} {seconds} {used.ru_utime + used.ru_stime} {used.ru_maxrss * 1024}")
"""


@dataclass(frozen=True)
class Refusal:
    code: str
    route: str
    files: Callable[[], Mapping[str, str]]  # By name; "-" is standard input.
    words: Sequence[str] = ("check", "job.yaml")


@dataclass(frozen=True)
class Outcome:
    status: int
    errors: list[dict[str, str]]
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def oversized() -> str:
    return JOB + "#" * 16 * MEBIBYTE


def nested(depth: int, core: str = "") -> str:
    return "[" * depth + core + "]" * depth


def items(count: int, item: str = "0") -> str:
    return "[" + ",".join([item] * count) + "]"


def chain(length: int, under: str = "") -> str:
    return "{" + "".join(f"k{n}: '${{{under}k{n + 1}}}', " for n in range(length)) + f"k{length}: end}}"


def doubled_by_aliases(first: str = "x", times: int = 40) -> str:
    return f"{{k0: &k0 {first}, " + ", ".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]" for n in range(times)) + "}"


def doubled(form: str, under: str = "", first: str = "x") -> str:
    """A map in which each value is `form`, with the one before it in place of each @."""
    steps = (f"k{n + 1}: " + form.replace("@", f"${{{under}k{n}}}") for n in range(60))
    return f"{{k0: {first}, " + ", ".join(steps) + "}"


def job(keys: str, **others: str) -> dict[str, str]:
    return {"job.yaml": JOB + keys} | {f"{name}.yaml": text for name, text in others.items()}


def recipe(text: str) -> dict[str, str]:
    return job("training_recipe: recipe.yaml", recipe=text)


def collection(**files: str) -> dict[str, str]:
    return {f"recipes_collection/{name}.yaml": text for name, text in files.items()}


def grid(axes: int, values: int) -> str:
    return "{" + ", ".join(f"vars.k{n}: {items(values)}" for n in range(axes)) + "}"


LISTS = "['@', '@']"
TEXTS = "'@@'"
HYPERPOD = ("hyperpod", "--plan")
STDIN = ("check", "-")


def override(word: str) -> Sequence[str]:
    return ("check", "job.yaml", word)


REFUSALS = [
    Refusal("limit.file-size", "job file", lambda: {"job.yaml": oversized()}),
    Refusal("limit.file-size", "standard input", lambda: {"-": oversized()}, STDIN),
    Refusal("limit.file-size", "endless file", dict, ("check", "/dev/zero")),
    Refusal("limit.file-size", "sortie.yaml", lambda: job("", sortie=oversized())),
    Refusal("limit.file-size", "argument file", lambda: job("hyperparameters: values.yaml", values=oversized())),
    Refusal("limit.file-size", "recipe", lambda: recipe(oversized())),
    Refusal("limit.file-size", "HyperPod config", lambda: collection(config=oversized()), HYPERPOD),
    Refusal("limit.file-size", "secret file", lambda: job("secrets: {A: {file: /dev/zero}}"), ("run", "job.yaml")),
    Refusal("limit.nesting", "YAML", lambda: job("vars: " + "[" * 15 * MEBIBYTE)),
    Refusal("limit.nesting", "YAML blocks", lambda: job("vars:\n" + "- " * 7 * MEBIBYTE)),
    Refusal("limit.nesting", "JSON", lambda: {"job.yaml": nested(7 * MEBIBYTE)}),
    Refusal("limit.nesting", "aliases", lambda: job(f"vars: {{a: &a {nested(200)}, b: {nested(200, '*a')}}}")),
    Refusal(
        "limit.nesting", "references", lambda: job(f"vars: {{a: {nested(200)}, b: {nested(200, repr('${vars.a}'))}}}")
    ),
    Refusal("limit.nesting", "references in references", lambda: job("vars: {a: '" + "${" * 7 * MEBIBYTE + "'}")),
    Refusal("limit.nesting", "resolver's argument", lambda: job("vars: {a: '${oc.create:" + nested(MEBIBYTE) + "}'}")),
    Refusal("limit.nesting", "override's key", lambda: job(""), override("vars" + ".a" * 50_000 + "=1")),
    Refusal("limit.nesting", "override's value", lambda: job(""), override("vars.a=" + nested(50_000))),
    Refusal("limit.nesting", "both together", lambda: job(""), override("vars" + ".a" * 200 + "=" + nested(200))),
    Refusal("limit.nesting", "sweep's key", lambda: job("sweep:\n grid:\n  ? vars" + ".a" * MEBIBYTE + "\n  : [1]")),
    Refusal("limit.nesting", "recipe", lambda: recipe("a: " + nested(257))),
    Refusal("limit.nesting", "Hydra override", lambda: collection(config="a: 1"), (*HYPERPOD, "a=" + nested(50_000))),
    Refusal("limit.reference-chain", "job file", lambda: job("vars: " + chain(100_000, "vars."))),
    Refusal("limit.reference-chain", "override", lambda: job(""), override("vars=" + chain(257, "vars."))),
    Refusal("limit.reference-chain", "recipe", lambda: recipe(chain(257))),
    Refusal("limit.reference-chain", "HyperPod config", lambda: collection(config=chain(257)), HYPERPOD),
    Refusal("limit.values", "YAML", lambda: job("args: " + items(7 * MEBIBYTE))),
    Refusal("limit.values", "YAML keys", lambda: job("".join(f"k{n}: 0\n" for n in range(1_000_000)))),
    Refusal("limit.values", "YAML in 16 brackets", lambda: job("args: " + nested(15, items(1_000_000)))),
    Refusal(
        "limit.values",
        "YAML after deep brackets",
        lambda: job(f"vars: {nested(250, items(49_000))}\nargs: {items(1_000_000)}"),
    ),
    Refusal("limit.values", "JSON", lambda: {"job.yaml": items(7 * MEBIBYTE)}),
    Refusal("limit.values", "standard input", lambda: {"-": "vars: " + doubled_by_aliases()}, STDIN),
    Refusal("limit.values", "aliases", lambda: job("vars: " + doubled_by_aliases())),
    Refusal("limit.values", "references", lambda: job("vars: " + doubled(LISTS, "vars."))),
    Refusal("limit.values", "resolvers", lambda: job("vars: " + doubled("'${oc.create:[@,@]}'", "vars."))),
    Refusal("limit.values", "one reference to much", lambda: job(f"args: {items(510_000)}\nvars: {{a: '${{args}}'}}")),
    Refusal(
        "limit.values",
        "files together",
        lambda: job("args: " + items(510_000), sortie=f"vars: {{a: {items(510_000)}}}"),
    ),
    Refusal("limit.values", "override", lambda: job(""), override("vars=" + doubled_by_aliases())),
    Refusal(
        "limit.values",
        "many overrides",
        lambda: job(""),
        ("check", "job.yaml", *(f"vars.k{n}={doubled_by_aliases(times=17)}" for n in range(50))),
    ),
    Refusal("limit.values", "argument file", lambda: job("hyperparameters: values.yaml", values=doubled_by_aliases())),
    Refusal("limit.values", "recipe", lambda: recipe(doubled(LISTS))),
    Refusal(
        "limit.values", "recipe's overrides", lambda: recipe("a: 1"), override("recipe_overrides=" + doubled(LISTS))
    ),
    Refusal(
        "limit.values", "job of a sweep", lambda: job(f"sweep: {{each: [{{}}, {{vars: {doubled(LISTS, 'vars.')}}}]}}")
    ),
    Refusal("limit.values", "HyperPod config", lambda: collection(config=doubled(LISTS)), HYPERPOD),
    Refusal(
        "limit.values",
        "HyperPod defaults",
        lambda: collection(
            config="defaults: [f0]",
            f12="a: " + items(20_000),
            **{f"f{n}": "defaults: " + items(10, f"f{n + 1}") for n in range(12)},
        ),
        HYPERPOD,
    ),
    Refusal("limit.text", "aliases", lambda: job("vars: " + doubled_by_aliases("x" * MEBIBYTE))),
    Refusal("limit.text", "references", lambda: job("vars: " + doubled(TEXTS, "vars."))),
    Refusal("limit.text", "references in lists", lambda: job("vars: " + doubled(LISTS, "vars.", "x" * MEBIBYTE))),
    Refusal("limit.text", "override", lambda: job(""), override("vars=" + doubled(TEXTS, "vars."))),
    Refusal("limit.text", "recipe", lambda: recipe(doubled(TEXTS))),
    Refusal("limit.text", "resolve", lambda: {"-": doubled(TEXTS)}, ("resolve", "-")),
    Refusal("limit.brackets", "YAML", lambda: job("args: " + nested(250, items(1_000_000)))),
    Refusal("limit.sweep", "grid", lambda: job(f"sweep: {{grid: {grid(70, 2)}}}")),
    Refusal("limit.sweep", "one long list", lambda: job(f"sweep: {{grid: {grid(1, 100_001)}}}")),
    Refusal("limit.sweep", "each", lambda: job(f"sweep: {{each: {items(100_001, '{vars.a: 1}')}}}")),
    Refusal(
        "limit.sweep",
        "files",
        lambda: job("sweep: {files: {vars.a: data/*, vars.b: data/*}}") | {f"data/{n}": "" for n in range(317)},
    ),
    Refusal("limit.sweep", "override", lambda: job(""), ("run", "job.yaml", f"sweep.grid={grid(2, 317)}")),
]


def attempt(program: Path, refusal: Refusal, folder: Path, memory_cap: int = MEMORY_CAP) -> Outcome:
    """Runs the program in an empty folder, which is its home too. A cap of 0 is none."""
    files = dict(refusal.files())
    piped = files.pop("-", "")
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    done = subprocess.run(
        [sys.executable, "-S", "-c", MEASURE, str(memory_cap), program.absolute(), *refusal.words, "--json"],
        input=piped.encode(),
        capture_output=True,
        cwd=folder,
        env={"HOME": str(folder), "PATH": "/usr/bin:/bin"},
        check=True,
    )
    answer, _, figures = done.stdout.rstrip().rpartition(b"\n")
    status, seconds, cpu_seconds, peak_bytes = figures.split()
    findings = json.loads(answer or "{}").get("findings", [])
    errors = [finding for finding in findings if finding["severity"] == "error"]
    return Outcome(int(status), errors, float(seconds), float(cpu_seconds), int(peak_bytes))


def print_table(program: Path, refusals: Sequence[Refusal] = REFUSALS) -> bool:
    """Returns whether each was refused by the name of its limit."""
    print(f"| limit | route | seconds | CPU seconds | peak MiB, capped at {MEMORY_CAP // MEBIBYTE} |")
    print("|---|---|---:|---:|---:|")
    all_refused = True
    for refusal in refusals:
        with tempfile.TemporaryDirectory() as folder:
            outcome = attempt(program, refusal, Path(folder))
        codes = [error["code"] for error in outcome.errors]
        is_refused = outcome.status == 2 and refusal.code in codes
        all_refused &= is_refused
        verdict = "" if is_refused else f" NOT REFUSED: exit status {outcome.status}, {codes[:3]}"
        figures = f"{outcome.seconds:.2f} | {outcome.cpu_seconds:.2f} | {outcome.peak_bytes / MEBIBYTE:.0f}"
        print(f"| `{refusal.code}` | {refusal.route}{verdict} | {figures} |", flush=True)
    return all_refused


def main(arguments: Sequence[str]) -> int:
    program = Path(arguments[0]) if arguments else Path(__file__).resolve().parents[1] / "build/release/bin/sortie"
    words = arguments[1:] or [""]
    return 0 if print_table(program, [each for each in REFUSALS if any(w in each.route for w in words)]) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

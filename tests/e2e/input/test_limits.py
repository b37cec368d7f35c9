"""Input that is past a limit is refused by the limit's name, under a memory cap. bench/limits.py times the same."""

import json

import pytest
from limits import MEBIBYTE, MEMORY_CAP, REFUSALS, attempt, chain, collection, grid, items, nested
from support.sortie import PROGRAM

NAMES = {
    "limit.file-size": "16 MiB",
    "limit.nesting": "256",
    "limit.reference-chain": "256",
    "limit.values": "1,000,000",
    "limit.text": "64 MiB",
    "limit.brackets": "50,000",
    "limit.sweep": "100000",
}


@pytest.fixture(scope="module")
def memory_cap():
    """AddressSanitizer reserves terabytes of address space."""
    return 0 if b"__asan_init" in PROGRAM.read_bytes() else MEMORY_CAP


@pytest.mark.parametrize("refusal", REFUSALS, ids=lambda refusal: f"{refusal.code} by {refusal.route}")
def test_input_past_a_limit_is_refused(refusal, memory_cap, tmp_path):
    outcome = attempt(PROGRAM, refusal, tmp_path, memory_cap)

    assert outcome.status == 2, outcome.errors
    [error] = [error for error in outcome.errors if error["code"] == refusal.code]
    assert NAMES[refusal.code] in error["message"]
    assert error["hint"]
    assert not (tmp_path / ".local/state/sortie/runs").exists()


def test_input_just_within_the_limits_is_taken(sortie):
    def resolved(text):
        return sortie.json("resolve", "-", input=text)

    assert resolved("a: 1\n".ljust(16 * MEBIBYTE, "#")) == {"a": 1}
    assert resolved(nested(256)) == json.loads(nested(256))
    assert resolved(chain(256))["k0"] == "end"


def test_a_sweep_of_exactly_the_limit_gets_as_far_as_its_first_job(sortie):
    sortie.write("job.yaml", f"backend: none\nsweep: {{grid: {grid(5, 10)}}}")

    findings = sortie.json("check", "job.yaml", status=2)["findings"]

    assert [each["code"] for each in findings] == ["job.unknown-choice"]


def test_empty_hyperpod_files_that_each_name_the_next_many_times_are_refused(sortie):
    files = {f"f{n}": "defaults: " + items(10, f"f{n + 1}") for n in range(12)}
    for name, text in collection(config="defaults: [f0]", f12="", **files).items():
        sortie.write(name, text)

    [finding] = sortie.json("hyperpod", "--plan", status=2)["findings"]

    assert "more than 1,000 files" in finding["message"]

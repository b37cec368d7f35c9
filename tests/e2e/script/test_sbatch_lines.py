"""`#SBATCH` lines in a shell entry point, which Slurm never sees."""

import pytest


def findings_for(sortie, lines, **keys):
    sortie.write("train.sh", f"#!/bin/bash\n{lines}\n\necho start\n#SBATCH --nodes=9\n")
    job = sortie.job({"entry_point": "train.sh", "backend": "slurm", **keys})
    return [each for each in sortie.json("check", job)["findings"] if each["code"] == "script.sbatch-ignored"]


@pytest.mark.parametrize(
    ("line", "key", "keys"),
    [
        ("--nodes=2", "instance_count", {"instance_count": 2}),
        ("-N2  # two", "instance_count", {"instance_count": 2}),
        ("-p gpu", "slurm.partition", {"slurm": {"partition": "gpu"}}),
        ("--gres gpu:2\r", "slurm.gres", {"slurm": {"gres": "gpu:2"}}),
        ("--cpus-per-task=8", "slurm.cpus_per_task", {"slurm": {"cpus_per_task": 8}}),
        ("--time=04:00:00", "slurm.time", {"slurm": {"time": "4h"}}),
        ("--exclusive", "slurm.exclusive", {"slurm": {"exclusive": True}}),
        ("-J 'run-1'", "job_name", {"job_name": "run-1"}),
        ("--mail-type=END", "slurm.sbatch.mail-type", {"slurm": {"sbatch": {"mail_type": "END"}}}),
    ],
)
def test_a_line_names_its_key_until_the_job_has_it(sortie, line, key, keys):
    (finding,) = findings_for(sortie, f"#SBATCH {line}")

    assert (finding["severity"], finding["file"], finding["line"]) == ("warning", "train.sh", 2)
    assert finding["message"].endswith(key)
    assert findings_for(sortie, f"#SBATCH {line}", **keys) == []


def test_another_value_does_not_honour_the_line(sortie):
    (finding,) = findings_for(sortie, "#SBATCH -p gpu", slurm={"partition": "cpu"})

    assert finding["hint"] == "set `slurm.partition: gpu`"


def test_lines_that_ask_for_the_default_or_are_commented_out_draw_nothing(sortie):
    assert findings_for(sortie, "#SBATCH -N 1 --ntasks-per-node=1 --export=ALL\n##SBATCH -p a\n# SBATCH -p b") == []


def test_off_slurm_its_own_keys_share_one_note(sortie):
    found = findings_for(sortie, "#SBATCH -p gpu --mem=4G\n#SBATCH --array=0-3", backend="local")

    assert [(each["severity"], each["message"].split("; ")[1]) for each in found] == [
        ("note", "on Slurm, the keys for these are slurm.partition, slurm.mem"),
        ("warning", "the key for it is sweep"),
    ]


def test_a_command_that_names_the_script_is_read_too(sortie):
    sortie.write("train.sh", "#SBATCH --nodes=2\n")

    assert "instance_count: 2" in sortie("check", "--", "bash", "train.sh", check=True).err

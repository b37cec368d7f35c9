"""How the files, the target and the command line become one job."""

import json
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def script(sortie):
    sortie.write("train.py", "")


def test_each_layer_wins_over_those_before_it(sortie):
    def layer(name, keys):
        return "hyperparameters: {" + ", ".join(f"{key}: {name}" for key in keys) + "}\n"

    user = Path(sortie.env["XDG_CONFIG_HOME"], "sortie/config.yaml")
    user.parent.mkdir(parents=True)
    user.write_text(layer("user", "abcde"))
    sortie.write("sortie.yaml", layer("project", "bcde") + "targets:\n  big:\n    " + layer("target", "de"))
    sortie.write("jobs/job.yaml", "entry_point: ../train.py\n" + layer("job", "cde"))

    job = sortie.json("plan", "jobs/job.yaml", "hyperparameters.e=line", "--on", "big")["job"]

    assert job["hyperparameters"] == {"a": "user", "b": "project", "c": "job", "d": "target", "e": "line"}


def test_a_finding_names_the_layer_that_holds_the_value(sortie):
    sortie.write("sortie.yaml", "\nmax_run: never\n")
    sortie.write("jobs/job.yaml", "entry_point: ../train.py\n")

    found = sortie.json("check", "jobs/job.yaml", "instance_count=few", status=2)["findings"]

    assert {(each["file"], each["line"], each["column"]) for each in found} == {
        ("sortie.yaml", 2, 10),
        ("<command line>", 1, 16),
    }


def test_a_missing_key_is_asked_of_the_job_file(sortie):
    sortie.write("sortie.yaml", "{instance_type: ml.m5.xlarge, framework_version: 2.5.1, region: us-west-2}")
    sortie.write("jobs/job.yaml", "entry_point: ../train.py\n")

    [finding] = sortie.json("check", "jobs/job.yaml", "--on", "sagemaker", status=2)["findings"]

    assert (finding["key"], finding["file"]) == ("role", "jobs/job.yaml")


def test_paths_are_relative_to_the_file_that_holds_them(sortie):
    sortie.write("sortie.yaml", "dependencies: [lib]\n")
    sortie.write("lib/a.py", "")
    sortie.write("jobs/job.yaml", "entry_point: main.py\nsource_dir: src\n")
    sortie.write("jobs/src/main.py", "")
    sortie.write("elsewhere/needs.txt", "")

    plan = sortie.json("plan", "../jobs/job.yaml", "requirements=needs.txt", cwd="elsewhere")

    assert plan["bundle"]["files"] == ["lib/a.py", "main.py", "requirements.txt"]


def test_a_target_that_was_not_chosen_is_never_resolved(sortie):
    job = sortie.job({"entry_point": "train.py", "targets": {"cloud": {"python": "${oc.env:UNSET}"}}})

    assert sortie.json("plan", job)["findings"] == []
    assert sortie.json("plan", job, "--on", "cloud", status=2)["findings"][0]["key"] == "python"


def test_an_unknown_target_is_told_the_nearest(sortie):
    job = sortie.job({"entry_point": "train.py", "targets": {"cloud": {}}})

    assert sortie.json("plan", job, "--on", "clod", status=2)["findings"][0]["hint"] == "did you mean cloud?"


def test_an_override_may_change_a_target(sortie):
    job = sortie.job({"entry_point": "train.py", "targets": {"big": {"instance_count": 2}}})

    assert sortie.json("plan", job, "targets.big.instance_count=4", "--on", "big")["node"]["count"] == 4


def test_a_hyperparameters_file_is_read_before_later_layers_merge_over_it(sortie):
    sortie.write("conf/small.yaml", "width: 1\ndepth: 1\n")
    sortie.write("conf/large.yaml", "width: 8\ndepth: 8\nname: ${vars.size}\n")
    job = sortie.job(
        {"entry_point": "train.py", "vars": {"size": "small"}, "hyperparameters": "conf/${vars.size}.yaml"}
    )

    plan = sortie.json("plan", job, "hyperparameters.depth=3", "vars.size=large")

    assert plan["job"]["hyperparameters"] == {"width": 8, "depth": 3, "name": "large"}


@pytest.mark.parametrize("text", ["", "# lr: 1\n", "null\n", "---\n"])
def test_a_hyperparameters_file_without_a_value_is_refused_by_name(sortie, text):
    sortie.write("sortie.yaml", "hyperparameters: {lr: 1}\n")
    sortie.write("hp.yaml", text)
    job = sortie.job({"entry_point": "train.py", "hyperparameters": "hp.yaml"})

    (finding,) = sortie.json("plan", job, status=2)["findings"]

    assert (finding["code"], finding["key"]) == ("job.empty-file", "hyperparameters")
    assert "hp.yaml" in finding["message"]
    sortie.write("hp.yaml", "{}")
    assert sortie.json("plan", job)["node"]["args"] == []


def test_a_key_with_a_known_type_keeps_its_source_text(sortie):
    sortie.write(
        "job.yaml",
        "entry_point: train.py\ninstance_count: '2'\nargs: [1.10, no, 12:00:00, 017]\n"
        "environment: {ON: yes, V: '${vars.v}'}\nvars: {v: 2.10}\n",
    )

    node = sortie.json("plan", "job.yaml")["node"]

    assert (node["count"], node["args"]) == (2, ["1.10", "no", "12:00:00", "017"])
    assert node["env"] == {"ON": "yes", "V": "2.10"}


def test_a_job_may_come_on_standard_input(sortie):
    assert sortie.json("plan", "-", input="entry_point: train.py")["bundle"]["files"] == ["train.py"]


def test_job_name_is_the_generated_name(sortie):
    job = sortie.job({"entry_point": "train.py", "base_job_name": "my_model.v2" + "x" * 49, "args": ["${job_name}"]})

    plan = sortie.json("plan", job)

    assert plan["node"]["args"] == [plan["name"]]
    assert plan["name"].startswith("my-model-v2xxx")
    assert len(plan["name"]) == 63


def test_plan_changes_nothing(sortie):
    sortie("plan", sortie.job({"entry_point": "train.py", "source_dir": "."}), check=True)

    assert not sortie.home.exists()
    assert sorted(path.name for path in sortie.project.iterdir()) == ["job.yaml", "train.py"]


def test_a_hyperparameters_file_refers_to_its_own_keys_first_and_then_to_the_jobs(sortie):
    sortie.write(
        "conf.yaml",
        "name: tiny\nout: runs/${name}\nsize: ${vars.size}\nregion: ${region}\npython: 2\nown: ${python}\n"
        "paths: {data: d}\nmixed: ${paths.data}-${job_name}\n",
    )
    keys = {"command": ["true"], "hyperparameters": "conf.yaml", "vars": {"size": 7}, "region": "r", "job_name": "j"}
    job = sortie.job({**keys, "python": "python3"})

    found = sortie.json("plan", job, "hyperparameters.name=big")["job"]["hyperparameters"]
    (outside,) = sortie.json("plan", job, "hyperparameters.more=${name}", status=2)["findings"]

    assert [found[key] for key in ("out", "size", "region", "own", "mixed")] == ["runs/big", 7, "r", 2, "d-j"]
    assert outside["code"] == "config.missing-key"


def test_the_nodes_variables_are_left_for_the_node_and_a_typo_is_not(sortie):
    left = {"PATH": "${HOME}/bin:${CUDA_HOME}/bin:${PATH}", "HF_HOME": "${HOME}/hf", "no_proxy": "a,${no_proxy}"}
    typos = {"A": "${vars.sise}/a", "B": "${JOB_NAME}/b", "C": "${TOKEN}", "D": "a${HOME}/d", "region": "${region}"}
    job = sortie.job({"command": ["/bin/true"], "environment": left})

    findings = sortie.json("plan", sortie.job({"command": ["true"], "environment": typos}, "b.yaml"), status=2)[
        "findings"
    ]
    sortie("run", job, check=True)
    sortie("rerun", "last", check=True)

    assert [finding["key"] for finding in findings if finding["severity"] == "error"] == [
        f"environment.{name}" for name in typos
    ]
    plans = [json.loads(path.read_text()) for path in sortie.home.glob("runs/*/plan.json")]
    assert [plan["job"]["environment"] for plan in plans] == [left, left]


def test_a_shells_own_syntax_in_a_variable_is_sent_to_setup_where_it_works(sortie):
    job = sortie.job({"command": ["printenv", "CPATH"]})

    (finding,) = sortie.json("check", job, "environment.CPATH=/a${CPATH:+:$CPATH}", status=2)["findings"]
    cured = sortie("run", job, r'setup=export CPATH="/a\${CPATH:+:$CPATH}"', env={"CPATH": "/b"}, check=True)

    assert finding["hint"].endswith(r'setup: export NAME="VALUE", with \${ for ${')
    assert cured.out == "/a:/b\n"

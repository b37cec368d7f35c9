"""`fetch` destroys nothing."""

import shutil
from pathlib import Path

import pytest
from support.files import files_in
from support.waiting import wait_until


def saving(**files):
    return "; ".join(f'printf {text} >"$SM_MODEL_DIR/{name}"' for name, text in files.items())


def refusal(sortie, *words):
    return [finding["code"] for finding in sortie.json("fetch", *words, status=2)["findings"]]


@pytest.mark.parametrize("second", [{"weights": "b"}, {"other": "b"}, {}], ids=["same name", "other name", "no model"])
def test_another_runs_results_are_left_as_they_are(sortie, shell, second):
    first = shell(saving(weights="a", shard2="a"))
    sortie("fetch", first["id"], "out", check=True)
    sortie("clean", first["id"], check=True)

    assert refusal(sortie, shell(saving(**second) or "true")["id"], "out") == ["fetch.in-the-way"]
    assert files_in(sortie.project / "out") == {"model/weights": "a", "model/shard2": "a"}


def test_fetching_a_run_again_restores_what_is_missing_and_keeps_what_was_added(sortie, shell):
    shell(saving(weights="a", shard2="b"))
    sortie("fetch", "last", "out", check=True)
    (sortie.project / "out/model/shard2").unlink()
    (sortie.project / "link").symlink_to("out")

    sortie("fetch", "last", "link/", check=True)
    sortie.write("out/model/notes", "mine")
    sortie("fetch", "last", "out", check=True)

    assert files_in(sortie.project / "out") == {"model/weights": "a", "model/shard2": "b", "model/notes": "mine"}


def test_a_fetched_file_that_was_edited_is_not_replaced(sortie, shell):
    shell(saving(weights="a"))
    sortie("fetch", "last", "out", check=True)
    sortie.write("out/model/weights", "b")

    assert refusal(sortie, "last", "out") == ["fetch.in-the-way"]
    assert files_in(sortie.project / "out") == {"model/weights": "b"}


def test_two_runs_are_never_mixed_in_a_folder_that_both_have_used(sortie, shell):
    first, second = shell(saving(a="a", config="same")), shell(saving(b="b", config="same"))
    sortie("fetch", first["id"], "out", check=True)
    shutil.rmtree(sortie.project / "out")
    sortie("fetch", second["id"], "out", check=True)

    assert refusal(sortie, first["id"], "out") == ["fetch.in-the-way"]


def test_no_run_folder_is_fetched_into(sortie, shell):
    other, run = shell("true"), shell(saving(weights="a"))
    folder = Path(run["folder"])
    (sortie.project / "whole").symlink_to(folder)
    (sortie.project / "part").mkdir()
    (sortie.project / "part/model").symlink_to(folder / "model")

    for into in (folder, folder / "model", "whole", "part", other["folder"]):
        assert refusal(sortie, "last", into) == ["fetch.in-the-way"]
    assert files_in(folder / "model") == {"weights": "a"}
    assert files_in(Path(other["folder"], "model")) == {}


def test_a_sweep_is_refused_before_any_of_its_jobs_is_fetched(sortie, shell):
    shell(saving(weights="a"), sweep={"grid": {"vars.n": [0, 1]}})
    sortie.write("out/1/model/weights", "mine")

    assert refusal(sortie, "last", "out") == ["fetch.in-the-way"]
    assert files_in(sortie.project / "out") == {"1/model/weights": "mine"}


def test_fetched_links_outlast_the_run(sortie, shell):
    shell(
        'printf a >"$SM_CHECKPOINT_DIR/9"; cd "$SM_MODEL_DIR"; printf b >real;'
        'ln -s "$SM_CHECKPOINT_DIR/9" best; ln -s "$PWD/real" absolute; ln -s real relative'
    )

    sortie("fetch", "last", "out", check=True)
    sortie("clean", "last", "--checkpoints", check=True)

    assert files_in(sortie.project / "out/model") == {"best": "a", "real": "b", "absolute": "b", "relative": "b"}


def test_a_fetched_link_to_another_runs_file_outlasts_that_run(sortie, shell):
    first = shell(saving(weights="a"))
    shell('ln -s "$SM_CHANNEL_BASE/weights" "$SM_MODEL_DIR"', inputs={"base": f"{first['folder']}/model"})

    sortie("fetch", "last", "out", check=True)
    sortie("clean", first["id"], check=True)

    assert files_in(sortie.project / "out") == {"model/weights": "a"}


def test_what_the_script_wrote_beside_its_code_comes_back_as_files(sortie, shell):
    shell('mkdir out; printf a >out/ckpt.pt; printf b >"$SM_OUTPUT_DATA_DIR/scores"')

    for _ in range(2):
        sortie("fetch", "last", "got", check=True)

    assert files_in(sortie.project / "got") == {"files/out/ckpt.pt": "a", "output/scores": "b"}
    assert refusal(sortie, shell("printf c >other")["id"], "got") == ["fetch.in-the-way"]


def test_a_run_without_such_files_leaves_the_users_folder_of_that_name_alone(sortie, shell):
    sortie.write("got/files/mine", "mine")
    shell(saving(weights="a"))

    sortie("fetch", "last", "got", check=True)

    assert files_in(sortie.project / "got") == {"files/mine": "mine", "model/weights": "a"}


def test_a_rerun_that_continues_has_those_files_and_leaves_the_originals(sortie, shell):
    first = shell("printf x >>steps")

    later = [sortie.json("rerun", first["id"], *words) for words in (["--continue"], [])]

    for run, steps in zip([first, *later], ["x", "xx", "x"], strict=True):
        sortie("fetch", run["id"], run["id"], check=True)
        assert files_in(sortie.project / run["id"]) == {"files/steps": steps}


def test_checkpoints_come_from_a_running_job_and_an_earlier_fetch_is_not_lost(sortie, shell):
    script = 'printf 1 >"$0/last"; echo saved; until [ -e "$GO" ]; do sleep .05; done; printf 2 >"$0/last"'
    job = sortie.job({"command": ["sh", "-c", script, "${paths.checkpoints}"]})
    sortie("run", job, "--detach", env={"GO": sortie.project / "go"}, check=True)
    wait_until(lambda: "saved" in sortie("logs", "last").out, "the first checkpoint")
    sortie.write("mine/checkpoints/last", "mine")

    assert refusal(sortie, "last", "got") == ["run.no-results"]
    assert refusal(sortie, "last", "mine", "--checkpoints") == ["fetch.in-the-way"]
    sortie("fetch", "last", "got", "--checkpoints", check=True)
    assert files_in(sortie.project / "got") == {"checkpoints/last": "1"}

    sortie.write("go", "")
    sortie("wait", "last", check=True)
    for _ in range(2):
        sortie("fetch", "last", "got", "--checkpoints", check=True)
    assert files_in(sortie.project / "got") == {"checkpoints/last": "2", "checkpoints.1/last": "1"}


def test_the_files_of_a_running_job_come_as_checkpoints_and_outlast_the_full_fetch(sortie):
    script = 'mkdir out; printf 1 >out/ck.pt; until [ -e "$GO" ]; do sleep .05; done; printf 2 >out/ck.pt'
    run = sortie.json(
        "run", sortie.job({"command": ["sh", "-c", script]}), "--detach", env={"GO": sortie.project / "go"}
    )
    wait_until(Path(run["folder"], "output/.sortie-files/out/ck.pt").exists, "the file to be kept")

    sortie("fetch", "last", "got", "--checkpoints", check=True)
    assert files_in(sortie.project / "got") == {"files/out/ck.pt": "1"}

    sortie.write("go", "")
    sortie("wait", "last", check=True)
    for _ in range(2):
        sortie("fetch", "last", "got", check=True)
    assert files_in(sortie.project / "got") == {"files/out/ck.pt": "2", "files.1/out/ck.pt": "1"}

"""A run's result as the next run's input, wherever the two run."""

import json

import pytest

SAVES = """
(model / 'deep').mkdir(exist_ok=True)
(model / 'deep/weights').write_text('weights')
(output / 'scores').write_text('scores')
pathlib.Path(os.environ['SM_CHECKPOINT_DIR'], 'step-1').write_text('step')
pathlib.Path('notes').write_text('notes')
"""
READS_AND_SPOILS = """
seen = {}
channels = json.loads(os.environ['SM_TRAINING_ENV'])['channel_input_dirs']
for name, folder in {'at': 'data/model', 'argument': sys.argv[1], **channels}.items():
    files = [path for path in pathlib.Path(folder).rglob('*') if path.is_file()]
    seen[name.replace('its_', '')] = {str(path.relative_to(folder)): path.read_text() for path in files}
    if name in channels:
        for path in files:
            path.write_text('spoilt')
        pathlib.Path(folder, 'added').write_text('')
print('seen', json.dumps(seen))
"""
MODEL = {"deep/weights": "weights"}
PARTS = {"model": MODEL, "output": {"scores": "scores"}, "checkpoints": {"step-1": "step"}, "files": {"notes": "notes"}}


def saver(job, place):
    on_aws = place.keys["backend"] in ("sagemaker", "batch")
    return job(SAVES, **({"checkpoint_s3_uri": "s3://kept/${job_name}"} if on_aws else {}))


def reader(job, run):
    inputs = {f"its_{part}": {"run": run, "part": part} for part in PARTS}
    inputs["its_model"] = {"run": run, "at": "data/model"}
    return job(READS_AND_SPOILS, inputs=inputs, args=["${paths.inputs.its_model}"])


def seen_by(sortie, run):
    (line,) = [line for line in sortie("logs", run).out.splitlines() if "seen {" in line]
    return json.loads(line.partition("seen ")[2])


@pytest.fixture(autouse=True)
def _bucket(request, place):
    if place.keys["backend"] in ("sagemaker", "batch"):
        request.getfixturevalue("aws").s3.put("s3://kept/other", "")


@pytest.mark.also_on_batch
@pytest.mark.slow_on("batch", "kubernetes")
def test_each_part_arrives_as_a_plain_folder_that_the_script_cannot_change_for_its_run(sortie, job, place):
    first = sortie.json("run", saver(job, place), "--detach")["id"]

    second = sortie.json("run", reader(job, "last"))["id"]

    assert seen_by(sortie, second) == {**PARTS, "at": MODEL, "argument": MODEL}
    assert not list((sortie.project.parent / "user/.cache").glob("sortie/downloads/*")), "it passed through here"
    sortie("fetch", first, "first", "--checkpoints", check=True)
    files = [path for path in (sortie.project / "first").rglob("*") if path.is_file()]
    assert {str(path.relative_to(sortie.project / "first")): path.read_text() for path in files} == {
        f"{part}/{name}": text for part, own in PARTS.items() for name, text in own.items()
    }


@pytest.mark.slow_on("local_containers", "kubernetes", "sagemaker")
def test_results_pass_from_one_back_end_to_another(sortie, job, place):
    def here(file):
        keys = json.loads((sortie.project / file).read_text())
        return sortie.job({key: keys[key] for key in keys.keys() & {"entry_point", "inputs", "args"}})

    first = sortie.json("run", saver(job, place))["id"]
    to_here = sortie.json("run", here(reader(job, first)))["id"]
    second = sortie.json("run", here(saver(job, place)))["id"]
    from_here = sortie.json("run", reader(job, second))["id"]

    assert seen_by(sortie, to_here) == seen_by(sortie, from_here) == {**PARTS, "at": MODEL, "argument": MODEL}


@pytest.mark.slow_on("local_containers", "kubernetes", "sagemaker")
def test_a_part_that_is_empty_is_named(sortie, job):
    first = sortie.json("run", job("(output / 'scores').write_text('scores')"))["id"]

    reply = sortie("run", job("print('started', 1 + 1)", inputs={"weights": {"run": first}}))

    assert reply.status != 0
    assert f"the run {first} left no model" in reply.out + reply.err
    assert "started 2" not in reply.out

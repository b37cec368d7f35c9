"""The copy that a script gets of another run's result."""

import os

SHOWS = """
    folder = os.environ['SM_CHANNEL_GIVEN']
    paths = [os.path.join(above, name) for above, _, names in os.walk(folder) for name in names]
    print(json.dumps({os.path.relpath(path, folder): open(path).read() for path in paths}))
"""


def given(job, files, **result):
    source = job.folder / "earlier/result"
    for name, text in files.items():
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).write_text(text)
    result = {"run": "first", "part": "model", "source": str(source), "stamps": str(job.folder / "stamps"), **result}
    job.spec["channels"] = {"given": {"path": str(job.folder / "given"), "result": result}}
    return source


def test_no_link_leads_back_to_the_other_run(job):
    source = given(job, {"step-9": "nine", "../checkpoints/step-8": "eight"})
    links = {"near": "step-9", "far": source / "step-9", "out": "../checkpoints", "loop": "..", "gone": "/no/such"}
    for name, target in links.items():
        (source / name).symlink_to(target)
    os.utime(source / "step-9", (9, 9))
    job.script(SHOWS + "    assert os.path.getmtime(folder + '/step-9') == 9\n    for p in paths: open(p, 'w')")

    assert job.start().printed == [{"step-9": "nine", "near": "nine", "far": "nine", "out/step-8": "eight"}]
    assert [(source / name).read_text() for name in ("step-9", "out/step-8")] == ["nine", "eight"]


def test_the_files_of_several_nodes_are_merged_as_by_fetch(job):
    kept = {"log.txt": "0", "same": "=", ".sortie-nodes/1/log.txt": "1", ".sortie-nodes/1/same": "="}
    given(job, {"scores": "", **{f".sortie-files/{name}": text for name, text in kept.items()}}, in_output=True)
    job.script(SHOWS)

    nodes = [job.start(rank, of=2) for rank in range(2)]

    assert [node.printed for node in nodes] == [[{"log.txt": "0", "log.node-1.txt": "1", "same": "="}]] * 2


def test_output_that_is_only_kept_files_counts_as_empty(job):
    given(job, {".sortie-files/notes": ""}, part="output")
    job.script("")

    node = job.start()

    assert node.code == 1
    assert "the input given is empty: the run first left no output" in node.failure

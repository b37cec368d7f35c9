"""Which jobs a sweep stands for."""

import pytest


@pytest.fixture(autouse=True)
def script(sortie):
    sortie.write("train.py", "")


def plans(sortie, *args, **keys):
    return sortie.json("plan", sortie.job({"entry_point": "train.py", **keys}), *args)["plans"]


def errors(sortie, **keys):
    found = sortie.json("run", sortie.job({"entry_point": "train.py", **keys}), status=2)["findings"]
    assert not sortie.home.exists()
    return [(each["code"], each["key"]) for each in found if each["severity"] == "error"]


def test_each_files_and_grid_combine_as_a_product(sortie):
    for name in ("a1", "a2"):
        sortie.write(f"data/{name}", "")
    sweep = {
        "grid": {"hyperparameters.lr": [1, 2]},
        "each": [{"hyperparameters.net": "x"}, {"hyperparameters": {"net": "y"}}],
        "files": {"hyperparameters.data": "data/*"},
    }

    seen = [" ".join(plan["node"]["args"][1::2]) for plan in plans(sortie, sweep=sweep)]

    assert seen == [f"data/a{data} {lr} {net}" for net in "xy" for data in (1, 2) for lr in (1, 2)]


def test_files_come_in_natural_order_and_give_their_numbers(sortie):
    names = ["part2.jsonl.gz", "part10.jsonl.gz", "shard-00013-of-00099.parquet", "v1.5_clip14.mp4"]
    for name in reversed(names):
        sortie.write(f"jobs [new]/splits/{name}", "")
    job = {"command": ["true"], "sweep": {"files": {"inputs.part": "splits/*"}}}
    job["args"] = ["${inputs.part}", "${sweep.index}", "out/${sweep.number}", "${add:${sweep.index},100}"]

    found = sortie.json("plan", sortie.job(job, "jobs [new]/job.yaml"))["plans"]

    assert [plan["node"]["args"] for plan in found] == [
        [f"splits/{name}", str(index), f"out/{number}", str(100 + index)]
        for index, (name, number) in enumerate(zip(names, (2, 10, 13, 14), strict=True))
    ]


def test_a_swept_value_is_set_before_references_resolve(sortie):
    keys = {"vars": {"sizes": [1, 2], "n": "???"}, "instance_count": "${multiply:${vars.n},2}"}

    found = plans(sortie, sweep={"grid": {"vars.n": "${vars.sizes}"}}, **keys)

    assert [plan["node"]["count"] for plan in found] == [2, 4]
    assert [plan["varied"] for plan in found] == [{"vars.n": 1}, {"vars.n": 2}]


def test_a_given_name_is_numbered_unless_it_varies(sortie):
    sweep = {"grid": {"vars.n": [5, 6]}}

    assert [plan["name"] for plan in plans(sortie, sweep=sweep, job_name="a")] == ["a-0", "a-1"]
    assert [plan["name"] for plan in plans(sortie, sweep=sweep, job_name="a-${vars.n}")] == ["a-5", "a-6"]
    assert errors(sortie, sweep=sweep, job_name="${entry_point}") == [("sweep.same-name", "job_name")]


def test_a_mistake_in_the_last_job_keeps_the_first_from_starting(sortie):
    assert errors(sortie, sweep={"grid": {"instance_count": [1, 2, 0]}}) == [("job.out-of-range", "instance_count")]


def test_a_mistake_that_all_jobs_share_is_told_once(sortie):
    assert errors(sortie, sweep={"grid": {"instance_cuont": [1, 2]}}) == [("job.unknown-key", "instance_cuont")]


@pytest.mark.parametrize(
    ("keys", "error"),
    [
        ({"sweep": {"gird": {}}}, ("job.unknown-key", "sweep.gird")),
        ({"sweep": {"grid": {"vars.a": []}}}, ("sweep.empty", "sweep.grid.vars.a")),
        ({"sweep": {"files": {"vars.a": "none/*"}}}, ("sweep.empty", "sweep.files.vars.a")),
        (
            {"sweep": {"grid": {f"vars.{name}": list(range(50)) for name in "abc"}}},
            ("limit.sweep", "sweep.grid.vars.c"),
        ),
        ({"fallback": [{"instance_count": 0}]}, ("job.out-of-range", "instance_count")),
        ({"sweep": {"each": [{"after": "last"}]}}, ("sweep.whole-run-key", "sweep.each")),
        ({"fallback": [{"fallback": ["local"]}]}, ("sweep.whole-run-key", "fallback")),
        ({"after": "none"}, ("run.unknown", "after")),
    ],
)
def test_a_mistake_in_the_campaign_is_an_error(sortie, keys, error):
    assert errors(sortie, **keys) == [error]


def test_plan_says_when_a_sortie_process_must_live(sortie):
    def notes(sweep):
        found = sortie.json("plan", sortie.job({"entry_point": "train.py", "sweep": sweep}))["findings"]
        return [each["code"] for each in found]

    assert notes({"each": [{}, {}]}) == []
    assert notes({"each": [{}, {}], "max_parallel": 1}) == ["campaign.needs-launcher"]

"""What SageMaker makes of a script's output, and the logs of many nodes."""

import pytest
from support.training_jobs import submit

READS = ("DescribeLogStreams", "GetLogEvents", "FilterLogEvents")


@pytest.fixture(autouse=True)
def _on_aws(sortie, aws):
    sortie.enter(aws)
    aws.sagemaker.script = ["Training"]


@pytest.fixture(params=["searched", "denied"])
def _either_policy(request, aws):
    if request.param == "denied":
        aws.deny("FilterLogEvents")


def job_of(sortie, aws, nodes=1, **keys):
    submit(sortie, instance_count=nodes, **keys)
    return aws.sagemaker.job


def texts(output):
    return [line.partition("] ")[2] for line in output.splitlines()]


def test_metrics_are_read_from_what_the_script_wrote(sortie, aws):
    patterns = {"loss": r"loss:\s*([0-9.]+)", "done": r"(\d+)%"}
    job = job_of(sortie, aws, metric_definitions=[{"Name": name, "Regex": regex} for name, regex in patterns.items()])
    aws.cloudwatch.print(job.stream(), "loss:\t0.5\n\r100%\n\r loss: 0.4\r loss: 0.3\n\x1b[1mloss:\x1b[0m 0.2\n")
    job.enter("Completed")

    metrics = sortie.json("metrics", "last")

    assert [reading["value"] for reading in metrics["loss"]] == [0.5, 0.4, 0.3, 0.2]
    assert [reading["value"] for reading in metrics["done"]] == [100]


def test_only_the_escapes_of_control_characters_are_decoded(sortie, aws):
    text = "a\tb \x1b[1mbold\x1b[0m page #012, colour #033fff, run #1\n"
    aws.cloudwatch.print(job_of(sortie, aws).stream(), text)

    assert sortie("logs", "last", check=True).out == text


@pytest.mark.parametrize("state", ["Training", "Completed"])
def test_the_logs_of_256_nodes_take_few_calls(sortie, aws, state):
    job = job_of(sortie, aws, 256)
    for host in range(1, 257):
        job.log(f"from {host}", host=host)
    job.enter(state)

    output = sortie("logs", "last", check=True).out

    assert sorted(texts(output)) == sorted(f"from {host}" for host in range(1, 257))
    assert sum(map(aws.count, READS)) <= 20


@pytest.mark.usefixtures("_either_policy")
def test_a_quiet_node_is_heard_among_nodes_that_never_pause(sortie, aws):
    job = job_of(sortie, aws, 12)

    def print_more(_):
        for host in range(1, 12):
            job.log("step", host=host)

    print_more(None)
    job.log("an error", host=12)
    aws.before("*LogEvents", print_more, times=None)

    assert texts(sortie("logs", "last", check=True, timeout=120).out).count("an error") == 1


@pytest.mark.usefixtures("_either_policy")
def test_a_line_that_arrives_after_later_lines_of_other_nodes_is_shown_once(sortie, aws):
    job = job_of(sortie, aws, 10)
    aws.cloudwatch.put(job.stream(10), "first", age=900)
    for age in range(12, 0, -1):
        for host in range(1, 10):
            aws.cloudwatch.put(job.stream(host), f"{host} {age}", age=age)
    following = sortie.start("logs", "last", "--follow")
    early = [following.stdout.readline() for _ in range(1 + 9 * 12)]

    aws.cloudwatch.put(job.stream(10), "late", age=600)
    job.enter("Completed", logs=["last"])

    assert len(set(early)) == len(early)
    assert sorted(texts(following.stdout.read())) == ["last", "late"]


def test_a_search_goes_on_through_small_pages(sortie, aws):
    aws.cloudwatch.page_size = 7
    job = job_of(sortie, aws, 9)
    for host in range(1, 10):
        job.log("a", "a", "b", host=host)

    lines = sortie("logs", "last", check=True).out.splitlines()

    assert sorted(lines) == [f"[{rank} algo-{rank + 1}] {text}" for rank in range(9) for text in "aab"]


@pytest.mark.parametrize("nodes", [1, 9])
def test_the_tail_of_a_long_log_is_read_without_the_rest(sortie, aws, nodes):
    aws.cloudwatch.page_size = 1000
    job = job_of(sortie, aws, nodes)
    for host in range(1, nodes + 1):
        job.log(*map(str, range(10_000 if host == 1 else 3)), host=host)

    lines = sortie("logs", "last", "--tail", "2", check=True).out.splitlines()

    assert [line.split()[-1] for line in lines if nodes == 1 or line.startswith("[0 ")] == ["9998", "9999"]
    assert sum(map(aws.count, READS)) <= 3 + nodes

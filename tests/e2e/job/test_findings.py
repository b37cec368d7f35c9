"""What `check` and `plan` say of a job's mistakes."""

import pytest


@pytest.fixture(autouse=True)
def script(sortie):
    sortie.write("train.py", "print('ran')")


def findings(sortie, text, *args, status=2):
    sortie.write("job.yaml", text)
    return sortie.json("check", "job.yaml", *args, status=status)["findings"]


def summary(found):
    return [(each["severity"], each["code"], each["key"]) for each in found]


def test_all_mistakes_come_at_once_in_file_order_with_a_caret_and_a_fix(sortie):
    sortie.write("job.yaml", "entry_point: trian.py\ninstance_cuont: 2\nmax_run: soon\n")

    reply = sortie("run", "job.yaml")

    assert reply.status == 2
    assert reply.err == (
        f"job.yaml:1:14: error: entry_point: there is no file {sortie.project}/trian.py [code.missing]\n"
        "    1 | entry_point: trian.py\n"
        "      |              ^~~~~~~~\n"
        "  hint: did you mean train.py?\n"
        "\n"
        "job.yaml:2:1: error: instance_cuont: unknown key [job.unknown-key]\n"
        "    2 | instance_cuont: 2\n"
        "      | ^~~~~~~~~~~~~~\n"
        "  hint: did you mean instance_count?\n"
        "\n"
        "job.yaml:3:10: error: max_run: expected a duration, found 'soon' [job.wrong-type]\n"
        "    3 | max_run: soon\n"
        "      |          ^~~~\n"
        "  hint: give whole seconds, or a number with a unit: 90s, 45m, 12h, 14d\n"
        "\n"
        "3 errors. Nothing was uploaded or submitted.\n"
    )
    assert not sortie.home.exists()


def test_a_finding_has_its_place_in_json(sortie):
    [finding] = findings(sortie, "entry_point: train.py\nlocal:\n  contianer: true\n")

    assert finding == {
        "severity": "error",
        "code": "job.unknown-key",
        "key": "local.contianer",
        "message": "unknown key",
        "file": "job.yaml",
        "line": 3,
        "column": 3,
        "hint": "did you mean container?",
    }


@pytest.mark.parametrize(
    ("line", "code", "key"),
    [
        ("instance_count: 0", "job.out-of-range", "instance_count"),
        ("instance_count: 1.5", "job.wrong-type", "instance_count"),
        ("max_run: 12:00:00", "job.wrong-type", "max_run"),
        ("args: --fast", "job.wrong-type", "args"),
        ("args: [a, {b: c}]", "job.wrong-type", "args[1]"),
        ('args: ["a\\0b"]', "job.nul", "args[0]"),
        ("args: ['${paths.inputs.none}']", "job.unknown-reference", "args[0]"),
        ("hyperparameters: {rank: '${node.rank}'}", "job.node-value", "hyperparameters.rank"),
        ("hyperparameters: none.yaml", "job.missing-file", "hyperparameters"),
        (f"hyperparameters: {{long: {'x' * 140_000}}}", "argument.too-long", "hyperparameters.long"),
        ("distribution: torchrn", "job.unknown-choice", "distribution"),
        (
            "distribution: {mpi: {enabled: true}, torch_distributed: {enabled: true}}",
            "distribution.several",
            "distribution",
        ),
        ("backend: locl", "job.unknown-choice", "backend"),
        ("module: train", "program.several", "module"),
        ("environment: {A-B: 1}", "environment.bad-name", "environment.A-B"),
        ("inputs: {train: none/}", "input.missing", "inputs.train"),
        ("inputs: {'..': .}", "input.bad-name", "inputs..."),
        ("inputs: {a: {s3_data: ., input_mode: Pipe}}", "input.not-honoured", "inputs.a.input_mode"),
        ("requirements: none.txt", "code.missing", "requirements"),
        ("dependencies: [none]", "code.missing", "dependencies[0]"),
        ("checkpoint_local_path: here", "path.relative-checkpoints", "checkpoint_local_path"),
        ("local: {container: true}", "local.no-image", "image_uri"),
        ("secrets: {A: {env: B, file: c}}", "secret.two-sources", "secrets.A"),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_one_error_on_its_key(sortie, line, code, key):
    assert summary(findings(sortie, f"entry_point: train.py\n{line}\n")) == [("error", code, key)]


@pytest.mark.parametrize(
    ("line", "code", "key"),
    [
        ("hyperparameters: {out: /opt/ml/model}", "path.no-container", "hyperparameters.out"),
        ("hyperparameters: {sagemaker_x: 1}", "argument.reserved", "hyperparameters.sagemaker_x"),
        ("processes_per_host: 2", "distribution.missing", "processes_per_host"),
        ("distribution: {instance_groups: [gpu]}", "distribution.no-groups", "distribution.instance_groups"),
        ("train_instance_count: 2", "job.old-name", "train_instance_count"),
        ("local: {shm_size: 1g}", "local.no-container", "local.shm_size"),
    ],
)
def test_a_doubt_is_one_warning_on_its_key(sortie, line, code, key):
    assert summary(findings(sortie, f"entry_point: train.py\n{line}\n", status=0)) == [("warning", code, key)]


def test_a_file_is_no_module(sortie):
    assert summary(findings(sortie, "module: train.py")) == [("error", "program.not-a-module", "module")]


def test_a_value_that_cannot_be_resolved_is_reported_once(sortie):
    [finding] = findings(sortie, "entry_point: ${vars.scrpit}\nvars: {script: train.py}\n")

    assert finding["key"] == "entry_point"
    assert "script" in finding["hint"]


def test_a_key_that_is_indented_too_little_is_told_its_place(sortie):
    assert findings(sortie, "entry_point: train.py\nrun_args: []\n")[0]["hint"] == "did you mean local.run_args?"


def test_an_s3_source_dir_must_name_an_archive(sortie):
    found = findings(sortie, "entry_point: train.py\nsource_dir: s3://b/code/\n")

    assert any(each["code"] == "code.not-an-archive" and ".tar.gz" in each["message"] for each in found)


def test_an_entry_point_written_from_the_job_file_is_told_its_right_name(sortie):
    sortie.write("src/main.py", "")

    [finding] = findings(sortie, "entry_point: src/main.py\nsource_dir: src\n")

    assert finding["hint"] == "entry_point is relative to source_dir: write main.py"


@pytest.mark.parametrize("allowing", [["--allow", "job.unknown-key"], ["--allow", "job"], ["allow=[job]"]])
def test_allow_turns_an_error_or_its_group_into_a_warning(sortie, allowing):
    found = findings(sortie, "entry_point: train.py\nextra: 1\n", *allowing, status=0)

    assert summary(found) == [("warning", "job.unknown-key", "extra")]


def test_allow_takes_whole_words_of_a_code(sortie):
    assert findings(sortie, "entry_point: train.py\nextra: 1\n", "--allow", "jo")[0]["severity"] == "error"


@pytest.mark.parametrize("text", ["a: [1", "- a list", "targets: 3"])
def test_a_file_that_is_no_job_still_gives_findings_as_json(sortie, text):
    assert findings(sortie, text)[0]["line"] >= 1


def test_values_that_look_like_secrets_draw_a_warning_and_are_masked_in_text(sortie):
    text = "entry_point: train.py\nenvironment: {HF_TOKEN: made-up-123}\nhyperparameters: {api_key: made-up-456}\n"

    assert summary(findings(sortie, text, status=0)) == [
        ("warning", "secret.exposed", "environment.HF_TOKEN"),
        ("warning", "secret.exposed", "hyperparameters.api_key"),
    ]
    for command in ("plan", "run"):
        reply = sortie(command, "job.yaml", check=True)
        assert "made-up" not in reply.out + reply.err


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"backend": "slurm"},
        {"backend": "kubernetes", "image_uri": "train:1"},
        {"backend": "sagemaker", "role": "Role", "region": "us-west-2", "instance_type": "ml.m5.xlarge"}
        | {"framework_version": "2.5.1"},
    ],
    ids=lambda keys: keys.get("backend", "local"),
)
def test_a_plan_masks_a_token_however_it_is_quoted_and_wherever_it_lies(sortie, keys):
    quoted = 'it\'s "é" \\ made-up'
    environment = {"A_TOKEN": "one-start", "B_TOKEN": "one-start-made-up", "DB_PASSWORD": quoted}
    hyperparameters = {"password": quoted, "wandb_key": "made-up-1", "logins": ["hf_" + "madeUP" * 6]}
    job = {"entry_point": "train.py", "environment": environment, "hyperparameters": hyperparameters, **keys}
    sortie.write("train.py", "")

    shown = sortie("plan", sortie.job(job), check=True).out

    assert "DB_PASSWORD='********'" in shown
    assert "made" not in shown


def test_a_tokenizer_is_no_secret(sortie):
    text = "entry_point: train.py\nhyperparameters: {tokenizer: bert-base-cased, eos_token: <|endoftext|>}\n"

    assert findings(sortie, text, status=0) == []


def test_a_markdown_fence_that_was_copied_with_the_job_is_named(sortie):
    [finding] = findings(sortie, "```yaml\nentry_point: train.py\n```\n")

    assert finding["line"] == 1
    assert "Markdown fence" in finding["message"]

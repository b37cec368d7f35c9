"""What a script finds on its command line."""

import json
import random
import subprocess

import pytest
from support.engines import environment

ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"


def received(sortie, **keys):
    sortie.write("echo.py", ECHO)
    job = sortie.job({"entry_point": "echo.py", **keys})
    argv = json.loads(sortie("run", job, check=True).out)
    assert sortie.json("plan", job)["node"]["args"] == argv
    return argv


def test_text_arrives_as_one_argument_byte_for_byte(sortie):
    note = "warm  start; it's $HOME"

    assert received(sortie, hyperparameters={"note": note}) == ["--note", note]


def test_args_come_first_and_hyperparameters_are_sorted_as_by_the_toolkit(sortie):
    argv = received(sortie, args=["fit", ""], hyperparameters={"n": 1e-5, "amp": True, "go": None})

    assert argv == ["fit", "", "--amp", "True", "--go", "-n", "1e-05"]


def test_the_json_style_gives_each_list_or_map_as_one_json_argument(sortie):
    values = {"opt": {"name": "adam", "fused": True}, "splits": ["dev", "test"]}

    argv = received(sortie, hyperparameters=values, argument_style="json")

    assert {name[2:]: json.loads(text) for name, text in zip(argv[::2], argv[1::2], strict=True)} == values


def test_the_flags_style_sends_a_switch_or_leaves_it_out(sortie):
    values = {"fp16": True, "compile": False, "sizes": [1, 2], "resume": None, "tag": ""}

    argv = received(sortie, hyperparameters=values, argument_style="flags")

    assert argv == ["--fp16", "--sizes", "1", "2", "--tag", ""]


def test_the_equals_style_joins_name_and_value_in_the_order_written(sortie):
    values = {"n": 1e-5, "compile": False, "sizes": [1, 2], "tag": "", "bias": -1}

    argv = received(sortie, hyperparameters=values, argument_style="equals")

    assert argv == ["--n=1e-05", "--compile=False", "--sizes=[1, 2]", "--tag=", "--bias=-1"]


def test_the_hydra_style_keeps_the_order_written(sortie):
    values = {"optim": {"lr": 0.01}, "+trainer.devices": 2, "~callbacks": None}

    argv = received(sortie, hyperparameters=values, argument_style="hydra")

    assert argv == ["optim.lr=0.01", "+trainer.devices=2", "~callbacks"]


def test_hydra_reads_the_hydra_style_back_to_the_same_values(sortie):
    texts = [
        "",
        "a b",
        "1e-5",
        "1_000",
        "+3",
        "True",
        "null",
        "inf",
        "a,b",
        "x=y",
        "it's",
        "a\\",
        "\\'",
        "[1]",
        "é",
        "s3://b/k",
    ]
    values = {
        f"k{index}": value
        for index, value in enumerate([*texts, texts, 1e-7, -3, None, False, [{"a": 1, "b c,d:[e]": 2}], {}])
    }
    parse = (
        "import json, sys; from hydra.core.override_parser.overrides_parser import OverridesParser as P;"
        "print(json.dumps({o.key_or_group: o.value() for o in P.create().parse_overrides(sys.argv[1:])}))"
    )

    argv = received(sortie, hyperparameters=values, argument_style="hydra")

    assert json.loads(subprocess.check_output([environment("torch") / "bin/python", "-c", parse, *argv])) == values


@pytest.mark.parametrize("program", [{"entry_point": "echo.py"}, {"entry_point": "echo.sh", "setup": "true"}])
def test_any_text_without_nul_reaches_the_script_unchanged(sortie, program):
    generator = random.Random(2)
    alphabet = [
        *"'\"\\`$;&|<>(){}[]*?~#!%= \t\r\n\x01\x7f-ab",
        "${",
        "${node.rank}",
        "{host}",
        "é",
        "日",
        "🚀",
        "\u2028",
    ]
    texts = ["".join(generator.choices(alphabet, k=generator.randrange(12))) for _ in range(500)]
    texts = [text for text in texts if text != "???"]
    sortie.write("echo.sh", f"exec python3 -c '{ECHO}' \"$@\"\n")

    assert received(sortie, **program, args=[escape_interpolations(text) for text in texts]) == texts


def escape_interpolations(text):
    pieces = text.split("${")
    escaped = [piece + "\\" * (len(piece) - len(piece.rstrip("\\")) + 1) for piece in pieces[:-1]]
    return "${".join([*escaped, pieces[-1]])

"""`sortie resolve`."""

from omegaconf import OmegaConf


def test_an_override_is_split_at_its_first_equals_sign(sortie):
    resolved = sortie.json("resolve", "-", "resume=/ckpt/epoch=3-step=90.ckpt", input="resume: null")

    assert resolved == {"resume": "/ckpt/epoch=3-step=90.ckpt"}


def test_a_variable_that_looks_like_a_number_stays_text_once_written_and_read_again(sortie):
    written = sortie("resolve", "-", input="rev: ${oc.env:REV}", env={"REV": "7e10"}, check=True).out

    assert sortie.json("resolve", "-", input=written) == {"rev": "7e10"}
    assert OmegaConf.create(written).rev == "7e10"


def test_a_variable_that_is_not_utf8_is_refused(sortie):
    answer = sortie.json("resolve", "-", input="a: ${oc.env:NAME}", env={"NAME": "caf\udce9"}, status=2)

    assert [(each["code"], each["key"]) for each in answer["findings"]] == [("config.encoding", "a")]

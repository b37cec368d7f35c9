import pytest


def types(sortie, *args):
    return [instance["instance_type"] for instance in sortie.json("instances", *args)]


def test_an_instance_comes_with_its_devices_and_memory(sortie):
    [instance] = sortie.json("instances", "ml.p4de.24xlarge")
    assert (instance["accelerator"], instance["gpus"], instance["accelerator_memory_gib"]) == ("NVIDIA A100", 8, 80)


def test_every_word_must_match_in_any_case(sortie):
    assert types(sortie, "A100") == ["ml.p4d.24xlarge", "ml.p4de.24xlarge"]
    assert types(sortie, "a100", "p4de") == ["ml.p4de.24xlarge"]


def test_the_sizes_of_a_family_come_smallest_first(sortie):
    assert types(sortie, "g5.")[:3] == ["ml.g5.xlarge", "ml.g5.2xlarge", "ml.g5.4xlarge"]


def test_options_narrow_the_instances(sortie):
    assert types(sortie, "g5.", "--min-devices", "8") == ["ml.g5.48xlarge"]
    assert types(sortie, "a100", "--min-accelerator-memory", "80") == ["ml.p4de.24xlarge"]
    assert types(sortie, "trn1.", "--efa") == ["ml.trn1.32xlarge"]


def test_what_nobody_knows_of_a_type_is_not_shown_as_zero(sortie):
    assert sortie.json("instances", "p2.xlarge")[0]["gpus"] is None
    assert sortie("instances", "p2.xlarge").out.splitlines()[1].split() == ["ml.p2.xlarge", *"???????"]


def test_the_table_of_instances_has_a_heading_and_a_row_each(sortie):
    heading, row = sortie("instances", "p4de", check=True).out.splitlines()
    assert heading.startswith("TYPE")
    assert "8 x NVIDIA A100" in row


def test_a_region_gives_each_image_its_uri(sortie):
    [image] = sortie.json("images", "pytorch", "training", "2.6", "gpu", "--region", "us-west-2")[:1]
    assert image["uri"] == "763104351884.dkr.ecr.us-west-2.amazonaws.com/pytorch-training:2.6.0-gpu-py312"
    assert image["uri"] in sortie("images", "2.6", "--region", "us-west-2", check=True).out


def test_every_image_can_be_looked_up_in_oregon(sortie):
    everywhere, there = sortie.json("images"), sortie.json("images", "--region", "us-west-2")
    assert everywhere
    assert [{**image, "uri": None} for image in there] == everywhere


def test_a_short_version_matches_whole_numbers_only(sortie):
    assert {image["version"] for image in sortie.json("images", "pytorch", "1.1")} == {"1.1.0"}


@pytest.mark.parametrize("command", ["images", "instances"])
def test_no_match_is_said_and_is_no_failure(sortie, command):
    assert sortie.json(command, "nothing-like-it") == []
    reply = sortie(command, "nothing-like-it", check=True)
    assert (reply.out, "matches" in reply.err) == ("", True)


@pytest.mark.parametrize("args", [("images", "--region", "US West"), ("instances", "--min-devices", "many")])
def test_a_bad_option_is_named(sortie, args):
    reply = sortie(*args)
    assert (reply.status, f"{args[1]} {args[2]}" in reply.err) == (2, True)

import pytest


@pytest.fixture
def plan(sortie):
    sortie.write("train.py", "")

    def plan(*args, status=0, **keys):
        return sortie.json("plan", sortie.job({"entry_point": "train.py", **keys}), *args, status=status)

    return plan


def about_instances(plan):
    return [finding for finding in plan["findings"] if finding["code"].startswith("instance.")]


@pytest.mark.parametrize(
    "name", ["ml.p4de.24xlarge", "p4de.24xlarge", "p4de", "ml.p4de", "P4DE.24xlarge", "big", "short", "80"]
)
def test_every_spelling_of_a_type_becomes_its_full_name(plan, name):
    aliases = {"big": "ml.p4de.24xlarge", "short": "p4de", "80": "p4de.24xlarge"}
    planned = plan(f"instance_type={name}", instance_aliases=aliases)
    assert planned["job"]["instance_type"] == "ml.p4de.24xlarge"
    assert about_instances(planned) == []


def test_an_alias_wins_over_a_family(plan):
    planned = plan(instance_type="p4d", instance_aliases={"p4d": "p4de"})
    assert planned["job"]["instance_type"] == "ml.p4de.24xlarge"


def test_the_old_key_takes_short_names_too(plan):
    assert plan(train_instance_type="p4d")["job"]["instance_type"] == "ml.p4d.24xlarge"


def test_local_stays_as_it_is(plan):
    planned = plan(instance_type="local")
    assert (planned["job"]["instance_type"], about_instances(planned)) == ("local", [])


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("ml.p4d.24xlarg", "did you mean ml.p4d.24xlarge?"),
        ("g5", "ml.g5.12xlarge"),
        ("bigest", "did you mean biggest?"),
        ("large gpu", "ml.FAMILY.SIZE"),
        ("", "ml.FAMILY.SIZE"),
    ],
)
def test_a_slip_is_an_error_at_its_line_with_the_way_out(plan, name, hint):
    [finding] = about_instances(plan(instance_type=name, instance_aliases={"biggest": "p4de"}, status=2))
    assert (finding["severity"], finding["code"]) == ("error", "instance.unknown-type")
    assert (finding["key"], finding["line"]) == ("instance_type", 3)
    assert hint in finding["hint"]


def test_a_slip_inside_an_alias_names_both(plan):
    [finding] = about_instances(plan(instance_type="big", instance_aliases={"big": "p4d.24xlarg"}, status=2))
    assert finding["message"] == "big stands for ml.p4d.24xlarg, which is not an instance type"


def test_a_type_newer_than_the_catalog_only_warns(plan):
    planned = plan(instance_type="p9.48xlarge")
    assert planned["job"]["instance_type"] == "ml.p9.48xlarge"
    assert [(each["severity"], each["code"]) for each in about_instances(planned)] == [
        ("warning", "instance.unlisted-type")
    ]


def test_instance_groups_are_judged_too(plan):
    groups = [{"instance_type": "p4d"}, {"instance_type": "ml.c5.9xlarg"}, "nonsense"]
    [finding] = about_instances(plan(instance_groups=groups, status=2))
    assert finding["key"] == "instance_groups[1].instance_type"


@pytest.mark.parametrize("aliases", [["big"], {"big": ["p4d"]}])
def test_aliases_of_the_wrong_shape_are_reported(plan, aliases):
    findings = plan(instance_type="big", instance_aliases=aliases, status=2)["findings"]
    assert any(each["code"] == "job.wrong-type" and each["key"].startswith("instance_aliases") for each in findings)

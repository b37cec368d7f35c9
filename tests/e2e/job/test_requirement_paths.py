"""A file that the requirements name reaches the node, or the job does not start."""

import pytest

POD = {"backend": "kubernetes", "image_uri": "image", "kubernetes": {"storage": {"claim": "c"}}}


def plan_of(sortie, files, status=0, **keys):
    for path, text in {"src/train.py": "", **files}.items():
        sortie.write(path, text)
    return sortie.json("plan", sortie.job({"entry_point": "train.py", "source_dir": "src", **keys}), status=status)


def errors_of(plan):
    return [
        (finding["file"], finding["line"], finding["message"].split()[0])
        for finding in plan["findings"]
        if finding["severity"] == "error"
    ]


def test_each_line_that_names_what_cannot_travel_is_an_error(sortie):
    lines = {
        "-r ../common.txt": "../common.txt",
        "--constraint=absent.txt": "absent.txt",
        "-e .[dev]": ".",
        "-e../lib": "../lib",
        "lib[a, b] @ file:../lib#egg=lib": "../lib",
        "file:///nowhere/a%2Bb.whl": "/nowhere/a+b.whl",
        "absent-1.0-py3-none-any.whl --hash=sha256:0": "absent-1.0-py3-none-any.whl",
        "--pre -f ../lib": "../lib",
    }

    for line, path in lines.items():
        files = {"common.txt": "", "lib/setup.py": "", "src/requirements.txt": "-r a/more.txt"}
        plan = plan_of(sortie, {**files, "src/a/more.txt": "-r ../last.txt", "src/last.txt": f"# a\n{line}  # b"}, 2)

        assert errors_of(plan) == [("src/last.txt", 2, path)]


def test_names_urls_and_variables_pass(sortie):
    text = """torch==2.5.1+cu121 --hash=sha256:0 \\
        --hash=sha256:1
    zope.interface[a]>=1 ; python_version < "3.12"  # see ./docs
    -r requirements.txt
    -f https://example.org/wheels/
    -e git+https://example.org/a.git@v1#egg=a
    -e git+git@example.org:a/b.git#egg=b
    c @ https://example.org/c.zip
    ${WHEELS}/d.whl
    """

    assert plan_of(sortie, {"src/requirements.txt": text})["findings"] == []


def test_what_lies_in_the_code_travels_even_when_it_is_ignored(sortie):
    needed = ["dist/my lib-1.0.tar.gz", "lib/setup.py", "local.txt", "wheels/a-1.0-py3-none-any.whl"]
    files = {f"src/{path}": "" for path in [*needed, "wheels/data.zip"]}
    text = "-c local.txt\r\n--find-links \\\r\n  wheels\r\n-e 'lib'\r\n./dist/my lib-1.0.tar.gz\r\n".encode("utf-16")

    plan = plan_of(sortie, {**files, "src/requirements.txt": text, "src/.gitignore": "*\n!requirements.txt"})

    assert plan["bundle"]["files"] == sorted([*needed, "requirements.txt", "train.py"])


def test_requirements_from_outside_the_code_bring_their_neighbours_but_not_the_project(sortie):
    files = {
        "requirements.txt": "-r more/base.txt\n./lib\n",
        "more/base.txt": "",
        "lib/pyproject.toml": "",
        "setup.py": "",
    }

    plan = plan_of(sortie, files, requirements="requirements.txt")
    refused = plan_of(sortie, {"requirements.txt": "-e ."}, 2, requirements="requirements.txt")
    shadowed = plan_of(sortie, {"gpu.txt": "-r requirements.txt"}, 2, requirements="gpu.txt")

    assert plan["bundle"]["files"] == ["lib/pyproject.toml", "more/base.txt", "requirements.txt", "train.py"]
    assert errors_of(refused) == [("requirements.txt", 1, ".")]
    assert errors_of(shadowed) == [("gpu.txt", 1, "requirements.txt")]


def test_an_absolute_path_serves_only_nodes_that_share_this_disk(sortie, tmp_path):
    (tmp_path / "common.txt").touch()
    files = {"src/requirements.txt": f"-r {tmp_path}/common.txt"}

    assert plan_of(sortie, files)["findings"] == []
    assert errors_of(plan_of(sortie, files, 2, **POD)) == [("src/requirements.txt", 1, f"{tmp_path}/common.txt")]


@pytest.mark.parametrize("folder", ["src", "."])
def test_a_pyproject_brings_its_lock_and_its_path_dependencies(sortie, folder):
    text = (
        '[project]\nname = "a"\n[tool.hatch.version]\npath = "absent.py"\n[tool.uv.sources]\nlib = { path = "lib" }\n'
    )
    files = {f"{folder}/{path}": "" for path in ("uv.lock", "lib/pyproject.toml")}
    files |= {f"{folder}/pyproject.toml": text, ".gitignore": "uv.lock"}

    plan = plan_of(sortie, files, requirements=f"{folder}/pyproject.toml")

    assert plan["bundle"]["files"] == ["lib/pyproject.toml", "pyproject.toml", "train.py", "uv.lock"]


def test_a_path_dependency_outside_the_code_is_an_error(sortie):
    text = """[project]
    dependencies = ["a @ {root:uri}/../a", "numpy"]
    [tool.uv.sources]
    b = { editable = true, path = '../b' }
    """

    plan = plan_of(sortie, {"src/pyproject.toml": text}, 2, requirements="pyproject.toml")

    assert errors_of(plan) == [("src/pyproject.toml", 2, "./../a"), ("src/pyproject.toml", 4, "../b")]


def test_a_conda_environment_is_refused_with_setup_lines_that_find_it(sortie):
    sortie.write("bin/conda", '#!/bin/sh\n[ "$1" != env ] || { shift 6; cat "$1"; }\n').chmod(0o755)
    sortie.add_to_path(sortie.project / "bin")

    (finding,) = plan_of(sortie, {"environment.yml": "prefix: /a/b\n"}, 2, requirements="environment.yml")["findings"]
    sortie.write("sortie.yaml", finding["hint"].split("\n", 1)[1])

    assert finding["code"] == "requirements.conda"
    assert "prefix: /a/b" in sortie("run", "job.yaml", "requirements=null", check=True).out

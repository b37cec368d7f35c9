def test_an_image_is_built_pushed_and_run(docker, tmp_path):
    (tmp_path / "Dockerfile").write_text(f"FROM {docker.base_image}\nRUN python3 -c 'print(6 * 7)' >/answer\n")
    image = f"{docker.registry}/smoke:1"
    docker("build", "--tag", image, tmp_path)
    pushed = docker("push", image)

    assert docker.pushed_digest("smoke", "1") in pushed
    assert docker("run", "--rm", image, "cat", "/answer") == "42\n"


def test_the_torch_image_finds_the_mounted_environment(docker):
    script = "import importlib.util; print(importlib.util.find_spec('torch').name)"
    assert docker("run", "--rm", "-v", docker.torch_mount, docker.torch_image, "python3", "-c", script) == "torch\n"

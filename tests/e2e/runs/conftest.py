import pytest


@pytest.fixture
def shell(sortie):
    """Runs a shell script as a job in a project folder, and returns the run's JSON."""

    def run(script, *words, folder="", status=0, **keys):
        sortie.job({"command": ["sh", "-c", script], **keys}, f"{folder or '.'}/job.yaml")
        return sortie.json("run", "job.yaml", *words, cwd=folder, status=status)

    return run

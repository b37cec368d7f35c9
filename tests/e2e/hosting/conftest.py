import pytest
from support.training_jobs import archive_of, job_file


@pytest.fixture
def train(sortie, aws):
    """Runs a job on the scripted SageMaker, gives it a model, and returns its report."""
    sortie.enter(aws)

    def run(**keys):
        report = sortie.json("run", job_file(sortie, logs=False, **keys))
        model = report["details"]["model_data"]
        aws.s3.put(model, archive_of({"model.pth": "weights"}))
        return report

    return run

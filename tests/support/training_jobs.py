"""What the tests of the back ends sagemaker and batch share."""

import io
import tarfile

ROLE = "arn:aws:iam::123456789012:role/SageMakerRole"
IMAGE = "123456789012.dkr.ecr.us-west-2.amazonaws.com/trainer:1"
JOB = {
    "backend": "sagemaker",
    "region": "us-west-2",
    "role": ROLE,
    "entry_point": "train.py",
    "framework_version": "2.5.1",
    "instance_type": "ml.g5.xlarge",
}


def job_file(sortie, **keys):
    """A valid job, with a script unless the test has written one. A key that is None is left out."""
    if not (sortie.project / "train.py").exists():
        sortie.write("train.py", "print('training')\n")
    return sortie.job(JOB | keys)


def plan(sortie, *arguments, status=0, **keys):
    return sortie.json("plan", job_file(sortie, **keys), "--account", "123456789012", *arguments, status=status)


def submit(sortie, **keys):
    """Returns the run's id, and looks at the job no more than the submission needs."""
    return sortie("run", job_file(sortie, **keys), "--detach", check=True).out.strip()


def found(answer, severity):
    """The code and key of each finding of that severity."""
    return [(each["code"], each["key"]) for each in answer["findings"] if each["severity"] == severity]


def channels(request):
    return {channel["ChannelName"]: channel for channel in request.get("InputDataConfig", [])}


def uri_of(channel):
    return channel["DataSource"]["S3DataSource"]["S3Uri"]


def archive_of(files):
    """A `.tar.gz` of texts by path."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(text.encode())
            tar.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


def files_in(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {member.name: tar.extractfile(member).read().decode() for member in tar if member.isfile()}


def calls_made(aws):
    """After one clean launch: each call that it made, as the operation and how many of its kind came before."""
    operations = [call.operation for call in aws.calls]
    return [(operation, operations[:index].count(operation)) for index, operation in enumerate(operations)]

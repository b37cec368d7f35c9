"""Keys do not reach an image unless its Dockerfile names them."""

import pytest

PRIVATE_KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nmade-up\n"


@pytest.mark.parametrize(
    ("copies", "ignored", "refused"),
    [
        ("COPY . .", "", [".env", "conf/deploy"]),
        ("ADD conf /conf", "", ["conf/deploy"]),
        ("COPY . .", ".env\nconf/deploy\n", []),
        ("COPY *.py /app/", "", []),
        ("COPY .env /app/", "", []),
    ],
)
def test_a_key_file_that_would_be_copied_unnamed_is_refused(sortie, copies, ignored, refused):
    files = {".env": "A=b", "conf/deploy": PRIVATE_KEY, "secrets.py": "", ".dockerignore": ignored}
    for name, text in {**files, "Dockerfile": f"FROM scratch\n{copies}\n"}.items():
        sortie.write(f"build/{name}", text)
    job = sortie.job({"command": ["true"], "local": {"container": True}, "image": {"context": "build"}})

    findings = sortie.json("check", job, status=2 if refused else 0)["findings"]

    assert [each["message"].split()[0] for each in findings if each["code"] == "image.key-file"] == refused

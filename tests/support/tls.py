"""TLS for servers on loopback."""

import ssl
import subprocess

from support.engines import program


def loopback_tls(folder):
    """A server's context for 127.0.0.1, and the file of its certificate, which no machine trusts."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject, "-keyout", key, "-out", certificate]
    subprocess.run([program("openssl", "openssl"), *request], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate

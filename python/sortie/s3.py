"""The SDK's helpers for S3."""

from __future__ import annotations

import os

from sortie.session import Session


def parse_s3_url(url: str) -> tuple[str, str]:
    """The bucket and the key."""
    if not url.startswith("s3://"):
        raise ValueError(f"{url} does not start with s3://")
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return bucket, key.lstrip("/")


def s3_path_join(*parts: str | None, with_end_slash: bool = False) -> str:
    """Joins with single slashes, and leaves out empty parts."""
    whole = "/".join(part for part in parts if part)
    scheme = "s3://" if whole.startswith("s3://") else ""
    path = "/".join(step for step in whole.removeprefix(scheme).split("/") if step)
    return scheme + path + ("/" if with_end_slash and path else "")


class S3Uploader:
    @staticmethod
    def upload(
        local_path: str | os.PathLike[str],
        desired_s3_uri: str,
        kms_key: str | None = None,
        sagemaker_session: Session | None = None,
    ) -> str:
        encryption = {"SSEKMSKeyId": kms_key} if kms_key else None
        session = sagemaker_session or Session()
        return session.upload_data(local_path, *parse_s3_url(desired_s3_uri), extra_args=encryption)

    @staticmethod
    def upload_string_as_file_body(
        body: str, desired_s3_uri: str, kms_key: str | None = None, sagemaker_session: Session | None = None
    ) -> str:
        return (sagemaker_session or Session()).upload_string_as_file_body(body, *parse_s3_url(desired_s3_uri), kms_key)


class S3Downloader:
    @staticmethod
    def download(
        s3_uri: str,
        local_path: str | os.PathLike[str],
        kms_key: str | None = None,
        sagemaker_session: Session | None = None,
    ) -> list[str]:
        """S3 finds an object's KMS key by itself."""
        return (sagemaker_session or Session()).download_data(local_path, *parse_s3_url(s3_uri))

    @staticmethod
    def read_file(s3_uri: str, sagemaker_session: Session | None = None) -> str:
        return (sagemaker_session or Session()).read_s3_file(*parse_s3_url(s3_uri))

    @staticmethod
    def list(s3_uri: str, sagemaker_session: Session | None = None) -> list[str]:
        bucket, prefix = parse_s3_url(s3_uri)
        return [f"s3://{bucket}/{key}" for key in (sagemaker_session or Session()).list_s3_files(bucket, prefix)]

"""`sagemaker.core.s3`, a path of version 3 of the SDK."""

from sortie.s3 import S3Downloader, S3Uploader, parse_s3_url, s3_path_join

__all__ = ["S3Downloader", "S3Uploader", "parse_s3_url", "s3_path_join"]
